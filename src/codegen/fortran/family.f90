  ! The flags of a link, and the opcodes of bytecode.
  integer, parameter :: split = 1, upper_tail = 2, log_probability = 4, curved = 8, table = 12, &
                        from_upper = 32, clamped = 48, empty = 62, bytecode = 2, flags = 63
  integer, parameter :: constant = 0, add = 1, subtract = 2, multiply = 3, divide = 4, &
                        square_root = 5, max_instructions = 45
  ! The offset of each field in a split node, a box, and the header and intervals of a table pair.
  integer, parameter :: node_size = 5, node_pivot = 0, node_key = 1, node_curve = 2, node_child = 3
  integer, parameter :: box_size = 16, box_centre = 0, box_width = 3, box_warp = 6, &
                        box_origin = 9, box_log_mask = 12, box_polynomial = 14, box_degree = 15
  integer, parameter :: header_size = 16, table_integral = 3, table_min_x = 5, table_max_x = 7, &
                        interval_size = 8, preceding_mass = 2, start_weight = 4, end_weight = 6

  ! The degree of a patch in the squares of z and t, and the doubles in each of its coefficients.
  integer, parameter :: patch_degree = merge(3, 2, parameter_count == 2), &
                        group_size = 2*2**parameter_count, curve_degree = 2*patch_degree + 1
  ! The offset of the coefficients of each power of t**2, highest first, and then of the map to t.
  integer, parameter :: terms(0:4, 3) = reshape([0, 1, 3, 6, 10, 0, 1, 4, 10, 20, &
                                                 0, 1, 5, 15, 35], [5, 3])
  integer, parameter :: starts(0:4) = group_size*terms(:, parameter_count)
  integer, parameter :: t_map = starts(patch_degree + 1)

