module entrodraw_maxents
  use entrodraw_objects
  use entrodraw_engines
  implicit none
  private

  !> The maximum-entropy distribution over states that are numbered from 1.
  type, public, extends(standalone_model) :: maxent_solution
  contains
    procedure, nopass :: c_free => entrodraw_maxent_free, c_save => entrodraw_maxent_save
    procedure, nopass :: c_load => entrodraw_maxent_load
    procedure :: solve, probabilities, multipliers, entropy, draw
  end type

contains

  !> The average of features(:, j) over the states is averages(j). With `upper` it lies between
  !> averages(j) and upper(j), and with `sigmas` it has that error bar.
  subroutine solve(self, features, averages, upper, sigmas, prior, stat, errmsg)
    class(maxent_solution), intent(out) :: self
    real(dp), intent(in), contiguous, target :: features(:, :)
    real(dp), intent(in) :: averages(:)
    real(dp), intent(in), optional :: upper(:), sigmas(:)
    real(dp), intent(in), contiguous, target, optional :: prior(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_constraint) :: constraints(size(averages))
    type(c_ptr) :: c_prior
    type(c_error) :: error
    integer :: j
    if (is_mismatch('size(averages)', size(averages), size(features, 2), stat, errmsg)) return
    do j = 1, size(averages)
      constraints(j) = c_constraint(c_null_ptr, averages(j), averages(j), 0)
      if (size(features, 1) > 0) constraints(j)%values = c_loc(features(1, j))
    end do
    if (present(upper)) then
      if (is_mismatch('size(upper)', size(upper), size(averages), stat, errmsg)) return
      constraints%upper = upper
    end if
    if (present(sigmas)) then
      if (is_mismatch('size(sigmas)', size(sigmas), size(averages), stat, errmsg)) return
      constraints%sigma = sigmas
    end if
    c_prior = c_null_ptr
    if (present(prior)) then
      if (is_mismatch('size(prior)', size(prior), size(features, 1), stat, errmsg)) return
      if (size(prior) > 0) c_prior = c_loc(prior)
    end if
    self%handle = entrodraw_maxent_solve(size(features, 1, c_size_t), constraints, &
                                         size(averages, kind=c_size_t), c_prior, error)
    call check_status(error, stat, errmsg)
  end subroutine

  function copy_array(c_function, handle) result(values)
    procedure(c_array_function) :: c_function
    type(c_ptr), intent(in) :: handle
    real(dp), allocatable :: values(:)
    real(dp), pointer :: stored(:)
    integer(c_size_t) :: count
    type(c_ptr) :: address
    if (.not. c_associated(handle)) error stop 'entrodraw: the problem has not been solved'
    address = c_function(handle, count)
    allocate (values(count))
    if (count == 0) return
    call c_f_pointer(address, stored, [count])
    values = stored
  end function

  function probabilities(self)
    class(maxent_solution), intent(in) :: self
    real(dp), allocatable :: probabilities(:)
    probabilities = copy_array(entrodraw_maxent_probabilities, self%handle)
  end function

  function multipliers(self)
    class(maxent_solution), intent(in) :: self
    real(dp), allocatable :: multipliers(:)
    multipliers = copy_array(entrodraw_maxent_multipliers, self%handle)
  end function

  !> In nats.
  real(dp) function entropy(self)
    class(maxent_solution), intent(in) :: self
    type(c_error) :: error
    entropy = entrodraw_maxent_entropy(self%handle, error)
    call check_status(error)
  end function

  subroutine draw(self, source, states, stat, errmsg)
    class(maxent_solution), intent(in) :: self
    type(engine), intent(inout) :: source
    integer(c_int32_t), intent(out) :: states(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    error%status = entrodraw_maxent_fill(self%handle, source%handle, 1_c_int32_t, states, &
                                         size(states, kind=c_size_t), error)
    call check_status(error, stat, errmsg)
  end subroutine

end module
