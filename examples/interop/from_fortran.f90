! Photon energies from a formula, and angles from a function, through the Fortran module.
module physics
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
contains
  real(dp) function dipole(mu)
    real(dp), intent(in) :: mu
    dipole = 1 + mu**2
  end function
end module

program from_fortran
  use entrodraw
  use physics
  implicit none
  integer, parameter :: draw_count = 5000
  type(engine) :: rng
  type(distribution) :: planck, angle, invalid
  type(family) :: compton
  real(dp) :: energies(draw_count), mu(draw_count)
  integer :: i, stat
  character(len=200) :: message

  call rng%seed(1)
  call planck%train('x^3/(exp(x/T)-1)', 0.0_dp, inf, options(constants=[constant('T', 2.5_dp)]))
  call planck%draw(rng, energies)
  ! In units of T, the mean is 360 zeta(5) / pi^4. The median is from quadrature.
  call check_near('mean energy', sum(energies)/draw_count, 3.8322295_dp*2.5_dp, 0.44_dp)
  call check_near('median energy', planck%quantile(0.5_dp), 3.503018826_dp*2.5_dp, 1e-8_dp)

  call angle%train(dipole, -1.0_dp, 1.0_dp)
  call angle%draw(rng, mu)
  call check_near('mean squared cosine', sum(mu**2)/draw_count, 2/5.0_dp, 0.027_dp)

  call compton%train('(1/(1+k*(1-x))+k*(1-x)+x^2)/(1+k*(1-x))^2', -1, 1, &
                     [named_range('k', 0.1, 10)])
  do i = 1, draw_count
    call compton%draw(rng, mu(i), 1.3_dp)
  end do
  ! The expected value is from quadrature.
  call check_near('mean Compton cosine', sum(mu)/draw_count, 0.319106_dp, 0.051_dp)

  call invalid%train('1/x', 0.0_dp, 1.0_dp, stat=stat, errmsg=message)
  if (stat /= stat_refused) error stop 'expected an error for the divergent integral of 1/x'
  print *, 'expected error: ', trim(message)

  call planck%free()
  call angle%free()
  call compton%free()
  call rng%free()

contains

  ! The statistical tolerances above are 6 standard errors: a false-alarm rate of 2e-9 each.
  subroutine check_near(name, actual, expected, tolerance)
    character(len=*), intent(in) :: name
    real(dp), intent(in) :: actual, expected, tolerance
    print *, name, actual, 'expected', expected
    if (.not. abs(actual - expected) <= tolerance) error stop 'mismatch'
  end subroutine

end program
