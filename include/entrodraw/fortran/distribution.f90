module entrodraw_distributions
  use entrodraw_objects
  use entrodraw_engines
  implicit none
  private

  !> A density of one variable.
  type, public, extends(standalone_model) :: distribution
  contains
    procedure, nopass :: c_free => entrodraw_distribution_free
    procedure, nopass :: c_save => entrodraw_distribution_save
    procedure, nopass :: c_load => entrodraw_distribution_load
    procedure, private :: train_formula, train_function, draw_one, draw_many
    generic :: train => train_formula, train_function
    generic :: draw => draw_one, draw_many
    procedure, private :: from_one_law, from_regions, quantile_of, quantile_in_cut
    generic :: from_table => from_one_law, from_regions
    generic :: quantile => quantile_of, quantile_in_cut
    procedure :: train_batch, draw_in_cut, draw_parallel, probability
    procedure :: quantiles, upper_quantiles, cdfs, upper_cdfs, pdfs
    procedure :: from_bins, from_lines, from_mixture
    procedure :: upper_quantile, cdf, upper_cdf, pdf, integral, report
  end type

contains

  subroutine train_formula(self, formula, lower, upper, settings, stat, errmsg)
    class(distribution), intent(out) :: self
    character(len=*), intent(in) :: formula
    real(dp), intent(in) :: lower, upper
    type(options), intent(in), optional :: settings
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_arguments), target :: c
    call convert_arguments(c, settings)
    self%handle = entrodraw_distribution_from_formula(c_string(formula), lower, upper, &
                                                      c%settings, c%error)
    call check_status(c%error, stat, errmsg)
  end subroutine

  subroutine train_function(self, f, lower, upper, settings, stat, errmsg)
    class(distribution), intent(out) :: self
    procedure(scalar_density) :: f
    real(dp), intent(in) :: lower, upper
    type(options), intent(in), optional :: settings
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(callback), target :: data
    type(c_arguments), target :: c
    data%scalar => f
    call convert_arguments(c, settings)
    self%handle = entrodraw_distribution_from_function(c_funloc(call_scalar), c_loc(data), lower, &
                                                       upper, c%settings, c%error)
    call check_status(c%error, stat, errmsg)
  end subroutine

  !> f sets the density at an array of x in each call.
  subroutine train_batch(self, f, lower, upper, settings, stat, errmsg)
    class(distribution), intent(out) :: self
    procedure(scalar_batch) :: f
    real(dp), intent(in) :: lower, upper
    type(options), intent(in), optional :: settings
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(callback), target :: data
    type(c_arguments), target :: c
    data%scalars => f
    call convert_arguments(c, settings)
    self%handle = entrodraw_distribution_from_batch(c_funloc(call_batch), c_loc(data), lower, &
                                                    upper, c%settings, c%error)
    call check_status(c%error, stat, errmsg)
  end subroutine

  !> `law` is ENDF's: 1 histogram, 2 linear, 3 linear in ln x, 4 ln f linear in x, 5 log-log.
  subroutine from_one_law(self, x, f, law, settings, stat, errmsg)
    class(distribution), intent(out) :: self
    real(dp), intent(in) :: x(:), f(:)
    integer, intent(in) :: law
    type(options), intent(in), optional :: settings
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_arguments), target :: c
    if (is_mismatch('size(f)', size(f), size(x), stat, errmsg)) return
    call convert_arguments(c, settings)
    self%handle = entrodraw_distribution_from_table(x, f, size(x, kind=c_size_t), law, c%settings, &
                                                    c%error)
    call check_status(c%error, stat, errmsg)
  end subroutine

  subroutine from_regions(self, x, f, regions, settings, stat, errmsg)
    class(distribution), intent(out) :: self
    real(dp), intent(in) :: x(:), f(:)
    type(law_region), intent(in) :: regions(:)
    type(options), intent(in), optional :: settings
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_arguments), target :: c
    if (is_mismatch('size(f)', size(f), size(x), stat, errmsg)) return
    call convert_arguments(c, settings)
    self%handle = entrodraw_distribution_from_regions(x, f, size(x, kind=c_size_t), regions, &
      size(regions, kind=c_size_t), c%settings, c%error)
    call check_status(c%error, stat, errmsg)
  end subroutine

  !> `values` holds counts if `are_counts`, and otherwise densities.
  subroutine from_bins(self, edges, values, are_counts, settings, stat, errmsg)
    class(distribution), intent(out) :: self
    real(dp), intent(in) :: edges(:), values(:)
    logical, intent(in) :: are_counts
    type(options), intent(in), optional :: settings
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_arguments), target :: c
    if (is_mismatch('size(edges)', size(edges), size(values) + 1, stat, errmsg)) return
    call convert_arguments(c, settings)
    self%handle = entrodraw_distribution_from_bins(edges, values, size(values, kind=c_size_t), &
                                                   merge(0, 1, are_counts), c%settings, c%error)
    call check_status(c%error, stat, errmsg)
  end subroutine

  subroutine from_lines(self, x, weights, stat, errmsg)
    class(distribution), intent(out) :: self
    real(dp), intent(in) :: x(:), weights(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    if (is_mismatch('size(weights)', size(weights), size(x), stat, errmsg)) return
    self%handle = entrodraw_distribution_from_lines(x, weights, size(x, kind=c_size_t), error)
    call check_status(error, stat, errmsg)
  end subroutine

  subroutine from_mixture(self, parts, weights, stat, errmsg)
    class(distribution), intent(out) :: self
    type(distribution), intent(in) :: parts(:)
    real(dp), intent(in) :: weights(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    if (is_mismatch('size(weights)', size(weights), size(parts), stat, errmsg)) return
    self%handle = entrodraw_distribution_from_mixture([parts%handle], weights, &
                                                      size(parts, kind=c_size_t), error)
    call check_status(error, stat, errmsg)
  end subroutine

  subroutine draw_one(self, source, x, stat, errmsg)
    class(distribution), intent(in) :: self
    type(engine), intent(inout) :: source
    real(dp), intent(out) :: x
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    x = entrodraw_distribution_draw(self%handle, source%handle, error)
    call check_status(error, stat, errmsg)
  end subroutine

  subroutine draw_many(self, source, x, stat, errmsg)
    class(distribution), intent(in) :: self
    type(engine), intent(inout) :: source
    real(dp), intent(out) :: x(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    error%status = entrodraw_distribution_fill(self%handle, source%handle, x, &
                                               size(x, kind=c_size_t), error)
    call check_status(error, stat, errmsg)
  end subroutine

  !> The draws of `draw`, on up to `threads` threads. 0 means one per core.
  subroutine draw_parallel(self, source, x, threads, stat, errmsg)
    class(distribution), intent(in) :: self
    type(engine), intent(inout) :: source
    real(dp), intent(out) :: x(:)
    integer, intent(in), optional :: threads
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    integer(c_int) :: thread_count
    thread_count = 0
    if (present(threads)) thread_count = int(max(threads, 0), c_int)
    error%status = entrodraw_distribution_fill_parallel(self%handle, source%handle, x, &
                                                        size(x, kind=c_size_t), thread_count, error)
    call check_status(error, stat, errmsg)
  end subroutine

  !> One draw from the part of the distribution in [cut(1), cut(2)].
  subroutine draw_in_cut(self, source, x, cut, stat, errmsg)
    class(distribution), intent(in) :: self
    type(engine), intent(inout) :: source
    real(dp), intent(out) :: x
    real(dp), intent(in) :: cut(2)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    x = entrodraw_distribution_draw_in_cut(self%handle, source%handle, cut(1), cut(2), error)
    call check_status(error, stat, errmsg)
  end subroutine

  real(dp) function evaluate(c_function, self, argument)
    procedure(c_scalar_function) :: c_function
    class(distribution), intent(in) :: self
    real(dp), intent(in) :: argument
    type(c_error) :: error
    evaluate = c_function(self%handle, argument, error)
    call check_status(error)
  end function

  impure elemental real(dp) function quantile_of(self, u)
    class(distribution), intent(in) :: self
    real(dp), intent(in) :: u
    quantile_of = evaluate(entrodraw_distribution_quantile, self, u)
  end function

  real(dp) function quantile_in_cut(self, u, cut)
    class(distribution), intent(in) :: self
    real(dp), intent(in) :: u, cut(2)
    type(c_error) :: error
    quantile_in_cut = entrodraw_distribution_quantile_in_cut(self%handle, u, cut(1), cut(2), error)
    call check_status(error)
  end function

  subroutine evaluate_array(c_function, self, arguments, results, size_name, stat, errmsg)
    procedure(c_batch_function) :: c_function
    class(distribution), intent(in) :: self
    real(dp), intent(in) :: arguments(:)
    real(dp), intent(out) :: results(:)
    character(len=*), intent(in) :: size_name
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    if (is_mismatch(size_name, size(results), size(arguments), stat, errmsg)) return
    error%status = c_function(self%handle, arguments, results, &
                              size(arguments, kind=c_size_t), error)
    call check_status(error, stat, errmsg)
  end subroutine

  !> These five give the results of the elemental functions, several times faster.
  subroutine quantiles(self, u, x, stat, errmsg)
    class(distribution), intent(in) :: self
    real(dp), intent(in) :: u(:)
    real(dp), intent(out) :: x(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call evaluate_array(entrodraw_distribution_quantiles, self, u, x, 'size(x)', stat, errmsg)
  end subroutine

  subroutine upper_quantiles(self, q, x, stat, errmsg)
    class(distribution), intent(in) :: self
    real(dp), intent(in) :: q(:)
    real(dp), intent(out) :: x(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call evaluate_array(entrodraw_distribution_upper_quantiles, self, q, x, 'size(x)', stat, errmsg)
  end subroutine

  subroutine cdfs(self, x, u, stat, errmsg)
    class(distribution), intent(in) :: self
    real(dp), intent(in) :: x(:)
    real(dp), intent(out) :: u(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call evaluate_array(entrodraw_distribution_cdfs, self, x, u, 'size(u)', stat, errmsg)
  end subroutine

  subroutine upper_cdfs(self, x, q, stat, errmsg)
    class(distribution), intent(in) :: self
    real(dp), intent(in) :: x(:)
    real(dp), intent(out) :: q(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call evaluate_array(entrodraw_distribution_upper_cdfs, self, x, q, 'size(q)', stat, errmsg)
  end subroutine

  subroutine pdfs(self, x, f, stat, errmsg)
    class(distribution), intent(in) :: self
    real(dp), intent(in) :: x(:)
    real(dp), intent(out) :: f(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call evaluate_array(entrodraw_distribution_pdfs, self, x, f, 'size(f)', stat, errmsg)
  end subroutine

  real(dp) function probability(self, cut)
    class(distribution), intent(in) :: self
    real(dp), intent(in) :: cut(2)
    type(c_error) :: error
    probability = entrodraw_distribution_probability(self%handle, cut(1), cut(2), error)
    call check_status(error)
  end function

  impure elemental real(dp) function upper_quantile(self, q)
    class(distribution), intent(in) :: self
    real(dp), intent(in) :: q
    upper_quantile = evaluate(entrodraw_distribution_upper_quantile, self, q)
  end function

  impure elemental real(dp) function cdf(self, x)
    class(distribution), intent(in) :: self
    real(dp), intent(in) :: x
    cdf = evaluate(entrodraw_distribution_cdf, self, x)
  end function

  impure elemental real(dp) function upper_cdf(self, x)
    class(distribution), intent(in) :: self
    real(dp), intent(in) :: x
    upper_cdf = evaluate(entrodraw_distribution_upper_cdf, self, x)
  end function

  impure elemental real(dp) function pdf(self, x)
    class(distribution), intent(in) :: self
    real(dp), intent(in) :: x
    pdf = evaluate(entrodraw_distribution_pdf, self, x)
  end function

  type(integral_result) function integral(self)
    class(distribution), intent(in) :: self
    type(c_error) :: error
    error%status = entrodraw_distribution_integral(self%handle, integral, error)
    call check_status(error)
  end function

  type(training_report) function report(self)
    class(distribution), intent(in) :: self
    report = get_report(entrodraw_distribution_report, self%handle)
  end function

end module
