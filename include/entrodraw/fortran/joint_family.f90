module entrodraw_joint_families
  use entrodraw_objects
  use entrodraw_engines
  use entrodraw_definitions
  implicit none
  private

  !> Draws two or three variables together, given parameters that may change on every draw.
  type, public, extends(standalone_model) :: joint_family
  contains
    procedure, nopass :: c_free => entrodraw_joint_family_free
    procedure, nopass :: c_save => entrodraw_joint_family_save
    procedure, nopass :: c_load => entrodraw_joint_family_load
    procedure, private :: draw_one, draw_many
    generic :: draw => draw_one, draw_many
    procedure :: train, dimension, parameter_count, report
  end type

  type :: c_text
    character(kind=c_char, len=:), allocatable :: characters
  end type

contains

  !> Variable k is named names(k). Its limits lower(k) and upper(k) are formulas in the parameters
  !> and the earlier variables.
  subroutine train(self, formula, names, lower, upper, parameters, settings, stat, errmsg)
    class(joint_family), intent(out) :: self
    character(len=*), intent(in) :: formula, names(:), lower(:), upper(:)
    type(named_range), intent(in) :: parameters(:)
    type(options), intent(in), optional :: settings
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_arguments), target :: c
    type(c_parameter_list), target :: storage
    type(c_text), target :: density, texts(3, size(names))
    type(c_family_definition) :: definition
    type(c_family_variable) :: variables(size(names))
    integer :: k
    if (is_mismatch('size(lower)', size(lower), size(names), stat, errmsg)) return
    if (is_mismatch('size(upper)', size(upper), size(names), stat, errmsg)) return
    call convert_parameters(definition, c, storage, parameters, settings)
    definition%formula = store_text(density, formula)
    do k = 1, size(names)
      variables(k)%name = store_text(texts(1, k), names(k))
      variables(k)%ends(1) = c_end(0, store_text(texts(2, k), lower(k)))
      variables(k)%ends(2) = c_end(0, store_text(texts(3, k), upper(k)))
    end do
    self%handle = entrodraw_joint_family_from_definition( &
      definition, variables, size(names, kind=c_size_t), c%settings, c%error)
    call check_status(c%error, stat, errmsg)
  end subroutine

  type(c_ptr) function store_text(storage, text) result(address)
    type(c_text), target, intent(inout) :: storage
    character(len=*), intent(in) :: text
    storage%characters = c_string(text)
    address = c_loc(storage%characters)
  end function

  integer function dimension(self)
    class(joint_family), intent(in) :: self
    dimension = int(entrodraw_joint_family_dimension(self%handle))
  end function

  integer function parameter_count(self)
    class(joint_family), intent(in) :: self
    parameter_count = int(entrodraw_joint_family_parameter_count(self%handle))
  end function

  subroutine draw_one(self, source, point, p, stat, errmsg)
    class(joint_family), intent(in) :: self
    type(engine), intent(inout) :: source
    real(dp), intent(out) :: point(:)
    real(dp), intent(in) :: p(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call fill_points(self, source, point, p, [size(point), size(p), 1], stat, errmsg)
  end subroutine

  !> Draws points(:, i) at the parameters p(:, i).
  subroutine draw_many(self, source, points, p, stat, errmsg)
    class(joint_family), intent(in) :: self
    type(engine), intent(inout) :: source
    real(dp), intent(out) :: points(:, :)
    real(dp), intent(in) :: p(:, :)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    if (is_mismatch('size(p, 2)', size(p, 2), size(points, 2), stat, errmsg)) return
    call fill_points(self, source, points, p, [size(points, 1), shape(p)], stat, errmsg)
  end subroutine

  !> `counts` are those of the variables, the parameters and the draws.
  subroutine fill_points(self, source, points, p, counts, stat, errmsg)
    class(joint_family), intent(in) :: self
    type(engine), intent(inout) :: source
    real(dp), intent(out) :: points(*)
    real(dp), intent(in) :: p(*)
    integer, intent(in) :: counts(3)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    if (is_mismatch('the number of variables', counts(1), dimension(self), stat, errmsg, &
                    self%handle)) return
    if (is_mismatch('the number of parameters', counts(2), parameter_count(self), stat, errmsg, &
                    self%handle)) return
    error%status = entrodraw_joint_family_fill(self%handle, source%handle, p, points, &
                                               int(counts(3), c_size_t), error)
    call check_status(error, stat, errmsg)
  end subroutine

  type(training_report) function report(self)
    class(joint_family), intent(in) :: self
    report = get_report(entrodraw_joint_family_report, self%handle)
  end function

end module
