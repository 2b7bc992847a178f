! The Fortran interface to distributions and families over integers.
module discrete_masses
  use, intrinsic :: iso_fortran_env, only: int64, dp => real64
  implicit none
contains
  real(dp) function geometric(n)
    real(dp), intent(in) :: n
    geometric = 0.5_dp**n
  end function

  real(dp) function power(n, p)
    real(dp), intent(in) :: n, p(:)
    power = p(1)**n
  end function
end module

program discrete_checks
  use discrete_masses
  use entrodraw
  implicit none
  type(discrete) :: d
  type(discrete_family) :: f
  type(engine) :: rng, copy
  integer(int64) :: n, counts(3)
  real(dp), parameter :: means(3) = [0.1_dp, 5.0_dp, 20.0_dp]
  integer :: i, stat
  character(len=200) :: message

  call rng%seed(1)
  call copy%seed(1)
  call d%train(geometric, 0.0_dp, inf)
  if (d%quantile(0.9_dp) /= 3) error stop 'quantile'
  if (abs(d%upper_cdf(2_int64) - 0.125_dp) > 1e-10_dp) error stop 'upper_cdf'
  call d%draw(rng, counts)
  do i = 1, 3
    call d%draw(copy, n)
    if (n /= counts(i)) error stop 'draws'
  end do
  call d%free()
  call d%from_weights([1.0_dp, 3.0_dp], first=1)
  if (abs(d%pmf(2_int64) - 0.75_dp) > 0) error stop 'pmf'
  call d%free()
  call d%train('n^-2', 0.0_dp, inf, stat=stat, errmsg=message)
  if (stat /= stat_refused) error stop 'stat'
  if (index(message, 'f(0)') == 0) error stop 'errmsg'

  call f%train('m^n/gamma(n+1)', 0, inf, [named_range('m', 0.01_dp, 20.0_dp)])
  if (abs(f%cdf(1_int64, [2.0_dp]) - 3*exp(-2.0_dp)) > 1e-7_dp) error stop 'family cdf'
  call f%draw(rng, counts, means)
  call f%save('counts.edraw')
  call f%free()
  call f%load('counts.edraw')
  do i = 1, 3
    call f%draw(copy, n, means(i))
    if (n /= counts(i)) error stop 'family draws'
  end do
  call f%free()
  call f%train(power, 0, 'N', [named_range('a', 1.0_dp, 2.0_dp), &
                               named_range('N', 1.0_dp, 3.0_dp, .true.)])
  if (abs(f%pmf(2_int64, [2.0_dp, 2.0_dp]) - 4/7.0_dp) > 1e-7_dp) error stop 'family pmf'
  call f%free()
  call f%from_weights([1.0_dp, 3.0_dp], reshape([0.0_dp, 0.0_dp, 2.0_dp, 6.0_dp], [2, 2]), law=2)
  if (f%can_draw([1.0_dp])) error stop 'threshold'
  if (f%quantile(0.3_dp, [2.0_dp]) /= 1) error stop 'choice'
  call f%free()
  call rng%free()
  call copy%free()
end program
