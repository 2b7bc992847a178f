! The conversion of a family's definition to C.
module entrodraw_definitions
  use entrodraw_objects
  implicit none
  private
  public :: train_definition, convert_parameters

  !> What the parameters of a C definition point to. It must be a target.
  type, public :: c_parameter_list
    type(c_parameter), allocatable :: items(:)
    type(c_constant_list) :: break_points
  end type

contains

  !> Converts a limit of x. An unsupported type becomes a NaN, which training rejects.
  subroutine convert_limit(limit, c_limit, formula)
    class(*), intent(in) :: limit
    type(c_end), intent(out) :: c_limit
    character(kind=c_char, len=:), allocatable, target, intent(out) :: formula
    c_limit = c_end(transfer(-1_c_int64_t, 1.0_dp), c_null_ptr)
    select type (limit)
    type is (real(dp))
      c_limit%value = limit
    type is (real(c_float))
      c_limit%value = limit
    type is (integer)
      c_limit%value = limit
    type is (character(len=*))
      formula = c_string(limit)
      c_limit%formula = c_loc(formula)
    end select
  end subroutine

  !> Sets `c`, and all of a definition but its density and its limits.
  subroutine convert_parameters(definition, c, storage, parameters, settings)
    type(c_family_definition), intent(inout) :: definition
    type(c_arguments), target, intent(out) :: c
    type(c_parameter_list), target, intent(out) :: storage
    type(named_range), intent(in) :: parameters(:)
    type(options), intent(in), optional :: settings
    integer :: j
    call convert_arguments(c, settings, parameters)
    allocate (storage%items(size(parameters)))
    do j = 1, size(parameters)
      storage%items(j) = c_parameter(c%ranges(j)%name, parameters(j)%lower, parameters(j)%upper, &
                                     merge(1, 0, parameters(j)%is_integer))
    end do
    if (size(parameters) > 0) definition%parameters = c_loc(storage%items)
    definition%parameter_count = size(parameters)
    if (.not. present(settings)) return
    definition%sampling = settings%sampling
    definition%keep_callable = merge(1, 0, settings%keep_callable)
    if (allocated(settings%break_points)) call convert_constants(settings%break_points, &
      storage%break_points, definition%break_points, definition%break_point_count)
  end subroutine

  !> Completes a definition that has only its density, and trains it.
  subroutine train_definition(self, c_train, definition, lower, upper, parameters, settings, stat, &
                              errmsg)
    class(object), intent(inout) :: self
    procedure(entrodraw_family_from_definition) :: c_train
    type(c_family_definition), intent(inout) :: definition
    class(*), intent(in) :: lower, upper
    type(named_range), intent(in) :: parameters(:)
    type(options), intent(in), optional :: settings
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_arguments), target :: c
    type(c_parameter_list), target :: storage
    character(kind=c_char, len=:), allocatable, target :: lower_formula, upper_formula
    call convert_parameters(definition, c, storage, parameters, settings)
    call convert_limit(lower, definition%ends(1), lower_formula)
    call convert_limit(upper, definition%ends(2), upper_formula)
    self%handle = c_train(definition, c%settings, c%error)
    if (c%error%status /= 0) call self%free()
    call check_status(c%error, stat, errmsg)
  end subroutine

end module
