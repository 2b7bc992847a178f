! Options, their conversion to C, and status handling.
module entrodraw_base
  use, intrinsic :: iso_fortran_env, only: error_unit
  use entrodraw_c_api
  implicit none

  integer, parameter :: dp = c_double, name_length = 63
  !> The IEEE 754 bit pattern of infinity, since ieee_value is not a constant expression.
  real(dp), parameter :: inf = transfer(shiftl(2047_c_int64_t, 52), 1.0_dp)

  !> A named number in a formula.
  type :: constant
    character(len=name_length) :: name
    real(dp) :: value
  end type

  !> A variable or a parameter.
  type :: named_range
    character(len=name_length) :: name
    real(dp) :: lower, upper
    logical :: is_integer = .false.
  end type

  !> As entrodraw::options. Zero selects the default.
  type :: options
    real(dp) :: tolerance = 0
    type(constant), allocatable :: constants(:)
    real(dp), allocatable :: points(:)
    integer(c_size_t) :: max_evaluations = 0
    integer :: threads = 0
    logical :: thread_safe = .false., is_logarithm = .false.
    ! The rest are for a family. A break point is the name of a parameter and a value of it.
    integer :: sampling = sampling_automatic
    logical :: keep_callable = .false.
    type(constant), allocatable :: break_points(:)
    real(dp) :: max_seconds = 0  !< Also for several variables.
    ! These are for several variables.
    integer(c_int64_t) :: seed = 0
    integer :: unweighting = unweighting_full
    real(dp) :: evaluation_seconds = 0
  end type

  type :: c_constant_list
    type(c_constant), allocatable :: items(:)
    character(kind=c_char, len=name_length + 1), allocatable :: names(:)
  end type

  !> The C arguments of a training call, with the storage that they point to. It must be a target.
  type :: c_arguments
    type(c_options) :: settings
    type(c_error) :: error
    type(c_range), allocatable :: ranges(:)
    integer(c_size_t) :: range_count
    type(c_constant_list) :: constants
    real(dp), allocatable :: points(:)
    character(kind=c_char, len=name_length + 1), allocatable :: range_names(:)
  end type

contains

  pure function c_string(text)
    character(len=*), intent(in) :: text
    character(kind=c_char, len=len_trim(text) + 1) :: c_string
    c_string = trim(text)//c_null_char
  end function

  subroutine convert_arguments(c, settings, ranges)
    type(c_arguments), target, intent(out) :: c
    type(options), intent(in), optional :: settings
    type(named_range), intent(in), optional :: ranges(:)
    integer :: i
    if (present(ranges)) then
      allocate (c%ranges(size(ranges)), c%range_names(size(ranges)))
      c%range_count = size(ranges)
      do i = 1, size(ranges)
        c%range_names(i) = c_string(ranges(i)%name)
        c%ranges(i) = c_range(c_loc(c%range_names(i)), ranges(i)%lower, ranges(i)%upper)
      end do
    end if
    if (.not. present(settings)) return
    c%settings = c_options(settings%tolerance, max_evaluations=settings%max_evaluations, &
      threads=settings%threads, thread_safe=merge(1, 0, settings%thread_safe), &
      is_logarithm=merge(1, 0, settings%is_logarithm), max_seconds=settings%max_seconds, &
      seed=settings%seed, unweighting=settings%unweighting, &
      evaluation_seconds=settings%evaluation_seconds)
    if (allocated(settings%points)) then
      c%points = settings%points
      c%settings%point_count = size(c%points)
      if (size(c%points) > 0) c%settings%points = c_loc(c%points)
    end if
    if (allocated(settings%constants)) call convert_constants(settings%constants, c%constants, &
      c%settings%constants, c%settings%constant_count)
  end subroutine

  !> Sets `address` and `count` to a C array in `storage`.
  subroutine convert_constants(constants, storage, address, count)
    type(constant), intent(in) :: constants(:)
    type(c_constant_list), target, intent(out) :: storage
    type(c_ptr), intent(inout) :: address
    integer(c_size_t), intent(out) :: count
    integer :: i
    allocate (storage%items(size(constants)), storage%names(size(constants)))
    do i = 1, size(constants)
      storage%names(i) = c_string(constants(i)%name)
      storage%items(i) = c_constant(c_loc(storage%names(i)), constants(i)%value)
    end do
    count = size(constants)
    if (count > 0) address = c_loc(storage%items)
  end subroutine

  !> Passes the result of a C call to stat and errmsg. It is small, so that draws can inline it.
  subroutine check_status(error, stat, errmsg)
    type(c_error), intent(in) :: error
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    if (present(stat)) stat = error%status
    if (error%status /= 0) call report_failure(error%message, .not. present(stat), errmsg)
  end subroutine

  subroutine report_failure(message, is_fatal, errmsg)
    character(len=message_length), intent(in) :: message(1)  ! C's characters, as one string.
    logical, intent(in) :: is_fatal
    character(len=*), intent(inout), optional :: errmsg
    if (present(errmsg)) errmsg = message(1)(:index(message(1), c_null_char) - 1)
    if (.not. is_fatal) return
    write (error_unit, '(2a)') 'entrodraw: ', message(1)(:index(message(1), c_null_char) - 1)
    flush (error_unit)
    error stop 1
  end subroutine

  !> Reports an error, and returns true, if the extent of an array differs from `expected`.
  !> If that comes from a sampler, pass its `handle`: a null one is left for the C call to report.
  logical function is_mismatch(name, extent, expected, stat, errmsg, handle)
    character(len=*), intent(in) :: name
    integer, intent(in) :: extent, expected
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_ptr), intent(in), optional :: handle
    character(len=message_length) :: message
    is_mismatch = extent /= expected
    if (present(handle)) is_mismatch = is_mismatch .and. c_associated(handle)
    if (.not. is_mismatch) return
    write (message, '(2a,i0,a,i0,a)') name, ' is ', extent, '; it must be ', expected, c_null_char
    call check_status(c_error(stat_bad_argument, transfer(message, [c_null_char])), stat, errmsg)
  end function

end module