contains

  ! The decoder of family_kernel.h, operation for operation. The parentheses around each product
  ! keep it from being fused with a sum. An offset c counts from the start of `data_bits`.

  pure real(dp) function get_data(c)
    integer(i8), value :: c
    get_data = from_bits(data_bits(c))
  end function

  pure integer(i8) function get_offset(link)
    integer(i8), value :: link
    get_offset = 8*shiftr(link, 6)
  end function

  pure logical function has_flag(link, flag)
    integer(i8), value :: link
    integer, value :: flag
    has_flag = iand(int(link), flag) /= 0
  end function

  ! Compares the doubles at two offsets, without the == that compilers warn about.
  pure logical function is_equal(c1, c2)
    integer(i8), value :: c1, c2
    is_equal = get_data(c1) <= get_data(c2) .and. get_data(c1) >= get_data(c2)
  end function

  ! gfortran ignores parentheses in vectorized code. A product can be fused only with this 0.
  elemental real(dp) function mul_add(a, x, b)
    real(dp), intent(in) :: a, x, b
    mul_add = ((a*x) + 0) + b
  end function

  ! Polynomials of a total degree, by Horner's rule. Their coefficients are `stride` apart.
  pure real(dp) function horner1(c, stride, degree, z) result(sum)
    integer(i8), value :: c
    integer, value :: stride, degree
    real(dp), intent(in) :: z(3)
    integer :: k
    sum = get_data(c)
    do k = 1, degree
      sum = mul_add(sum, z(1), get_data(c + stride*k))
    end do
  end function

  pure real(dp) function horner2(c, stride, degree, z) result(sum)
    integer(i8), value :: c
    integer, value :: stride, degree
    real(dp), intent(in) :: z(3)
    integer :: k
    sum = get_data(c)
    do k = 1, degree
      sum = mul_add(sum, z(2), horner1(c + stride*(k*(k + 1)/2), stride, k, z))
    end do
  end function

  pure real(dp) function horner3(c, stride, degree, z) result(sum)
    integer(i8), value :: c
    integer, value :: stride, degree
    real(dp), intent(in) :: z(3)
    integer :: k
    sum = get_data(c)
    do k = 1, degree
      sum = mul_add(sum, z(3), horner2(c + stride*(k*(k + 1)*(k + 2)/6), stride, k, z))
    end do
  end function

  pure real(dp) function horner(c, stride, degree, z)
    integer(i8), value :: c
    integer, value :: stride, degree
    real(dp), intent(in) :: z(3)
    if (parameter_count == 1) horner = horner1(c, stride, degree, z)
    if (parameter_count == 2) horner = horner2(c, stride, degree, z)
    if (parameter_count == 3) horner = horner3(c, stride, degree, z)
  end function

  ! Sums a group, times its factors of z, into its first two elements.
  pure subroutine reduce_group(sums, z)
    real(dp), intent(inout) :: sums(group_size)
    real(dp), intent(in) :: z(3)
    integer :: i, j
    do j = parameter_count, 1, -1
      do i = 1, 2**j
        sums(i) = mul_add(sums(i + 2**j), z(j), sums(i))
      end do
    end do
  end subroutine

  pure real(dp) function evaluate_patch(patch, u, z) result(x)
    integer(i8), value :: patch
    real(dp), value :: u
    real(dp), intent(in) :: z(3)
    real(dp) :: t, sums(group_size), squares(3), sum
    integer :: i, k
    t = (u - get_data(patch + t_map))*get_data(patch + t_map + 1)
    squares = z*z
    ! Unrolled, this loop would not be vectorized.
    !GCC$ unroll 1
    do i = 1, group_size
      sum = horner(patch + i - 1, group_size, 0, squares)
      !GCC$ unroll 3
      do k = 1, patch_degree
        sum = mul_add(sum, t*t, horner(patch + i - 1 + starts(k), group_size, k, squares))
      end do
      sums(i) = sum
    end do
    call reduce_group(sums, z)
    x = (sums(2)*t) + sums(1)
  end function

  ! The argument at which a patch equals `u`, by safeguarded Newton iteration.
  pure real(dp) function invert_patch(patch, u, z)
    integer(i8), value :: patch
    real(dp), value :: u
    real(dp), intent(in) :: z(3)
    real(dp) :: groups(group_size, 0:patch_degree), sum(2), derivative(2), squares(3)
    real(dp) :: lower, upper, t, residual, slope
    integer :: i, k, iteration
    squares = z*z
    do k = 0, patch_degree
      groups(:, k) = [(horner(patch + i + starts(k), group_size, k, squares), i=0, group_size - 1)]
      call reduce_group(groups(:, k), z)
    end do
    lower = -1
    upper = 1
    t = 0
    do iteration = 1, 64
      sum = groups(:2, 0)
      derivative = sum
      do k = 1, patch_degree
        if (k > 1) derivative = mul_add(derivative, t*t, sum)
        sum = mul_add(sum, t*t, groups(:2, k))
      end do
      slope = mul_add(mul_add(derivative(2), t, derivative(1)), t + t, sum(2))
      residual = mul_add(sum(2), t, sum(1)) - u
      if (residual*residual <= (u*u)*1e-24_dp) exit
      if (residual < 0) lower = t
      if (.not. residual < 0) upper = t
      if (slope > 0) t = t - residual/slope
      if (.not. (slope > 0 .and. t > lower .and. t < upper)) t = (lower + upper)/2
    end do
    invert_patch = t/get_data(patch + t_map + 1) + get_data(patch + t_map)
  end function

  pure real(dp) function portable_exp(x)
    real(dp), value :: x
    real(dp) :: bounded, r, sum, factorial
    integer :: power, k
    portable_exp = 0
    if (.not. x > -700) return
    bounded = min(x, 700.0_dp)
    power = int((bounded*1.4426950408889634_dp) + 1023.5_dp) - 1023
    r = (bounded - (power*0.6931471803691238_dp)) - (power*1.9082149292705877e-10_dp)
    sum = 1
    factorial = 1
    do k = 12, 1, -1
      factorial = factorial*k
      sum = (sum*r) + factorial
    end do
    portable_exp = ((sum/factorial)*from_bits(shiftl(power + 1023_i8, 52)))
  end function

  pure integer(i8) function find_leaf(root, keys, z) result(link)
    integer(i8), value :: root
    real(dp), intent(in) :: keys(0:*), z(3)
    integer(i8) :: node
    real(dp) :: pivot
    link = root
    do while (has_flag(link, split))
      node = node_size*shiftr(link, 6)
      pivot = from_bits(nodes(node + node_pivot))
      if (nodes(node + node_curve) /= 0) then
        pivot = pivot + horner(get_offset(nodes(node + node_curve)), 2, curve_degree, z)
      end if
      link = nodes(node + node_child + merge(1, 0, keys(nodes(node + node_key)) >= pivot))
    end do
  end function

  pure real(dp) function get_coordinate(box, j, p)
    integer(i8), value :: box
    integer, value :: j
    real(dp), value :: p
    integer(i8) :: c
    real(dp) :: d
    c = box_size*box + j - 1
    d = p - from_bits(boxes(c + box_centre))
    get_coordinate = d/((from_bits(boxes(c + box_warp))*d) + from_bits(boxes(c + box_width)))
  end function

  ! The coordinates of p in a box.
  pure subroutine get_coordinates(box, p, z)
    integer(i8), value :: box
    real(dp), intent(in) :: p(3)
    real(dp), intent(out) :: z(3)
    integer :: j
    z = 0
    do j = 1, parameter_count
      z(j) = p(j)
      if (btest(boxes(box_size*box + box_log_mask), j - 1)) then
        z(j) = portable_log(p(j) - from_bits(boxes(box_size*box + box_origin + j - 1)))
      end if
      z(j) = get_coordinate(box, j, z(j))
    end do
  end subroutine

  pure real(dp) function run_bytecode(code, p) result(x)
    integer(i8), value :: code
    real(dp), intent(in) :: p(3)
    real(dp) :: values(0:2 + max_instructions), a, b
    integer(i8) :: c
    integer :: k
    values(:2) = p
    x = 0
    do k = 1, int(get_data(code))
      c = code + 4*k - 3
      x = get_data(c + 1)
      if (int(get_data(c)) /= constant) then
        a = values(int(x))
        b = values(int(get_data(c + 2)))
        select case (int(get_data(c)))
        case (add)
          x = a + b
        case (subtract)
          x = a - b
        case (multiply)
          x = (a*b)
        case (divide)
          x = a/b
        case (square_root)
          x = from_bits(nan)
          if (a >= 0) x = sqrt(a)
        case default
          x = merge(b, values(int(get_data(c + 3))), a > 0)
        end select
      end if
      values(2 + k) = x
    end do
  end function

  ! A limit of x and its error.
  pure function evaluate_limit(root, p) result(pair)
    integer(i8), value :: root
    real(dp), intent(in) :: p(3)
    real(dp) :: pair(2), z(3)
    integer(i8) :: box
    integer :: i
    if (has_flag(root, bytecode)) then
      pair = [run_bytecode(get_offset(root), p), 0.0_dp]
      return
    end if
    box = shiftr(find_leaf(root, p, p), 6)
    call get_coordinates(box, p, z)
    do i = 1, 2
      pair(i) = horner(get_offset(boxes(box_size*box + box_polynomial)) + i - 1, 2, &
                       int(boxes(box_size*box + box_degree)), z)
    end do
  end function

  pure real(dp) function map_to_x(link, y, p) result(x)
    integer(i8), value :: link
    real(dp), value :: y
    real(dp), intent(in) :: p(3)
    real(dp) :: lower(2), upper(2), min_x, max_x, origin, span
    logical :: is_upper
    lower = evaluate_limit(lower_root, p)
    upper = evaluate_limit(upper_root, p)
    min_x = lower(1) + lower(2)
    max_x = upper(1) - upper(2)
    x = y
    if (iand(int(link), clamped) /= clamped) then
      is_upper = has_flag(link, merge(upper_tail, from_upper, iand(int(link), table) == table))
      if (iand(int(link), table) /= table) x = merge(-1, 1, is_upper)*portable_exp(y)
      origin = merge(upper(1), lower(1), is_upper)
      span = upper(1) - lower(1)
      if (.not. span < 1e305_dp) then
        origin = merge(lower(1), merge(upper(1), 0.0_dp, upper(1) < 1e305_dp), lower(1) > -1e305_dp)
        span = 1
      end if
      x = origin + (span*x)
    end if
    x = merge(min_x, merge(max_x, x, x > max_x), x < min_x)
  end function

  pure real(dp) function interpolate(c, w)
    integer(i8), value :: c
    real(dp), intent(in) :: w(2)
    interpolate = (get_data(c)*w(1)) + (get_data(c + 1)*w(2))
  end function

  pure real(dp) function invert_table(c, p, keys) result(x)
    integer(i8), value :: c
    real(dp), intent(in) :: p, keys(2)
    integer(i8) :: remaining, half, interval, middle, lower, upper
    real(dp) :: mass, sum, a, b, t, first, last, w(2)
    remaining = int(get_data(c), i8)
    interval = c + header_size + merge(interval_size*remaining, 0_i8, keys(1) >= 0.5_dp)
    w = [get_data(c + 2) - p, p - get_data(c + 1)]/(get_data(c + 2) - get_data(c + 1))
    mass = (merge(-keys(2), keys(1), keys(1) >= 0.5_dp)*interpolate(c + table_integral, w))
    x = from_bits(nan)
    if (.not. mass > 0) return
    do while (remaining > 1)
      half = remaining/2
      middle = interval + interval_size*half
      if (interpolate(middle + preceding_mass, w) < mass) interval = middle
      remaining = remaining - half
    end do
    sum = interpolate(interval + start_weight, w) + interpolate(interval + end_weight, w)
    a = interpolate(interval + start_weight, w)/sum
    b = 2*((mass - interpolate(interval + preceding_mass, w))/sum)
    t = (a*a) + ((1 - (a + a))*b)
    t = b/(a + sqrt(merge(t, 0.0_dp, t > 0)))
    x = get_data(interval + 1)
    if (t < 1) x = get_data(interval) + (t*(get_data(interval + 1) - get_data(interval)))
    lower = c + table_min_x
    upper = c + table_max_x
    if (is_equal(lower, upper) .and. is_equal(lower + 1, upper + 1)) return
    first = merge(get_data(lower), interpolate(lower, w), is_equal(lower, lower + 1))
    last = merge(get_data(upper), interpolate(upper, w), is_equal(upper, upper + 1))
    x = first + (x*(last - first))
    if (.not. x < last) x = last
  end function

  ! The link to the box of p, or `empty` if p is NaN or out of range.
  pure integer(i8) function get_box_link(p) result(link)
    real(dp), intent(in) :: p(3)
    integer(i8) :: cell, bits
    integer :: j
    link = empty
    cell = 0
    do j = 1, parameter_count
      if (.not. (p(j) >= from_bits(axis_lower(j)) .and. p(j) <= from_bits(axis_upper(j)))) return
      bits = transfer(p(j), bits)
      cell = cell + axis_stride(j)*(max(shiftr(shiftl(bits, 1), axis_shift(j)), axis_first(j)) &
                                    - axis_first(j) + iand(shifta(bits, 63), axis_sign_offset(j)))
    end do
    link = box_guide(cell)
  end function

  ! The entry of the patch guide. In this file a word has 63 bits: it is half of that in C.
  pure integer(i8) function get_patch_link(box, word)
    integer(i8), value :: box, word
    integer(i8) :: fine
    fine = iand(shiftr(word, 51) + 128, 4095_i8)
    get_patch_link = patch_guide(8*box + min(fine, shiftr(fine, 4) + 240))
  end function

  ! Any draw, including those off the fast path.
  pure real(dp) function decode_slow_path(root, word, p) result(x)
    integer(i8), value :: root, word
    real(dp), intent(in) :: p(3)
    real(dp) :: z(3), keys(2), u
    integer(i8) :: link, patch
    link = find_leaf(root, p, p)
    call get_coordinates(shiftr(link, 6), p, z)
    keys(1) = max(real(word, dp)/2.0_dp**63, 2.0_dp**(-53))
    keys(2) = -max(real(huge(word) - word, dp)/2.0_dp**63, 2.0_dp**(-53))
    link = find_leaf(get_patch_link(link, word), keys, z)
    patch = get_offset(link)
    u = keys(merge(2, 1, has_flag(link, upper_tail)))
    if (link == empty) then
      x = from_bits(nan)
    else if (iand(int(link), flags) == table) then
      x = invert_table(patch, p(1), keys)
    else if (iand(int(link), table) == table) then
      x = map_to_x(link, invert_patch(patch, u, z), p)
    else if (.not. has_flag(link, flags)) then
      x = evaluate_patch(patch, real(word, dp), z)
    else
      if (has_flag(link, curved)) then
        u = (u - horner(patch + t_map + 2, 2, curve_degree, z)) &
            /horner(patch + t_map + 3, 2, curve_degree, z)
        u = merge(merge(u, 1.0_dp, u < 1), 0.0_dp, u > 0)
      else if (has_flag(link, log_probability)) then
        u = portable_log(u)
      end if
      x = map_to_x(link, evaluate_patch(patch, u, z), p)
    end if
  end function

  ! The draw at the probability u, counted from the lower or the upper tail.
  pure real(dp) function decode(u, is_upper, p) result(x)
    real(dp), value :: u
    logical, value :: is_upper
    real(dp), intent(in) :: p(3)
    integer(i8) :: word, link, patch
    integer :: j
    real(dp) :: z(3)
    x = from_bits(nan)
    link = get_box_link(p)
    if (link == empty .or. .not. (u >= 0 .and. u <= 1)) return
    word = huge(word)
    if (u < 1) word = int(u*2.0_dp**63, i8)
    if (is_upper) word = huge(word) - word
    patch = split
    if (.not. has_flag(link, flags)) patch = get_patch_link(link, word)
    if (has_flag(patch, flags)) then
      x = decode_slow_path(link, word, p)
      return
    end if
    z = 0
    do j = 1, parameter_count
      z(j) = get_coordinate(shiftr(link, 6), j, p(j))
    end do
    x = evaluate_patch(shiftr(patch, 3), real(word, dp), z)
  end function
