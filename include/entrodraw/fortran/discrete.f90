! The declarations of discrete.h.
module entrodraw_discrete_c_api
  use entrodraw_c_api
  implicit none

  abstract interface
    real(c_double) function c_mass_function(handle, n, error) bind(c)
      import
      type(c_ptr), value :: handle
      integer(c_int64_t), value :: n
      type(c_error), intent(out) :: error
    end function
    real(c_double) function c_family_mass_function(handle, n, p, error) bind(c)
      import
      type(c_ptr), value :: handle
      integer(c_int64_t), value :: n
      real(c_double), intent(in) :: p(*)
      type(c_error), intent(out) :: error
    end function
  end interface

  procedure(c_free_function), bind(c) :: entrodraw_discrete_free, entrodraw_discrete_family_free
  procedure(c_save_function), bind(c) :: entrodraw_discrete_save, entrodraw_discrete_family_save
  procedure(c_load_function), bind(c) :: entrodraw_discrete_load, entrodraw_discrete_family_load
  procedure(c_report_function), bind(c) :: entrodraw_discrete_report, &
                                           entrodraw_discrete_family_report
  procedure(c_mass_function), bind(c) :: entrodraw_discrete_cdf, entrodraw_discrete_upper_cdf, &
                                         entrodraw_discrete_pmf
  procedure(c_family_mass_function), bind(c) :: entrodraw_discrete_family_cdf, &
                                                entrodraw_discrete_family_pmf

  interface
    type(c_ptr) function entrodraw_discrete_from_formula(f, a, b, options, error) bind(c)
      import
      character(kind=c_char), intent(in) :: f(*)
      real(c_double), value :: a, b
      type(c_options), intent(in) :: options
      type(c_error), intent(out) :: error
    end function
    type(c_ptr) function entrodraw_discrete_from_function(f, data, a, b, options, error) bind(c)
      import
      type(c_funptr), value :: f
      type(c_ptr), value :: data
      real(c_double), value :: a, b
      type(c_options), intent(in) :: options
      type(c_error), intent(out) :: error
    end function
    type(c_ptr) function entrodraw_discrete_from_weights(weights, count, first, error) bind(c)
      import
      real(c_double), intent(in) :: weights(*)
      integer(c_size_t), value :: count
      integer(c_int64_t), value :: first
      type(c_error), intent(out) :: error
    end function
    integer(c_int) function entrodraw_discrete_fill(handle, rng, n, count, error) bind(c)
      import
      type(c_ptr), value :: handle, rng
      integer(c_int64_t), intent(out) :: n(*)
      integer(c_size_t), value :: count
      type(c_error), intent(out) :: error
    end function
    integer(c_int64_t) function entrodraw_discrete_draw(handle, rng, error) bind(c)
      import
      type(c_ptr), value :: handle, rng
      type(c_error), intent(out) :: error
    end function
    integer(c_int64_t) function entrodraw_discrete_quantile(handle, u, error) bind(c)
      import
      type(c_ptr), value :: handle
      real(c_double), value :: u
      type(c_error), intent(out) :: error
    end function

    type(c_ptr) function entrodraw_discrete_family_from_definition(definition, options, error) &
      bind(c)
      import
      type(c_family_definition), intent(in) :: definition
      type(c_options), intent(in) :: options
      type(c_error), intent(out) :: error
    end function
    type(c_ptr) function entrodraw_discrete_family_from_weights(grid, point_count, weights, &
                                                                choice_count, law, error) bind(c)
      import
      real(c_double), intent(in) :: grid(*), weights(*)
      integer(c_size_t), value :: point_count, choice_count
      integer(c_int), value :: law
      type(c_error), intent(out) :: error
    end function
    integer(c_size_t) function entrodraw_discrete_family_parameter_count(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end function
    integer(c_int64_t) function entrodraw_discrete_family_draw(handle, rng, p, error) bind(c)
      import
      type(c_ptr), value :: handle, rng
      real(c_double), intent(in) :: p(*)
      type(c_error), intent(out) :: error
    end function
    integer(c_int) function entrodraw_discrete_family_fill(handle, rng, p, n, count, error) bind(c)
      import
      type(c_ptr), value :: handle, rng
      real(c_double), intent(in) :: p(*)
      integer(c_int64_t), intent(out) :: n(*)
      integer(c_size_t), value :: count
      type(c_error), intent(out) :: error
    end function
    integer(c_int64_t) function entrodraw_discrete_family_quantile(handle, u, p, error) bind(c)
      import
      type(c_ptr), value :: handle
      real(c_double), value :: u
      real(c_double), intent(in) :: p(*)
      type(c_error), intent(out) :: error
    end function
    integer(c_int) function entrodraw_discrete_family_can_draw(handle, p, error) bind(c)
      import
      type(c_ptr), value :: handle
      real(c_double), intent(in) :: p(*)
      type(c_error), intent(out) :: error
    end function
  end interface
end module

module entrodraw_discretes
  use entrodraw_objects
  use entrodraw_engines
  use entrodraw_discrete_c_api
  implicit none
  private

  !> A distribution over integers, which are of kind int64.
  type, public, extends(standalone_model) :: discrete
  contains
    procedure, nopass :: c_free => entrodraw_discrete_free, c_save => entrodraw_discrete_save
    procedure, nopass :: c_load => entrodraw_discrete_load
    procedure, private :: train_formula, train_function, draw_one, draw_many
    generic :: train => train_formula, train_function
    generic :: draw => draw_one, draw_many
    procedure :: from_weights, quantile, cdf, upper_cdf, pmf, report
  end type

contains

  subroutine train_formula(self, formula, lower, upper, settings, stat, errmsg)
    class(discrete), intent(out) :: self
    character(len=*), intent(in) :: formula
    real(dp), intent(in) :: lower, upper
    type(options), intent(in), optional :: settings
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_arguments), target :: c
    call convert_arguments(c, settings)
    self%handle = entrodraw_discrete_from_formula(c_string(formula), lower, upper, c%settings, &
                                                  c%error)
    call check_status(c%error, stat, errmsg)
  end subroutine

  !> f takes the integer as a real number.
  subroutine train_function(self, f, lower, upper, settings, stat, errmsg)
    class(discrete), intent(out) :: self
    procedure(scalar_density) :: f
    real(dp), intent(in) :: lower, upper
    type(options), intent(in), optional :: settings
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_arguments), target :: c
    type(callback), target :: data
    data%scalar => f
    call convert_arguments(c, settings)
    self%handle = entrodraw_discrete_from_function(c_funloc(call_scalar), c_loc(data), lower, &
                                                   upper, c%settings, c%error)
    call check_status(c%error, stat, errmsg)
  end subroutine

  !> weights(1) is the weight of the integer `first`.
  subroutine from_weights(self, weights, first, stat, errmsg)
    class(discrete), intent(out) :: self
    real(dp), intent(in) :: weights(:)
    integer, intent(in) :: first
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    self%handle = entrodraw_discrete_from_weights(weights, size(weights, kind=c_size_t), &
                                                  int(first, c_int64_t), error)
    call check_status(error, stat, errmsg)
  end subroutine

  subroutine draw_one(self, source, n, stat, errmsg)
    class(discrete), intent(in) :: self
    type(engine), intent(inout) :: source
    integer(c_int64_t), intent(out) :: n
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    n = entrodraw_discrete_draw(self%handle, source%handle, error)
    call check_status(error, stat, errmsg)
  end subroutine

  subroutine draw_many(self, source, n, stat, errmsg)
    class(discrete), intent(in) :: self
    type(engine), intent(inout) :: source
    integer(c_int64_t), intent(out) :: n(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    error%status = entrodraw_discrete_fill(self%handle, source%handle, n, size(n, kind=c_size_t), &
                                           error)
    call check_status(error, stat, errmsg)
  end subroutine

  integer(c_int64_t) function quantile(self, u)
    class(discrete), intent(in) :: self
    real(dp), intent(in) :: u
    type(c_error) :: error
    quantile = entrodraw_discrete_quantile(self%handle, u, error)
    call check_status(error)
  end function

  real(dp) function evaluate(c_function, self, n)
    procedure(c_mass_function) :: c_function
    class(discrete), intent(in) :: self
    integer(c_int64_t), intent(in) :: n
    type(c_error) :: error
    evaluate = c_function(self%handle, n, error)
    call check_status(error)
  end function

  real(dp) function cdf(self, n)
    class(discrete), intent(in) :: self
    integer(c_int64_t), intent(in) :: n
    cdf = evaluate(entrodraw_discrete_cdf, self, n)
  end function

  real(dp) function upper_cdf(self, n)
    class(discrete), intent(in) :: self
    integer(c_int64_t), intent(in) :: n
    upper_cdf = evaluate(entrodraw_discrete_upper_cdf, self, n)
  end function

  real(dp) function pmf(self, n)
    class(discrete), intent(in) :: self
    integer(c_int64_t), intent(in) :: n
    pmf = evaluate(entrodraw_discrete_pmf, self, n)
  end function

  type(training_report) function report(self)
    class(discrete), intent(in) :: self
    report = get_report(entrodraw_discrete_report, self%handle)
  end function

end module

module entrodraw_discrete_families
  use entrodraw_objects
  use entrodraw_definitions
  use entrodraw_engines
  use entrodraw_discrete_c_api
  implicit none
  private

  !> A mass function p(n | parameters), whose parameters may change on every draw.
  type, public, extends(standalone_model) :: discrete_family
  contains
    procedure, nopass :: c_free => entrodraw_discrete_family_free
    procedure, nopass :: c_save => entrodraw_discrete_family_save
    procedure, nopass :: c_load => entrodraw_discrete_family_load
    procedure, private :: train_formula, train_function, draw_one, draw_at, draw_many, draw_many_at
    generic :: train => train_formula, train_function
    generic :: draw => draw_one, draw_at, draw_many, draw_many_at
    procedure :: from_weights, parameter_count, quantile, cdf, pmf, can_draw, report
  end type

contains

  !> `lower` and `upper` are each a number, or a formula in the parameters.
  subroutine train_formula(self, formula, lower, upper, parameters, settings, stat, errmsg)
    class(discrete_family), intent(out) :: self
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
    call train_definition(self, entrodraw_discrete_family_from_definition, &
                          definition, lower, upper, parameters, settings, stat, errmsg)
  end subroutine

  !> With settings%keep_callable, draws may call f, so it must remain callable.
  subroutine train_function(self, f, lower, upper, parameters, settings, stat, errmsg)
    class(discrete_family), intent(out) :: self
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
    call train_definition(self, entrodraw_discrete_family_from_definition, &
                          definition, lower, upper, parameters, settings, stat, errmsg)
  end subroutine

  integer function parameter_count(self)
    class(discrete_family), intent(in) :: self
    parameter_count = int(entrodraw_discrete_family_parameter_count(self%handle))
  end function

  logical function is_count_mismatch(self, count, stat, errmsg)
    class(discrete_family), intent(in) :: self
    integer, intent(in) :: count
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    is_count_mismatch = is_mismatch('the number of parameters', count, parameter_count(self), &
                                    stat, errmsg, self%handle)
  end function

  !> One draw at the parameters p(:).
  subroutine draw_at(self, source, n, p, stat, errmsg)
    class(discrete_family), intent(in) :: self
    type(engine), intent(inout) :: source
    integer(c_int64_t), intent(out) :: n
    real(dp), intent(in) :: p(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    if (is_count_mismatch(self, size(p), stat, errmsg)) return
    n = entrodraw_discrete_family_draw(self%handle, source%handle, p, error)
    call check_status(error, stat, errmsg)
  end subroutine

  !> One draw from a family of one parameter.
  subroutine draw_one(self, source, n, p, stat, errmsg)
    class(discrete_family), intent(in) :: self
    type(engine), intent(inout) :: source
    integer(c_int64_t), intent(out) :: n
    real(dp), intent(in) :: p
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call draw_at(self, source, n, [p], stat, errmsg)
  end subroutine

  !> Draws n(i) at the one parameter p(i).
  subroutine draw_many(self, source, n, p, stat, errmsg)
    class(discrete_family), intent(in) :: self
    type(engine), intent(inout) :: source
    integer(c_int64_t), intent(out) :: n(:)
    real(dp), intent(in) :: p(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    if (is_count_mismatch(self, 1, stat, errmsg)) return
    if (is_mismatch('size(p)', size(p), size(n), stat, errmsg)) return
    error%status = entrodraw_discrete_family_fill(self%handle, source%handle, p, n, &
                                                  size(n, kind=c_size_t), error)
    call check_status(error, stat, errmsg)
  end subroutine

  !> Draws n(i) at the parameters p(:, i).
  subroutine draw_many_at(self, source, n, p, stat, errmsg)
    class(discrete_family), intent(in) :: self
    type(engine), intent(inout) :: source
    integer(c_int64_t), intent(out) :: n(:)
    real(dp), intent(in) :: p(:, :)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    if (is_count_mismatch(self, size(p, 1), stat, errmsg)) return
    if (is_mismatch('size(p, 2)', size(p, 2), size(n), stat, errmsg)) return
    error%status = entrodraw_discrete_family_fill(self%handle, source%handle, p, n, &
                                                  size(n, kind=c_size_t), error)
    call check_status(error, stat, errmsg)
  end subroutine

  type(training_report) function report(self)
    class(discrete_family), intent(in) :: self
    report = get_report(entrodraw_discrete_family_report, self%handle)
  end function

  !> A choice of k - 1, from 0, whose weight at grid(i) is weights(k, i). `law` is ENDF's number.
  subroutine from_weights(self, grid, weights, law, stat, errmsg)
    class(discrete_family), intent(out) :: self
    real(dp), intent(in) :: grid(:), weights(:, :)
    integer, intent(in) :: law
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    if (is_mismatch('size(weights, 2)', size(weights, 2), size(grid), stat, errmsg)) return
    self%handle = entrodraw_discrete_family_from_weights(grid, size(grid, kind=c_size_t), weights, &
                                                         size(weights, 1, c_size_t), law, error)
    call check_status(error, stat, errmsg)
  end subroutine

  integer(c_int64_t) function quantile(self, u, p)
    class(discrete_family), intent(in) :: self
    real(dp), intent(in) :: u, p(:)
    type(c_error) :: error
    if (is_count_mismatch(self, size(p))) error stop
    quantile = entrodraw_discrete_family_quantile(self%handle, u, p, error)
    call check_status(error)
  end function

  real(dp) function evaluate(c_function, self, n, p)
    procedure(c_family_mass_function) :: c_function
    class(discrete_family), intent(in) :: self
    integer(c_int64_t), intent(in) :: n
    real(dp), intent(in) :: p(:)
    type(c_error) :: error
    if (is_count_mismatch(self, size(p))) error stop
    evaluate = c_function(self%handle, n, p, error)
    call check_status(error)
  end function

  real(dp) function cdf(self, n, p)
    class(discrete_family), intent(in) :: self
    integer(c_int64_t), intent(in) :: n
    real(dp), intent(in) :: p(:)
    cdf = evaluate(entrodraw_discrete_family_cdf, self, n, p)
  end function

  real(dp) function pmf(self, n, p)
    class(discrete_family), intent(in) :: self
    integer(c_int64_t), intent(in) :: n
    real(dp), intent(in) :: p(:)
    pmf = evaluate(entrodraw_discrete_family_pmf, self, n, p)
  end function

  !> Whether some weight is positive at p(:).
  logical function can_draw(self, p)
    class(discrete_family), intent(in) :: self
    real(dp), intent(in) :: p(:)
    type(c_error) :: error
    if (is_count_mismatch(self, size(p))) error stop
    can_draw = entrodraw_discrete_family_can_draw(self%handle, p, error) /= 0
    call check_status(error)
  end function

end module
