contains

  ! The decoder of kernel.h, operation for operation. The parentheses around each product keep it
  ! from being fused with a sum.

  ! Field k of a segment: its origin, its scale, and then its six coefficients.
  pure real(dp) function get_field(k, segment)
    integer(i8), value :: segment
    integer, value :: k
    get_field = transfer(segments(8*segment + k), 1.0_dp)
  end function

  pure real(dp) function evaluate_segment(segment, probability) result(x)
    integer(i8), value :: segment
    real(dp), value :: probability
    real(dp) :: t
    t = (probability - get_field(0, segment))*get_field(1, segment)
    x = (t*get_field(7, segment)) + get_field(6, segment)
    x = (x*t) + get_field(5, segment)
    x = (x*t) + get_field(4, segment)
    x = (x*t) + get_field(3, segment)
    x = (x*t) + get_field(2, segment)
  end function

  ! For a cell that contains several segments or an end of the support.
  pure real(dp) function search_cell(cell, probability) result(x)
    integer(i8), value :: cell
    real(dp), value :: probability
    integer(i8) :: segment, remaining, half
    segment = guide(cell)/64
    remaining = guide(cell + 1)/64 - segment + 1
    do while (get_field(0, segment) >= 0 .and. get_field(0, segment + remaining - 1) < 0)
      remaining = remaining - 1
    end do
    do while (remaining > 1)
      half = remaining/2
      if (get_field(0, segment + half) <= probability) segment = segment + half
      remaining = remaining - half
    end do
    x = evaluate_segment(segment, probability)
    if (x >= get_field(2, segment + 1)) x = get_field(2, segment + 1)
  end function

  ! Field k of a ramp: its origin, x, mass and upper weight.
  pure real(dp) function get_ramp_field(k, ramp)
    integer(i8), value :: ramp
    integer, value :: k
    get_ramp_field = transfer(ramps(4*ramp + k), 1.0_dp)
  end function

  pure real(dp) function decode_ramps(cell, half, probability) result(x)
    integer(i8), value :: cell, half
    real(dp), value :: probability
    integer(i8) :: ramp, remaining
    real(dp) :: direction, r, a, s
    ramp = guide(cell)
    remaining = guide(cell + 1) - ramp + 1
    do while (remaining > 1)
      if (get_ramp_field(0, ramp + remaining/2) <= probability) ramp = ramp + remaining/2
      remaining = remaining - remaining/2
    end do
    direction = real(1 - 2*half, dp)
    r = (probability - get_ramp_field(0, ramp + half))/get_ramp_field(2, ramp)
    r = min(r*direction, 1.0_dp)
    a = real(1 - half, dp) - direction*get_ramp_field(3, ramp)
    s = r/(a + sqrt(max((a*a) + ((1 - 2*a)*r), 1e-300_dp)))
    x = get_ramp_field(1, ramp + half)
    x = x + ((get_ramp_field(1, ramp + 1 - half) - x)*s)
    x = min(max(x, get_ramp_field(1, ramp), transfer(min_x(half), x)), get_ramp_field(1, ramp + 1))
  end function

  ! The coefficient that overlaps two fields of a quintic.
  pure real(dp) function load_overlap(first)
    integer(i8), value :: first
    load_overlap = transfer(ior(shiftr(quintics(first), 32), shiftl(quintics(first + 1), 32)), 1.0_dp)
  end function

  ! The word is the probability rounded down, modulo 2**64. An unused array has one element.
  pure real(dp) function decode_word(word, probability) result(x)
    integer(i8), value :: word
    real(dp), value :: probability
    integer(i8) :: quintic, cell
    real(dp) :: t, square
    quintic = 4*shiftr(word, 55)
    cell = shiftr(word, shift)
    if (size(quintics) > 4) then
      if (quintics(quintic + 2) >= 0) then
        t = real(ibits(word, 4, 51), dp)*2.0_dp**(-52)
        square = t*t
        x = (transfer(quintics(quintic + 3), t)*t) + transfer(quintics(quintic + 1), t)
        x = (load_overlap(quintic + 2)*square) + x
        x = (x*square) + ((load_overlap(quintic)*t) + transfer(quintics(quintic + 2), t))
        x = (x*t) + transfer(quintics(quintic), t)
        return
      end if
    end if
    if (size(ramps) > 4) then
      x = decode_ramps(cell, shiftr(word, 63), probability)
    else if (btest(guide(cell), 0)) then
      x = search_cell(cell, probability)
    else
      x = evaluate_segment(int(shiftr(guide(cell), 6), i8), probability)
    end if
  end function

  ! For a probability that is not strictly between 0 and 1.
  pure real(dp) function get_end_quantile(p, at_zero, at_one) result(x)
    real(dp), intent(in) :: p
    integer(i8), intent(in) :: at_zero, at_one
    x = transfer(nan, x)
    if (p >= 0 .and. p <= 1) x = transfer(merge(at_zero, at_one, p < 1), x)
  end function

  elemental real(dp) function quantile(u) result(x)
    real(dp), intent(in) :: u
    integer(i8) :: half_word
    if (u > 0 .and. u < 1) then
      half_word = int(u*2.0_dp**63, i8)
      x = decode_word(shiftl(half_word, 1), (u - real(shiftr(half_word, 62), dp))*2.0_dp**64)
    else
      x = get_end_quantile(u, first, last)
    end if
  end function

  elemental real(dp) function upper_quantile(q) result(x)
    real(dp), intent(in) :: q
    real(dp) :: probability
    if (q > 0 .and. q < 1) then
      probability = (merge(1, 0, q > 0.5_dp) - q)*2.0_dp**64
      x = decode_word(floor(probability, i8), probability)
    else
      x = get_end_quantile(q, last, first)
    end if
  end function
