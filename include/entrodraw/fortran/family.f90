module entrodraw_families
  use entrodraw_objects
  use entrodraw_engines
  use entrodraw_definitions
  use entrodraw_tables
  implicit none
  private

  !> A density p(x | parameters), whose parameters may change on every draw.
  type, public, extends(standalone_model) :: family
  contains
    procedure, nopass :: c_free => entrodraw_family_free, c_save => entrodraw_family_save
    procedure, nopass :: c_load => entrodraw_family_load
    procedure, private :: train_formula, train_function, draw_one, draw_at, draw_many, draw_many_at
    generic :: train => train_formula, train_function
    generic :: draw => draw_one, draw_at, draw_many, draw_many_at
    procedure, private :: from_one_law, from_regions, quantiles_of_one, quantiles_at
    generic :: from_tables => from_one_law, from_regions
    generic :: quantiles => quantiles_of_one, quantiles_at
    procedure :: load_with_function, draw_in_cut, draw_located, interpolate_column
    procedure :: parameter_count, quantile, cdf, pdf, integral, report, sampling
  end type

contains

  !> `lower` and `upper` are each a number, or a formula in the parameters.
  subroutine train_formula(self, formula, lower, upper, parameters, settings, stat, errmsg)
    class(family), intent(out) :: self
    character(len=*), intent(in) :: formula
    class(*), intent(in) :: lower, upper
    type(named_range), intent(in) :: parameters(:)
    type(options), intent(in), optional :: settings
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    character(kind=c_char, len=:), allocatable, target :: text
    type(c_family_definition) :: definition
    text = c_string(formula)
    definition%formula = c_loc(text)
    call train_definition(self, entrodraw_family_from_definition, &
                          definition, lower, upper, parameters, settings, stat, errmsg)
  end subroutine

  !> With settings%keep_callable, draws may call f, so it must remain callable.
  subroutine train_function(self, f, lower, upper, parameters, settings, stat, errmsg)
    class(family), intent(out) :: self
    procedure(family_density) :: f
    class(*), intent(in) :: lower, upper
    type(named_range), intent(in) :: parameters(:)
    type(options), intent(in), optional :: settings
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_family_definition) :: definition
    allocate (self%c_data, source=callback(family=f, extent=size(parameters)))
    definition%f = c_funloc(call_family)
    definition%data = c_loc(self%c_data)
    call train_definition(self, entrodraw_family_from_definition, &
                          definition, lower, upper, parameters, settings, stat, errmsg)
  end subroutine

  !> `laws` is one of ENDF's laws between tables, as an integer, or an array of law_region.
  subroutine from_regions(self, tables, laws, name, settings, stat, errmsg)
    class(family), intent(out) :: self
    type(family_table), intent(in) :: tables(:)
    type(law_region), intent(in) :: laws(:)
    character(len=*), intent(in), optional :: name
    type(options), intent(in), optional :: settings
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    self%handle = create_from_tables(entrodraw_family_from_tables, tables, laws, name, &
                                     settings, stat, errmsg)
  end subroutine

  subroutine from_one_law(self, tables, laws, name, settings, stat, errmsg)
    class(family), intent(out) :: self
    type(family_table), intent(in) :: tables(:)
    integer, intent(in) :: laws
    character(len=*), intent(in), optional :: name
    type(options), intent(in), optional :: settings
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call from_regions(self, tables, [law_region(size(tables), laws)], name, settings, stat, errmsg)
  end subroutine

  !> For a family trained with keep_callable. Pass the `f` and `is_logarithm` that training used,
  !> and the number of parameters, since loading calls `f` to check it.
  subroutine load_with_function(self, path, f, count, is_logarithm, stat, errmsg)
    class(family), intent(out) :: self
    character(len=*), intent(in) :: path
    procedure(family_density) :: f
    integer, intent(in) :: count
    logical, intent(in), optional :: is_logarithm
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    integer, parameter :: max_count = 8
    integer(c_int) :: logarithm
    type(c_error) :: error
    logarithm = 0
    if (present(is_logarithm)) logarithm = merge(1, 0, is_logarithm)
    allocate (self%c_data, source=callback(family=f))
    self%c_data%extent = min(count, max_count)
    self%handle = entrodraw_family_load_with_function(c_string(path), c_funloc(call_family), &
                                                      c_loc(self%c_data), logarithm, error)
    if (error%status /= 0) call self%free()
    call check_status(error, stat, errmsg)
    if (error%status /= 0) return
    if (is_count_mismatch(self, count, stat, errmsg)) call self%free()
  end subroutine

  integer function parameter_count(self)
    class(family), intent(in) :: self
    parameter_count = int(entrodraw_family_parameter_count(self%handle))
  end function

  logical function is_count_mismatch(self, count, stat, errmsg)
    class(family), intent(in) :: self
    integer, intent(in) :: count
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    is_count_mismatch = is_mismatch('the number of parameters', count, parameter_count(self), &
                                    stat, errmsg, self%handle)
  end function

  !> One draw at the parameters p(:).
  subroutine draw_at(self, source, x, p, stat, errmsg)
    class(family), intent(in) :: self
    type(engine), intent(inout) :: source
    real(dp), intent(out) :: x
    real(dp), intent(in) :: p(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    if (is_count_mismatch(self, size(p), stat, errmsg)) return
    x = entrodraw_family_draw(self%handle, source%handle, p, error)
    call check_status(error, stat, errmsg)
  end subroutine

  !> One draw at the parameters p(:), from the part of the distribution in [cut(1), cut(2)].
  subroutine draw_in_cut(self, source, x, p, cut, stat, errmsg)
    class(family), intent(in) :: self
    type(engine), intent(inout) :: source
    real(dp), intent(out) :: x
    real(dp), intent(in) :: p(:), cut(2)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    if (is_count_mismatch(self, size(p), stat, errmsg)) return
    x = entrodraw_family_draw_in_cut(self%handle, source%handle, cut(1), cut(2), p, error)
    call check_status(error, stat, errmsg)
  end subroutine

  !> One draw from a family of one parameter.
  subroutine draw_one(self, source, x, p, stat, errmsg)
    class(family), intent(in) :: self
    type(engine), intent(inout) :: source
    real(dp), intent(out) :: x
    real(dp), intent(in) :: p
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call draw_at(self, source, x, [p], stat, errmsg)
  end subroutine

  !> Draws x(i) at the one parameter p(i).
  subroutine draw_many(self, source, x, p, stat, errmsg)
    class(family), intent(in) :: self
    type(engine), intent(inout) :: source
    real(dp), intent(out) :: x(:)
    real(dp), intent(in) :: p(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    if (is_count_mismatch(self, 1, stat, errmsg)) return
    if (is_mismatch('size(p)', size(p), size(x), stat, errmsg)) return
    error%status = entrodraw_family_fill(self%handle, source%handle, p, x, size(x, kind=c_size_t), &
                                         error)
    call check_status(error, stat, errmsg)
  end subroutine

  !> Draws x(i) at the parameters p(:, i).
  subroutine draw_many_at(self, source, x, p, stat, errmsg)
    class(family), intent(in) :: self
    type(engine), intent(inout) :: source
    real(dp), intent(out) :: x(:)
    real(dp), intent(in) :: p(:, :)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    if (is_count_mismatch(self, size(p, 1), stat, errmsg)) return
    if (is_mismatch('size(p, 2)', size(p, 2), size(x), stat, errmsg)) return
    error%status = entrodraw_family_fill(self%handle, source%handle, p, x, size(x, kind=c_size_t), &
                                         error)
    call check_status(error, stat, errmsg)
  end subroutine

  !> For a family of tables: one draw at the parameter p, and where it came from.
  subroutine draw_located(self, source, draw, p, stat, errmsg)
    class(family), intent(in) :: self
    type(engine), intent(inout) :: source
    type(table_draw), intent(out) :: draw
    real(dp), intent(in) :: p
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_table_draw) :: c
    type(c_error) :: error
    error%status = entrodraw_family_draw_located(self%handle, source%handle, p, c, error)
    draw = table_draw(c%x, int(c%table) + 1, c%is_line /= 0, int(c%interval) + 1, c%position, &
                      int(c%row) + 1)
    call check_status(error, stat, errmsg)
  end subroutine

  real(dp) function interpolate_column(self, draw, column)
    class(family), intent(in) :: self
    type(table_draw), intent(in) :: draw
    integer, intent(in) :: column
    type(c_error) :: error
    interpolate_column = entrodraw_family_interpolate_column(self%handle, &
      c_table_draw(position=draw%position, row=draw%row - 1), int(column - 1, c_size_t), error)
    call check_status(error)
  end function

  !> Sets x(i) to the quantile of u(i) at the parameters p(:, i).
  subroutine quantiles_at(self, u, x, p, stat, errmsg)
    class(family), intent(in) :: self
    real(dp), intent(in) :: u(:), p(:, :)
    real(dp), intent(out) :: x(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    if (is_count_mismatch(self, size(p, 1), stat, errmsg)) return
    if (is_mismatch('size(x)', size(x), size(u), stat, errmsg)) return
    if (is_mismatch('the length of p', size(p, 2), size(u), stat, errmsg)) return
    error%status = entrodraw_family_quantiles(self%handle, u, p, x, size(u, kind=c_size_t), error)
    call check_status(error, stat, errmsg)
  end subroutine

  !> Sets x(i) to the quantile of u(i) at the one parameter p(i).
  subroutine quantiles_of_one(self, u, x, p, stat, errmsg)
    class(family), intent(in) :: self
    real(dp), intent(in) :: u(:), p(:)
    real(dp), intent(out) :: x(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call quantiles_at(self, u, x, reshape(p, [1, size(p)]), stat, errmsg)
  end subroutine

  real(dp) function evaluate(c_function, self, argument, p)
    procedure(c_family_function) :: c_function
    class(family), intent(in) :: self
    real(dp), intent(in) :: argument, p(:)
    type(c_error) :: error
    if (is_count_mismatch(self, size(p))) error stop
    evaluate = c_function(self%handle, argument, p, error)
    call check_status(error)
  end function

  real(dp) function quantile(self, u, p, cut)
    class(family), intent(in) :: self
    real(dp), intent(in) :: u, p(:)
    real(dp), intent(in), optional :: cut(2)
    type(c_error) :: error
    if (present(cut)) then
      if (is_count_mismatch(self, size(p))) error stop
      quantile = entrodraw_family_quantile_in_cut(self%handle, u, cut(1), cut(2), p, error)
      call check_status(error)
    else
      quantile = evaluate(entrodraw_family_quantile_at, self, u, p)
    end if
  end function

  real(dp) function cdf(self, x, p)
    class(family), intent(in) :: self
    real(dp), intent(in) :: x, p(:)
    cdf = evaluate(entrodraw_family_cdf_at, self, x, p)
  end function

  real(dp) function pdf(self, x, p)
    class(family), intent(in) :: self
    real(dp), intent(in) :: x, p(:)
    pdf = evaluate(entrodraw_family_pdf_at, self, x, p)
  end function

  type(integral_result) function integral(self, p)
    class(family), intent(in) :: self
    real(dp), intent(in) :: p(:)
    type(c_error) :: error
    if (is_count_mismatch(self, size(p))) error stop
    error%status = entrodraw_family_integral_at(self%handle, p, integral, error)
    call check_status(error)
  end function

  type(training_report) function report(self)
    class(family), intent(in) :: self
    report = get_report(entrodraw_family_report, self%handle)
  end function

  type(sampling_report) function sampling(self)
    class(family), intent(in) :: self
    type(c_error) :: error
    error%status = entrodraw_family_sampling_report(self%handle, sampling, error)
    call check_status(error)
  end function

end module
