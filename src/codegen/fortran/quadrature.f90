  ! The offset of each field in an axis, a split node, a bin, a component and an instruction.
  integer, parameter :: axis_size = 7, axis_upper = 1, axis_first = 2, axis_shift = 3, &
                        axis_offset = 4, axis_sign_offset = 5, axis_is_integer = 6
  integer, parameter :: split_size = 4, split_axis = 1, split_child = 2
  integer, parameter :: bin_size = 7, bin_mass = 2, bin_component = 5, &
                        bin_is_conditional = 6
  integer, parameter :: component_size = 12, origin_program = 0, scale_program = 3, &
                        condition_program = 6, weight_program = 9, instruction_size = 5
  integer, parameter :: log_scale_register = 3, register_count = 96, link_unit = 64, &
                        threshold_bits = 14, max_components = 16, max_panel_depth = 64, &
                        max_panels = 2**20, max_solver_steps = 512, max_density = 5
  ! The opcodes of family_program.h.
  integer, parameter :: op_select = 2, op_add = 3, op_subtract = 4, op_multiply = 5, &
    op_divide = 6, op_power = 7, op_atan2 = 8, op_negate = 12, op_square = 13, op_abs = 14, &
    op_is_positive = 15, op_is_not_negative = 16, op_is_not_zero = 17, op_floor = 18, &
    op_sqrt = 19, op_exp = 20, op_expm1 = 21, op_log = 22, op_log1p = 23, op_log2 = 24, &
    op_log10 = 25, op_sin = 26, op_cos = 27, op_tan = 28, op_asin = 29, op_acos = 30, &
    op_atan = 31, op_sinh = 32, op_cosh = 33, op_tanh = 34, op_asinh = 35, op_acosh = 36, &
    op_atanh = 37, op_erf = 38, op_erfc = 39, op_gamma = 40, op_lgamma = 41
  real(dp), parameter :: max_real = huge(1.0_dp)

  ! A family at fixed parameters. y is x for the lower tail, and -x for the upper.
  type :: member
    integer :: first_bin, bin_count, panel_count
    real(dp) :: origins(0:max_components - 1), scales(0:max_components - 1)
    real(dp) :: registers(3, 0:register_count - 1)
  end type

