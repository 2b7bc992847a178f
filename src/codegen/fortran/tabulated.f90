  ! The bits of a law, and the offset of each field in a table and in an interval.
  integer, parameter :: step_law = 0, log_law = 1, cubic_law = 2, unit_base = 3
  integer, parameter :: table_size = 13, table_parameter = 0, table_next_parameter = 1, &
                        table_search_limit = 2, table_inverse_width = 3, table_integral = 4, &
                        table_min_x = 5, table_max_x = 6, table_law = 7, table_first = 8, &
                        table_guide = 11, table_guide_size = 12
  integer, parameter :: interval_size = 5, interval_start = 1, interval_end = 2, interval_a = 3, &
                        interval_c = 4
  real(dp), parameter :: full_mass = 2.0_dp**63, min_probability = 2.0_dp**(-53)

  ! The lines or the continuum of one table, as edraw_term.
  type :: term
    integer(i8) :: table, first, last, current
    real(dp) :: weight, from, scale, origin, max_x, start_x, end_x
  end type

contains

  ! The quantile of tabulated_kernel.h, operation for operation. The parentheses around each product
  ! keep it from being fused with a sum.

  pure real(dp) function get_table(table, field)
    integer(i8), value :: table
    integer, value :: field
    get_table = from_bits(tables(table_size*table + field))
  end function

  pure real(dp) function get_interval(interval, field)
    integer(i8), value :: interval
    integer, value :: field
    get_interval = from_bits(intervals(interval_size*interval + field))
  end function

  pure integer(i8) function get_preceding(interval)
    integer(i8), value :: interval
    get_preceding = intervals(interval_size*interval)
  end function

  ! gfortran ignores parentheses in vectorized code. A product can be fused only with this 0.
  pure real(dp) function multiply(a, b)
    real(dp), value :: a, b
    multiply = ((a*b) + 0)
  end function

  pure real(dp) function map_to_x(part, y)
    type(term), intent(in) :: part
    real(dp), value :: y
    map_to_x = min(part%origin + multiply(y - part%from, part%scale), part%max_x)
  end function

  pure real(dp) function solve_ramp(a, c, mass)
    real(dp), value :: a, c, mass
    solve_ramp = mass/(a + sqrt(max(multiply(a, a) + multiply(c, mass), 0.0_dp)))
  end function

  pure integer(i8) function find_table(p) result(table)
    real(dp), value :: p
    integer(i8) :: remaining, half
    table = 0
    remaining = table_count
    do while (remaining > 1)
      half = remaining/2
      if (p >= get_table(table + half - 1, table_search_limit)) table = table + half
      remaining = remaining - half
    end do
  end function

  ! `count` is 0 at a threshold.
  pure subroutine make_mixture(p, terms, count)
    real(dp), value :: p
    type(term), intent(out) :: terms(8)
    integer, intent(out) :: count
    integer(i8) :: table, law, last, k, first, next
    real(dp) :: w0, w1, masses(0:3), total, ends(2)
    integer :: part
    table = find_table(p)
    law = tables(table_size*table + table_law)
    w0 = multiply(get_table(table, table_next_parameter) - p, get_table(table, table_inverse_width))
    w1 = multiply(p - get_table(table, table_parameter), get_table(table, table_inverse_width))
    if (btest(law, step_law) .or. btest(law, log_law)) then
      w1 = 0
      if (btest(law, log_law)) w1 = multiply(portable_log(p/get_table(table, table_parameter)), &
                                             get_table(table, table_inverse_width))
      w1 = min(w1, 1 - min_probability)
      if (p >= get_table(table, table_next_parameter)) w1 = 1
      w0 = 1 - w1
    end if
    last = merge(3, 1, btest(law, cubic_law))
    masses = [w0, w1, 0.0_dp, 0.0_dp]
    if (last == 3) masses = [(w0*w0)*w0, ((3*w0)*w0)*w1, ((3*w0)*w1)*w1, (w1*w1)*w1]
    total = 0
    do k = 0, last
      masses(k) = multiply(masses(k), get_table(table + k, table_integral))
      total = total + masses(k)
    end do
    do part = 1, 2
      ends(part) = get_table(table, table_min_x + part - 1)
      ends(part) = ends(part) &
                   + multiply(w1, get_table(table + last, table_min_x + part - 1) - ends(part))
    end do
    count = 0
    do k = table, table + last
      do part = 0, 1
        first = tables(table_size*k + table_first + part)
        next = tables(table_size*k + table_first + part + 1)
        if (.not. (total > 1e-300_dp .and. masses(k - table) > 0)) cycle
        if (get_preceding(first) == get_preceding(next)) cycle
        count = count + 1
        terms(count) = term(k, first, next, first, masses(k - table)/total, 0, 1, 0, 1e305_dp, 0, 0)
        if (part == 0 .or. .not. (btest(law, unit_base) .and. w0 > 0)) cycle
        terms(count)%from = get_table(k, table_min_x)
        terms(count)%scale = (ends(2) - ends(1))/(get_table(k, table_max_x) - terms(count)%from)
        terms(count)%origin = ends(1)
        terms(count)%max_x = ends(2)
      end do
    end do
  end subroutine

  pure integer(i8) function search_term(part, x) result(current)
    type(term), intent(in) :: part
    real(dp), value :: x
    integer, parameter :: max_step_count = 4
    integer(i8) :: remaining, half
    integer :: step
    current = min(part%current, part%last - 1)
    do step = 1, max_step_count
      if (x < map_to_x(part, get_interval(current, interval_start))) then
        if (current == part%first) return
        current = current - 1
      else
        if (current + 1 == part%last) return
        if (x < map_to_x(part, get_interval(current + 1, interval_start))) return
        current = current + 1
      end if
    end do
    current = part%first
    remaining = part%last - current
    do while (remaining > 1)
      half = remaining/2
      if (map_to_x(part, get_interval(current + half, interval_start)) <= x) &
        current = current + half
      remaining = remaining - half
    end do
  end function

  pure subroutine locate(part, x, range)
    type(term), intent(inout) :: part
    real(dp), value :: x
    real(dp), intent(inout) :: range(0:1)
    integer(i8) :: current
    real(dp) :: lower, upper
    current = search_term(part, x)
    lower = map_to_x(part, get_interval(current, interval_start))
    upper = map_to_x(part, get_interval(current, interval_end))
    part%start_x = lower
    part%end_x = upper
    if (x < lower) then
      part%end_x = lower
      upper = lower
      lower = range(0)
    else if (x >= upper) then
      part%start_x = upper
      lower = upper
      current = current + 1
      upper = range(1)
      if (current < part%last) upper = map_to_x(part, get_interval(current, interval_start))
    end if
    part%current = current
    range = [max(lower, range(0)), min(upper, range(1))]
  end subroutine

  ! Adds a term's signed mass at x, and its slope, to `total`.
  pure subroutine add_term(part, is_upper, x, width, total)
    type(term), intent(in) :: part
    logical, value :: is_upper
    real(dp), value :: x, width
    real(dp), intent(inout) :: total(2)
    real(dp) :: mass, span, t, a, c, slope
    logical :: is_inside
    is_inside = part%start_x < part%end_x
    mass = real(get_preceding(part%current + merge(1, 0, is_upper .and. is_inside)) &
                - get_preceding(merge(part%last, part%first, is_upper)), dp)
    if (is_inside) then
      span = part%end_x - part%start_x
      t = (x - merge(part%end_x, part%start_x, is_upper))/span
      a = get_interval(part%current, interval_a)
      c = get_interval(part%current, interval_c)
      if (is_upper) a = a + c
      slope = a + multiply(c, t)
      mass = mass + multiply(a + slope, t)
      total(2) = total(2) + multiply((part%weight*slope), width/span)
    end if
    total(1) = total(1) + multiply(part%weight, mass)
  end subroutine

  ! Widens `bracket` to the interval of a term's own quantile, and adds that to `mean`.
  pure subroutine add_to_bracket(part, u, bracket, mean)
    type(term), intent(inout) :: part
    real(dp), value :: u
    real(dp), intent(inout) :: bracket(0:1), mean
    integer(i8) :: mass, interval
    real(dp) :: total, a, t, lower, upper
    total = real(get_preceding(part%last) - get_preceding(part%first), dp)
    mass = int(u*total, i8)
    if (u < 0) then
      mass = get_preceding(part%last) + mass
    else
      mass = get_preceding(part%first) + max(mass, 1_i8)
    end if
    interval = table_size*part%table
    interval = interval_guide(tables(interval + table_guide) &
                              + shiftr(shiftr(mass, 31)*tables(interval + table_guide_size), 32))
    interval = interval/(8*interval_size)
    do while (get_preceding(interval + 1) < mass)
      interval = interval + 1
    end do
    part%current = interval
    a = get_interval(interval, interval_a)
    t = real(mass - get_preceding(interval), dp)
    if (has_slopes /= 0) then
      t = solve_ramp(a, get_interval(interval, interval_c), t)
    else
      t = t/(a + a)
    end if
    lower = get_interval(interval, interval_start)
    upper = get_interval(interval, interval_end)
    mean = mean + multiply((part%weight*(total/full_mass)), &
                           map_to_x(part, min(lower + multiply(t, upper - lower), upper)))
    bracket = [min(map_to_x(part, lower), bracket(0)), max(map_to_x(part, upper), bracket(1))]
  end subroutine

  pure subroutine invert_mixture(terms, u, x)
    type(term), intent(inout) :: terms(:)
    real(dp), value :: u
    real(dp), intent(out) :: x
    real(dp) :: goal, bracket(0:1), range(0:1), ends(2, 0:1), width, mass, rest, step
    integer :: iteration, k, side
    goal = multiply(u, full_mass)
    bracket = [1e305_dp, -1e305_dp]
    x = 0
    do k = 1, size(terms)
      call add_to_bracket(terms(k), u, bracket, x)
    end do
    iteration = 0
    do while (bracket(0) < bracket(1))
      range = bracket
      if (iteration > 3 .or. .not. (x >= range(0) .and. x < range(1))) &
        x = range(0) + multiply(range(1) - range(0), 0.5_dp)
      if (.not. x < range(1)) x = range(0)
      do k = 1, size(terms)
        call locate(terms(k), x, range)
      end do
      width = range(1) - range(0)
      ends = 0
      do k = 1, size(terms)
        call add_term(terms(k), u < 0, range(0), width, ends(:, 0))
        call add_term(terms(k), u < 0, range(1), width, ends(:, 1))
      end do
      mass = ends(1, 1) - ends(1, 0)
      if (goal > ends(1, 0) .and. goal <= ends(1, 1)) then
        side = merge(1, 0, u < 0)
        rest = abs(goal - ends(1, side))
        step = 0
        if (rest > 0) &
          step = multiply(solve_ramp(ends(2, side), mass - 2*ends(2, side), rest), width)
        x = range(1 - side)
        if (step < width) x = range(side) + merge(-step, step, u < 0)
        return
      end if
      side = merge(1, 0, goal > ends(1, 0))
      x = range(side)
      bracket(1 - side) = x
      if (mass > 1) x = x + multiply((goal - ends(1, side))/mass, width)
      iteration = iteration + 1
    end do
    x = bracket(0)
  end subroutine

  ! The quantile of the probability u, counted from the lower or the upper tail.
  pure real(dp) function decode(u, is_upper, p) result(x)
    real(dp), value :: u
    logical, value :: is_upper
    real(dp), intent(in) :: p(parameter_count)
    type(term) :: terms(8)
    integer(i8) :: word
    integer :: count
    x = from_bits(nan)
    if (.not. (u >= 0 .and. u <= 1 .and. p(1) >= get_table(0_i8, table_parameter) &
               .and. p(1) <= get_table(table_count - 1, table_parameter))) return
    call make_mixture(p(1), terms, count)
    if (count == 0) return
    word = huge(word)
    if (u < 1) word = int(u*full_mass, i8)
    if (is_upper) word = huge(word) - word
    u = max(real(word, dp)/full_mass, min_probability)
    if (u > 0.5_dp) u = -max(real(huge(word) - word, dp)/full_mass, min_probability)
    call invert_mixture(terms(:count), u, x)
  end function
