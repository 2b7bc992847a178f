module entrodraw_engines
  use entrodraw_objects
  implicit none
  private

  !> A source of random numbers for one thread.
  type, public, extends(object) :: engine
  contains
    procedure, nopass :: c_free => entrodraw_engine_free
    procedure, private :: seed_32, seed_64
    generic :: seed => seed_32, seed_64
    procedure :: from_uniform, draw
  end type

contains

  !> The stream of entrodraw::engine(seed, stream). Use one stream per thread or rank.
  subroutine seed_64(self, seed, stream)
    class(engine), intent(out) :: self
    integer(c_int64_t), intent(in) :: seed
    integer, intent(in), optional :: stream
    type(c_error) :: error
    self%handle = entrodraw_engine_new(seed, int(value_or_zero(stream), c_int64_t), error)
    call check_status(error)
  end subroutine

  subroutine seed_32(self, seed, stream)
    class(engine), intent(out) :: self
    integer(c_int32_t), intent(in) :: seed
    integer, intent(in), optional :: stream
    call seed_64(self, int(seed, c_int64_t), stream)
  end subroutine

  !> Draws from the caller's generator, whose results have `bits` random bits (by default 24).
  subroutine from_uniform(self, uniform, bits, stat, errmsg)
    class(engine), intent(out) :: self
    procedure(uniform_function) :: uniform
    integer, intent(in), optional :: bits
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    allocate (self%c_data, source=callback(uniform=uniform))
    self%handle = entrodraw_engine_from_uniform(c_funloc(call_uniform), c_loc(self%c_data), &
                                                value_or_zero(bits), error)
    if (error%status /= 0) call self%free()
    call check_status(error, stat, errmsg)
  end subroutine

  !> Uniform numbers strictly between 0 and 1.
  subroutine draw(self, u, stat, errmsg)
    class(engine), intent(inout) :: self
    real(dp), intent(out) :: u(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    error%status = entrodraw_engine_fill(self%handle, u, size(u, kind=c_size_t), error)
    call check_status(error, stat, errmsg)
  end subroutine

  pure integer function value_or_zero(number)
    integer, intent(in), optional :: number
    value_or_zero = 0
    if (present(number)) value_or_zero = number
  end function

end module