contains

  ! The quadrature of envelope_quadrature.h, which describes it. `bin` is an offset in `bins`.

  elemental real(dp) function from_bits(bits)
    integer(i8), value :: bits
    from_bits = transfer(bits, 1.0_dp)
  end function

  elemental logical function is_nan(x)
    real(dp), value :: x
    is_nan = .not. (x <= 0 .or. x > 0)
  end function

  elemental real(dp) function round_down(x)
    real(dp), value :: x
    round_down = aint(x) - merge(1, 0, aint(x) > x)
  end function

  elemental real(dp) function expm1(x)
    real(dp), value :: x
    expm1 = exp(x) - 1
    if (abs(x) < 1) expm1 = tanh(x/2)*(exp(x) + 1)
  end function

  elemental real(dp) function log1p(x)
    real(dp), value :: x
    log1p = log(1 + x)
    if (abs(x) < 0.5_dp) log1p = 2*atanh(x/(2 + x))
  end function

  elemental real(dp) function execute(opcode, a, b, c) result(y)
    integer, value :: opcode
    real(dp), value :: a, b, c
    y = a
    if (is_nan(a)) return
    select case (opcode)
    case (op_select); y = merge(b, c, abs(a) > 0)
    case (op_add); y = a + b
    case (op_subtract); y = a - b
    case (op_multiply); y = a*b
    case (op_divide); y = a/b
    case (op_power)
      y = abs(a)**b
      if (a < 0 .and. abs(mod(b, 2.0_dp)) > 0) y = -y
      if (is_nan(b) .or. (a < 0 .and. abs(mod(b, 1.0_dp)) > 0)) y = from_bits(nan)
    case (op_atan2); y = atan2(a, b)
    case (op_negate); y = -a
    case (op_square); y = a*a
    case (op_abs); y = abs(a)
    case (op_is_positive); y = merge(1, 0, a > 0)
    case (op_is_not_negative); y = merge(1, 0, a >= 0)
    case (op_is_not_zero); y = merge(1, 0, abs(a) > 0)
    case (op_floor); y = round_down(a)
    case (op_sqrt); y = sqrt(a)
    case (op_exp); y = exp(a)
    case (op_expm1); y = expm1(a)
    case (op_log); y = log(a)
    case (op_log1p); y = log1p(a)
    case (op_log2); y = log(a)/log(2.0_dp)
    case (op_log10); y = log10(a)
    case (op_sin); y = sin(a)
    case (op_cos); y = cos(a)
    case (op_tan); y = tan(a)
    case (op_asin); y = asin(a)
    case (op_acos); y = acos(a)
    case (op_atan); y = atan(a)
    case (op_sinh); y = sinh(a)
    case (op_cosh); y = cosh(a)
    case (op_tanh); y = tanh(a)
    case (op_asinh); y = asinh(a)
    case (op_acosh); y = acosh(a)
    case (op_atanh); y = atanh(a)
    case (op_erf); y = erf(a)
    case (op_erfc); y = erfc(a)
    case (op_gamma); y = gamma(a)
    case (op_lgamma); y = log_gamma(a)
    case default; y = from_bits(nan)
    end select
  end function

  pure function get_operand(m, index) result(values)
    type(member), intent(in) :: m
    integer, value :: index
    real(dp) :: values(3)
    if (index < register_count) then
      values = m%registers(:, index)
    else
      values = from_bits(constants(index - register_count))
    end if
  end function

  pure logical function is_step_resolved(opcode, operand) result(is_resolved)
    integer, value :: opcode
    real(dp), intent(in) :: operand(3)
    real(dp), parameter :: max_range = 4, saturation = 100
    real(dp) :: lower, upper, width
    is_resolved = .true.
    if (any(opcode == [op_select, op_add, op_subtract, op_multiply, op_negate, op_square])) return
    lower = minval(operand, .not. is_nan(operand))
    upper = maxval(operand, .not. is_nan(operand))
    if (.not. upper > lower) return
    width = upper - lower
    lower = lower - width/2
    upper = upper + width/2
    select case (opcode)
    case (op_floor); is_resolved = round_down(upper) <= lower
    case (op_log1p); is_resolved = lower > -1
    case (op_asin, op_acos, op_acosh, op_atanh)
      is_resolved = lower > 1 .or. upper < -1 .or. (lower > -1 .and. upper < 1)
    case (op_sin, op_cos, op_tan); is_resolved = width < max_range
    case (op_exp, op_expm1, op_atan, op_sinh, op_cosh, op_tanh, op_asinh, op_erf, op_erfc)
      is_resolved = width < max_range .or. lower > saturation .or. upper < -saturation
    case default; is_resolved = lower > 0 .or. upper < 0
    end select
  end function

  ! Runs a program of the bin's component at three points. Clears `is_resolved` unless it is.
  pure subroutine run_at_points(m, bin, program_offset, values, is_resolved)
    type(member), intent(inout) :: m
    integer, value :: bin, program_offset
    real(dp), intent(out) :: values(3)
    logical, intent(inout) :: is_resolved
    integer :: start, i, opcode
    real(dp) :: a(3), b(3), c(3)
    start = component_size*int(bins(bin + bin_component)) + program_offset
    do i = instruction_size*components(start), instruction_size*components(start + 1) - 1, &
      instruction_size
      opcode = instructions(i)
      a = get_operand(m, instructions(i + 2))
      b = get_operand(m, instructions(i + 3))
      c = 0
      if (opcode == op_select) c = get_operand(m, instructions(i + 4))
      if (is_resolved) is_resolved = is_step_resolved(opcode, merge(b, a, opcode == op_divide))
      m%registers(:, instructions(i + 1)) = execute(opcode, a, b, c)
    end do
    values = get_operand(m, components(start + 2))
  end subroutine

  pure logical function is_logarithmic(start, finish)
    real(dp), value :: start, finish
    is_logarithmic = (start > 0 .and. finish > 4*start) .or. (finish < 0 .and. start < 4*finish)
  end function

  elemental subroutine map_bin(start, finish, u, t, jacobian)
    real(dp), value :: start, finish, u
    real(dp), intent(out) :: t, jacobian
    jacobian = finish - start
    t = start + (jacobian*u)
    if (.not. is_logarithmic(start, finish)) return
    t = min(max(start*exp(log(finish/start)*u), start), finish)
    jacobian = t*log(finish/start)
  end subroutine

  pure subroutine integrate_panel(m, bin, start, finish, mass, error)
    type(member), intent(inout) :: m
    integer, value :: bin
    real(dp), value :: start, finish
    real(dp), intent(out) :: mass, error
    real(dp), parameter :: nodes(9) = [0.0_dp, 0.5_dp, 1.0_dp, &
      0.05479723624366561_dp, 0.3295088670445035_dp, 0.8273268353539885_dp, &
      0.17267316464601143_dp, 0.6704911329554964_dp, 0.9452027637563344_dp]
    real(dp), parameter :: kronrod(9) = [ &
      0.015321869488536154_dp, 0.17188104360518153_dp, 0.015321869488536154_dp, &
      0.08963134977660368_dp, 0.16711686990820884_dp, 0.14198938902406055_dp, &
      0.14198938902406055_dp, 0.16711686990820884_dp, 0.08963134977660368_dp]
    real(dp), parameter :: lobatto(9) = [9, 64, 9, 0, 0, 49, 49, 0, 0]/180.0_dp
    real(dp) :: jacobians(3), conditions(3), weights(3), terms(9)
    logical :: is_resolved
    integer :: i
    m%panel_count = m%panel_count + 1
    is_resolved = .true.
    conditions = 1
    terms = 0
    do i = 1, 9, 3
      call map_bin(start, finish, nodes(i:i + 2), m%registers(:, 0), jacobians)
      if (bins(bin + bin_is_conditional) /= 0) &
        call run_at_points(m, bin, condition_program, conditions, is_resolved)
      if (.not. any(conditions > 0)) cycle
      call run_at_points(m, bin, weight_program, weights, is_resolved)
      where (conditions > 0 .and. weights > 0 .and. weights <= max_real) &
        terms(i:i + 2) = weights*jacobians
    end do
    mass = sum(kronrod*terms)
    error = merge(abs(mass - sum(lobatto*terms)), max_real, is_resolved)
  end subroutine

  pure real(dp) function bound_mass(bin, start, finish) result(mass)
    integer, value :: bin
    real(dp), value :: start, finish
    real(dp) :: edges(2)
    edges = from_bits(bins(bin:bin + 1))
    mass = (finish - start)/(edges(2) - edges(1))
    if (is_logarithmic(edges(1), edges(2))) &
      mass = log1p((finish - start)/start)/log(edges(2)/edges(1))
    mass = mass*max_density*real(bins(bin + bin_mass), dp)
  end function

  pure subroutine integrate(m, lower, upper, relative_error, min_mass, total)
    type(member), intent(inout) :: m
    real(dp), value :: lower, upper, relative_error, min_mass
    real(dp), intent(out) :: total
    real(dp), parameter :: panel_fraction = 1e-3_dp
    real(dp) :: t(2), ends(max_panel_depth), start, middle, jacobian, mass, error, limit
    integer :: bin, c, depth
    total = 0
    do bin = m%first_bin, m%first_bin + bin_size*(m%bin_count - 1), bin_size
      c = int(bins(bin + bin_component))
      t = ([lower, upper] - m%origins(c))/m%scales(c)
      if (.not. m%scales(c) > 0) t = t(2:1:-1)
      if (.not. (t(1) < from_bits(bins(bin + 1)) .and. t(2) > from_bits(bins(bin)))) cycle
      start = max(t(1), from_bits(bins(bin)))
      ends(1) = min(t(2), from_bits(bins(bin + 1)))
      depth = merge(0, 1, bins(bin + bin_mass) == 0)
      do while (depth > 0)
        if (m%panel_count >= max_panels) total = from_bits(nan)
        if (is_nan(total)) return
        call integrate_panel(m, bin, start, ends(depth), mass, error)
        call map_bin(start, ends(depth), 0.5_dp, middle, jacobian)
        limit = panel_fraction*relative_error*max(min_mass, total + mass)
        if (error > limit .and. bound_mass(bin, start, ends(depth)) > limit .and. &
            middle > start .and. middle < ends(depth) .and. depth < max_panel_depth) then
          depth = depth + 1
          ends(depth) = middle
        else
          total = total + mass
          start = ends(depth)
          depth = depth - 1
        end if
      end do
    end do
  end subroutine

  pure subroutine integrate_total(m, total)
    type(member), intent(inout) :: m
    real(dp), intent(out) :: total
    real(dp) :: envelope_mass, min_total, infinity
    infinity = from_bits(shiftl(2047_i8, 52))
    envelope_mass = shiftl(m%bin_count, threshold_bits)
    min_total = envelope_mass/16
    do while (tolerance*min_total > 1e-18_dp*envelope_mass)
      call integrate(m, -infinity, infinity, tolerance, min_total, total)
      if (.not. total < min_total) return
      min_total = max(total/2, tolerance*min_total)
    end do
    total = from_bits(nan)
  end subroutine

  pure real(dp) function get_median_double(lower, upper) result(y)
    real(dp), value :: lower, upper
    integer(i8) :: bits(2)
    bits = transfer(abs([lower, upper]), bits)
    y = from_bits(bits(1) + (bits(2) - bits(1))/2)
    if (lower < 0) y = merge(0.0_dp, -y, upper > 0)
  end function

  pure subroutine solve_quantile(m, u, y)
    type(member), intent(inout) :: m
    real(dp), value :: u
    real(dp), intent(out) :: y
    real(dp), parameter :: tail_tolerance = 1e-4_dp, residual_fraction = 1e-2_dp
    real(dp) :: edges(2*m%bin_count), total, relative_error, lower, upper, lower_residual, &
                upper_residual, residual
    integer :: i, bin, c, edge_count
    do i = 1, m%bin_count
      bin = m%first_bin + bin_size*(i - 1)
      c = int(bins(bin + bin_component))
      edges(2*i - 1:2*i) = m%origins(c) + m%scales(c)*from_bits(bins(bin:bin + 1))
    end do
    call integrate_total(m, total)
    relative_error = min(tolerance/u, tail_tolerance)
    lower = minval(edges)
    upper = maxval(edges)
    lower_residual = -u*total
    upper_residual = total + lower_residual
    edge_count = size(edges)
    do i = 0, max_solver_steps - 1
      if (.not. (lower_residual < 0 .and. upper - lower <= max_real)) exit
      call keep_inner_edges(edges, edge_count, lower, upper)
      y = lower
      if (mod(i, 2) == 0) y = y + (upper - lower)*(lower_residual/(lower_residual - upper_residual))
      if (edge_count > 0) y = edges(edge_count/2 + 1)
      if (.not. (y > lower .and. y < upper)) y = get_median_double(lower, upper)
      if (.not. (y > lower .and. y < upper)) then
        y = upper
        return
      end if
      call integrate(m, lower, y, relative_error, u*total, residual)
      residual = lower_residual + residual
      if (abs(residual) <= residual_fraction*relative_error*u*total) return
      if (residual > 0) then
        upper = y
        upper_residual = residual
      else
        lower = y
        lower_residual = residual
      end if
    end do
    y = from_bits(nan)
  end subroutine

  pure subroutine keep_inner_edges(edges, edge_count, lower, upper)
    real(dp), intent(inout) :: edges(:)
    integer, intent(inout) :: edge_count
    real(dp), value :: lower, upper
    logical :: is_inner(edge_count)
    is_inner = edges(:edge_count) > lower .and. edges(:edge_count) < upper
    edges(:count(is_inner)) = pack(edges(:edge_count), is_inner)
    edge_count = count(is_inner)
  end subroutine

  ! The link to the cell of p. It is 0 if p is out of range.
  pure integer function find_cell(p) result(link)
    real(dp), intent(in) :: p(parameter_count)
    integer(i8) :: bits, entry_index
    integer :: j, axis, guide_index, node
    link = 0
    guide_index = 0
    do j = 1, parameter_count
      axis = axis_size*(j - 1)
      if (.not. p(j) >= from_bits(axes(axis))) return
      if (p(j) > from_bits(axes(axis + axis_upper))) return
      if (axes(axis + axis_is_integer) /= 0 .and. abs(p(j) - aint(p(j))) > 0) return
      bits = transfer(p(j), bits)
      entry_index = shiftr(shiftl(bits, 1), int(axes(axis + axis_shift))) - axes(axis + axis_first)
      entry_index = max(entry_index, 0_i8) + axes(axis + axis_offset)
      if (bits < 0) entry_index = entry_index + axes(axis + axis_sign_offset)
      guide_index = guide_index + axis_guide(entry_index)
    end do
    link = cell_guide(guide_index)
    do while (mod(link, link_unit) == 0)
      node = split_size*(link/link_unit)
      j = merge(1, 0, p(splits(node + split_axis) + 1) >= from_bits(splits(node)))
      link = int(splits(node + split_child + j))
    end do
  end function

  pure real(dp) function decode(u, is_upper, p) result(x)
    real(dp), value :: u
    logical, value :: is_upper
    real(dp), intent(in) :: p(parameter_count)
    type(member) :: m
    real(dp) :: direction, values(3)
    integer :: link, cell, j, bin, c
    logical :: is_resolved
    x = from_bits(nan)
    link = find_cell(p)
    if (mod(link, link_unit) < 32 .or. .not. (u >= 0 .and. u <= 1)) return
    direction = merge(-1, 1, is_upper .eqv. u <= 0.5_dp)
    cell = (link/link_unit/16)*(2*parameter_count + 1)
    m = member(bin_size*(link/link_unit), shiftl(1, 64 - mod(link, link_unit)), 0, 0, 0, 0)
    m%registers(:, log_scale_register) = from_bits(cells(cell))
    do j = 1, parameter_count
      m%registers(:, log_scale_register + j) = p(j)
      m%registers(:, log_scale_register) = m%registers(:, log_scale_register) + &
        (p(j) - from_bits(cells(cell + 2*j - 1)))*from_bits(cells(cell + 2*j))
    end do
    is_resolved = .false.
    c = -1
    do bin = m%first_bin, m%first_bin + bin_size*(m%bin_count - 1), bin_size
      if (bins(bin + bin_component) == c) cycle
      c = int(bins(bin + bin_component))
      if (c >= max_components) return
      call run_at_points(m, bin, origin_program, values, is_resolved)
      m%origins(c) = direction*values(1)
      call run_at_points(m, bin, scale_program, values, is_resolved)
      m%scales(c) = direction*values(1)
    end do
    call solve_quantile(m, max(min(u, 1 - u), 2.0_dp**(-53)), x)
    x = direction*x
  end function
