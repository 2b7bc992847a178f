! What the public types share: a C handle, its common methods, and callbacks into Fortran.
module entrodraw_objects
  use entrodraw_base
  implicit none

  abstract interface
    real(dp) function uniform_function()
      import
    end function
    real(dp) function scalar_density(x)
      import
      real(dp), intent(in) :: x
    end function
    real(dp) function family_density(x, p)
      import
      real(dp), intent(in) :: x, p(:)
    end function
    real(dp) function point_density(x)
      import
      real(dp), intent(in) :: x(:)
    end function
    subroutine scalar_batch(x, values)
      import
      real(dp), intent(in) :: x(:)
      real(dp), intent(out) :: values(:)
    end subroutine
    subroutine point_batch(points, values)
      import
      real(dp), intent(in) :: points(:, :)
      real(dp), intent(out) :: values(:)
    end subroutine
  end interface

  !> A Fortran function of one of these kinds. C passes its address to a call_* adapter as `data`.
  type :: callback
    procedure(uniform_function), pointer, nopass :: uniform => null()
    procedure(scalar_density), pointer, nopass :: scalar => null()
    procedure(family_density), pointer, nopass :: family => null()
    procedure(point_density), pointer, nopass :: point => null()
    procedure(scalar_batch), pointer, nopass :: scalars => null()
    procedure(point_batch), pointer, nopass :: points => null()
    integer :: extent = 0  !< Of the function's array argument.
  end type

  !> Each public type binds its own C functions to the deferred c_* names.
  type, abstract :: object
    type(c_ptr) :: handle = c_null_ptr
    type(callback), pointer :: c_data => null()  !< Owned, if draws call a Fortran function.
  contains
    procedure(c_free_function), deferred, nopass :: c_free
    procedure :: free => free_handle
  end type

  type, abstract, extends(object) :: model
  contains
    procedure(c_save_function), deferred, nopass :: c_save
    procedure :: save => save_model
  end type

  !> A model that loads from a path alone, with no callback.
  type, abstract, extends(model) :: standalone_model
  contains
    procedure(c_load_function), deferred, nopass :: c_load
    procedure :: load => load_model
  end type

contains

  impure elemental subroutine free_handle(self)
    class(object), intent(inout) :: self
    call self%c_free(self%handle)
    self%handle = c_null_ptr
    if (associated(self%c_data)) deallocate (self%c_data)
  end subroutine

  subroutine save_model(self, path, stat, errmsg)
    class(model), intent(in) :: self
    character(len=*), intent(in) :: path
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    error%status = self%c_save(self%handle, c_string(path), error)
    call check_status(error, stat, errmsg)
  end subroutine

  subroutine load_model(self, path, stat, errmsg)
    class(standalone_model), intent(out) :: self
    character(len=*), intent(in) :: path
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    self%handle = self%c_load(c_string(path), error)
    call check_status(error, stat, errmsg)
  end subroutine

  type(training_report) function get_report(c_function, handle) result(report)
    procedure(c_report_function) :: c_function
    type(c_ptr), intent(in) :: handle
    type(c_error) :: error
    error%status = c_function(handle, report, error)
    call check_status(error)
  end function

  recursive real(c_double) function call_uniform(data) bind(c, name='')
    type(c_ptr), value :: data
    type(callback), pointer :: f
    call c_f_pointer(data, f)
    call_uniform = f%uniform()
  end function

  recursive real(c_double) function call_scalar(x, data) bind(c, name='')
    real(c_double), value :: x
    type(c_ptr), value :: data
    type(callback), pointer :: f
    call c_f_pointer(data, f)
    call_scalar = f%scalar(x)
  end function

  recursive real(c_double) function call_family(x, p, data) bind(c, name='')
    real(c_double), value :: x
    real(c_double), intent(in) :: p(*)
    type(c_ptr), value :: data
    type(callback), pointer :: f
    call c_f_pointer(data, f)
    call_family = f%family(x, p(:f%extent))
  end function

  recursive real(c_double) function call_point(x, data) bind(c, name='')
    real(c_double), intent(in) :: x(*)
    type(c_ptr), value :: data
    type(callback), pointer :: f
    call c_f_pointer(data, f)
    call_point = f%point(x(:f%extent))
  end function

  recursive subroutine call_batch(x, count, values, data) bind(c, name='')
    integer(c_size_t), value :: count
    real(c_double), intent(in), target :: x(*)
    real(c_double), intent(out) :: values(count)
    type(c_ptr), value :: data
    type(callback), pointer :: f
    real(dp), pointer :: points(:, :)
    call c_f_pointer(data, f)
    if (associated(f%scalars)) then
      call f%scalars(x(:count), values)
    else
      points(1:f%extent, 1:count) => x(:f%extent*count)
      call f%points(points, values)
    end if
  end subroutine

end module
