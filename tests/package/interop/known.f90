! Exported Fortran gives the known answers, and so does the module over the library.
program known
  use, intrinsic :: ieee_arithmetic, only: ieee_is_nan
  use, intrinsic :: iso_fortran_env, only: dp => real64, int64
  use entrodraw
  use compton_module
  use evaluated_module
  use spectrum_module
  use tabulated_module
  use tails_module
  use threshold_module
  use tilted_module
  implicit none
  type(distribution) :: loaded
  type(family) :: loaded_family
  character(len=20) :: model
  real(dp) :: p(3), u, x
  integer :: input, status, answer_count

  call loaded%load('spectrum.edraw')
  open (newunit=input, file='answers.txt', action='read')
  read (input, *)
  answer_count = 0
  do
    read (input, *, iostat=status) model, p, u, x
    if (status /= 0) exit
    answer_count = answer_count + 1
    select case (model)
    case ('spectrum')
      call expect([spectrum([u, u, u, u]), spectrum_upper(1 - u), loaded%quantile(u)], x)
    case ('compton')
      call expect(compton([u, u, u, u], p(1)), x)
      if (.not. abs(compton_upper(1 - u, p(1)) - x) < 1e-3_dp) error stop 'wrong upper quantile'
    case ('tails')
      call expect([tails(u, p(1))], x)
    case ('tabulated')
      call expect([tabulated(u, p(1))], x)
    case ('evaluated')
      call expect(evaluated([u, u, u, u], p(1)), x)
    case ('threshold')
      call expect([threshold(u, p(1), p(2))], x)
    case ('tilted')
      call expect([tilted(u, p(1), p(2), p(3))], x)
    case default
      error stop 'unknown model'
    end select
    if (model == 'spectrum') cycle
    call loaded_family%load(trim(model)//'.edraw')
    call expect([loaded_family%quantile(u, p(:loaded_family%parameter_count()))], x)
    call loaded_family%free()
  end do
  if (answer_count == 0 .or. .not. is_iostat_end(status)) error stop 'the answers were not read'

  call expect([spectrum(0.0_dp), spectrum_upper(1.0_dp)], loaded%quantile(0.0_dp))
  call expect([spectrum(1.0_dp), spectrum_upper(0.0_dp)], loaded%quantile(1.0_dp))
  if (.not. all(ieee_is_nan(spectrum([-0.5_dp, 1.5_dp])))) error stop 'no NaN out of range'
  if (.not. all(ieee_is_nan(compton([2.0_dp, 0.5_dp, 0.5_dp], [1.0_dp, 11.0_dp, -1.0_dp])))) then
    error stop 'no NaN out of the range of a family'
  end if
  call loaded%free()

contains

  subroutine expect(values, expected)
    real(dp), intent(in) :: values(:), expected
    if (all(transfer(values, [0_int64]) == transfer(expected, 0_int64))) return
    print *, model, 'at', u, p, 'gave', values, 'for', expected
    error stop 1
  end subroutine

end program
