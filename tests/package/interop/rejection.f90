! Exported Fortran gives the quantiles of a family that has no table.
program rejection
  use, intrinsic :: ieee_arithmetic, only: ieee_is_nan
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use entrodraw
  use power_module
  implicit none
  real(dp), parameter :: one = 1
  type(engine) :: rng
  type(family) :: loaded
  real(dp) :: u(4), p(3), errors(2)
  integer :: i

  call rng%seed(1)
  call loaded%load('power.edraw')
  do i = 1, 100
    call rng%draw(u)
    p = [aint(3*u(2)), 1 + u(3)/2, 1 + u(4)]
    errors(1) = loaded%cdf(power(u(1), p(1), p(2), p(3)), p) - u(1)
    errors(2) = loaded%cdf(power_upper(u(1), p(1), p(2), p(3)), p) - (1 - u(1))
    if (all(abs(errors) < 1e-7_dp)) cycle
    print *, 'at', u(1), p, 'the errors are', errors
    error stop 1
  end do
  if (.not. abs(power(1e-12_dp, one, one, one)/1e-6_dp - 1) < 1e-3_dp) error stop 'wrong tail'
  if (.not. all(ieee_is_nan(power([2.0_dp, 0.5_dp, 0.5_dp], [one, 0.5_dp, 3.0_dp], one, one)))) then
    error stop 'no NaN out of range'
  end if
  call loaded%free()
  call rng%free()
end program
