! Links no library. The module comes from:
! entrodraw export 'x^3/(exp(x)-1)' --domain 0:inf --name planck -o planck.f90
program exported
  use, intrinsic :: iso_fortran_env, only: real64
  use planck_module
  implicit none
  ! In a simulation, u comes from the program's own generator.
  real(real64), parameter :: u(3) = [0.25_real64, 0.5_real64, 0.75_real64]
  ! The quartiles, by quadrature. The tolerance is the u-error of 1e-10 over the density, or more.
  real(real64), parameter :: expected(3) = [2.340185943685_real64, 3.503018825885_real64, &
                                            4.965526146112_real64]
  real(real64), parameter :: tolerance = 1e-9_real64

  print *, 'quartiles', planck(u)
  if (.not. all(abs(planck(u) - expected) < tolerance)) error stop 'mismatch: quartiles'
end program
