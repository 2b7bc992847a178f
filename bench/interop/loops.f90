module loops
  use, intrinsic :: iso_c_binding
  use entrodraw
  use compton_module
  use planck_module
  implicit none
contains

  subroutine planck_in_fortran(u, x, count) bind(c)
    integer(c_size_t), value :: count
    real(c_double), intent(in) :: u(count)
    real(c_double), intent(out) :: x(count)
    x = planck(u)
  end subroutine

  subroutine fill_in_fortran(sampler, source, x, count) bind(c)
    type(c_ptr), value :: sampler, source
    integer(c_size_t), value :: count
    real(c_double), intent(out) :: x(count)
    type(distribution) :: spectrum
    type(engine) :: rng
    spectrum%handle = sampler
    rng%handle = source
    call spectrum%draw(rng, x)
  end subroutine

  subroutine compton_in_fortran(u, k, x, count) bind(c)
    integer(c_size_t), value :: count
    real(c_double), intent(in) :: u(count), k(count)
    real(c_double), intent(out) :: x(count)
    x = compton(u, k)
  end subroutine

  subroutine scatter_in_fortran(sampler, source, k, x, count) bind(c)
    type(c_ptr), value :: sampler, source
    integer(c_size_t), value :: count
    real(c_double), intent(in) :: k(count)
    real(c_double), intent(out) :: x(count)
    type(family) :: angles
    type(engine) :: rng
    angles%handle = sampler
    rng%handle = source
    call angles%draw(rng, x, k)
  end subroutine

  subroutine points_in_fortran(sampler, source, points, count) bind(c)
    type(c_ptr), value :: sampler, source
    integer(c_size_t), value :: count
    real(c_double), intent(out) :: points(2, count)
    type(multivariate) :: ring
    type(engine) :: rng
    ring%handle = sampler
    rng%handle = source
    call ring%draw(rng, points)
  end subroutine

  subroutine states_in_fortran(sampler, source, states, count) bind(c)
    type(c_ptr), value :: sampler, source
    integer(c_size_t), value :: count
    integer(c_int32_t), intent(out) :: states(count)
    type(maxent_solution) :: die
    type(engine) :: rng
    die%handle = sampler
    rng%handle = source
    call die%draw(rng, states)
  end subroutine

end module
