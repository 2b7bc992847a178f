
  pure real(dp) function from_bits(bits)
    integer(i8), value :: bits
    from_bits = transfer(bits, 1.0_dp)
  end function

  pure real(dp) function portable_log(x)
    real(dp), value :: x
    integer(i8) :: bits, power
    real(dp) :: r, y, sum
    integer :: k
    bits = ibclr(transfer(x, bits), 63)
    power = shiftr(bits + int(z'00095F619980C433', i8), 52) - 1023
    r = from_bits(bits - power*2_i8**52)
    y = (r - 1)/(r + 1)
    sum = 2.0_dp/19
    do k = 17, 1, -2
      sum = (sum*(y*y)) + 2.0_dp/k
    end do
    portable_log = (real(power, dp)*0.6931471805599453_dp) + (sum*y)
  end function
