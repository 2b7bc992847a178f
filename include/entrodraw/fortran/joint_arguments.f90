! The conversion to C of the options for several variables, and their callbacks into Fortran.
module entrodraw_joint_arguments
  use entrodraw_objects
  implicit none

  abstract interface
    logical function point_predicate(x)
      import
      real(dp), intent(in) :: x(:)
    end function
    subroutine vector_function(input, output)
      import
      real(dp), intent(in) :: input(:)
      real(dp), intent(inout) :: output(:)
    end subroutine
  end interface

  !> As entrodraw::channel: `decode(u, x)` and its `density(x)`.
  type :: user_channel
    procedure(vector_function), pointer, nopass :: decode => null()
    procedure(point_density), pointer, nopass :: density => null()
  end type

  !> A cut, a channel or observables. C passes its address to a call_* adapter as `data`.
  type :: joint_callback
    procedure(point_predicate), pointer, nopass :: cut => null()
    procedure(vector_function), pointer, nopass :: vector => null()
    procedure(point_density), pointer, nopass :: density => null()
    integer :: extent = 0, output_extent = 0
  end type

  !> It must be a target.
  type, extends(c_arguments) :: joint_arguments
    integer(c_int), allocatable :: is_integer(:)
    type(c_channel), allocatable :: channels(:)
  end type

contains

  !> Allocates `callbacks`, which must outlive the sampler.
  subroutine convert_joint_arguments(c, callbacks, variables, settings, cut, channels)
    type(joint_arguments), target, intent(out) :: c
    type(joint_callback), pointer, intent(out) :: callbacks(:)
    type(named_range), intent(in) :: variables(:)
    type(options), intent(in), optional :: settings
    procedure(point_predicate), optional :: cut
    type(user_channel), intent(in), optional :: channels(:)
    integer :: k, channel_count
    call convert_arguments(c%c_arguments, settings, variables)
    c%is_integer = merge(1, 0, variables%is_integer)
    if (size(variables) > 0) c%settings%is_integer = c_loc(c%is_integer)
    channel_count = 0
    if (present(channels)) channel_count = size(channels)
    allocate (callbacks(0:channel_count), c%channels(channel_count))
    callbacks%extent = size(variables)
    callbacks%output_extent = size(variables)
    if (present(cut)) then
      callbacks(0)%cut => cut
      c%settings%cut = c_funloc(call_cut)
      c%settings%cut_data = c_loc(callbacks(0))
    end if
    do k = 1, channel_count
      callbacks(k)%vector => channels(k)%decode
      callbacks(k)%density => channels(k)%density
      c%channels(k) = c_channel(c_null_funptr, c_null_funptr, c_loc(callbacks(k)))
      if (associated(channels(k)%decode)) c%channels(k)%decode = c_funloc(call_vector)
      if (associated(channels(k)%density)) c%channels(k)%density = c_funloc(call_density)
    end do
    c%settings%channel_count = channel_count
    if (channel_count > 0) c%settings%channels = c_loc(c%channels)
  end subroutine

  recursive integer(c_int) function call_cut(x, data) bind(c, name='')
    real(c_double), intent(in) :: x(*)
    type(c_ptr), value :: data
    type(joint_callback), pointer :: f
    call c_f_pointer(data, f)
    call_cut = merge(1, 0, f%cut(x(:f%extent)))
  end function

  recursive subroutine call_vector(input, output, data) bind(c, name='')
    real(c_double), intent(in) :: input(*)
    real(c_double), intent(inout) :: output(*)
    type(c_ptr), value :: data
    type(joint_callback), pointer :: f
    call c_f_pointer(data, f)
    call f%vector(input(:f%extent), output(:f%output_extent))
  end subroutine

  recursive real(c_double) function call_density(x, data) bind(c, name='')
    real(c_double), intent(in) :: x(*)
    type(c_ptr), value :: data
    type(joint_callback), pointer :: f
    call c_f_pointer(data, f)
    call_density = f%density(x(:f%extent))
  end function

end module
