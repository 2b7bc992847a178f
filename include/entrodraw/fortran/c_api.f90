! The declarations of entrodraw.h.
module entrodraw_c_api
  use, intrinsic :: iso_c_binding
  implicit none

  integer, parameter :: stat_refused = 1, stat_bad_argument = 2, stat_infeasible = 3, &
                        stat_no_memory = 4, message_length = 1020
  integer, parameter :: sampling_automatic = 0, sampling_inversion = 1, sampling_rejection = 2
  integer, parameter :: unweighting_full = 0, unweighting_partial = 1

  type, bind(c) :: integral_result
    real(c_double) :: value = 0, error = 0, logarithm = 0
  end type

  type, bind(c) :: training_report
    real(c_double) :: tolerance = 0, error = 0
    integer(c_size_t) :: evaluations = 0, bytes = 0
  end type

  !> How a family draws. has_table is 0 or 1.
  type, bind(c) :: sampling_report
    integer(c_int) :: method = 0, has_table = 0
    real(c_double) :: evaluations_per_draw = 0, fallback_fraction = 0
  end type

  !> As entrodraw::tally. Each call of multivariate%draw adds to it.
  type, bind(c) :: tally
    integer(c_int64_t) :: events = 0, evaluations = 0, overweights = 0
    real(c_double) :: overweight_sum = 0, largest_weight = 0
  end type

  !> A law that applies up to point number `end`, as ENDF's NBT and INT.
  type, bind(c) :: law_region
    integer(c_size_t) :: end
    integer(c_int) :: law
  end type

  type, bind(c) :: c_error
    integer(c_int) :: status
    character(kind=c_char) :: message(message_length)
  end type

  type, bind(c) :: c_constant
    type(c_ptr) :: name
    real(c_double) :: value
  end type

  type, bind(c) :: c_range
    type(c_ptr) :: name
    real(c_double) :: lower, upper
  end type

  type, bind(c) :: c_end
    real(c_double) :: value
    type(c_ptr) :: formula
  end type

  type, bind(c) :: c_parameter
    type(c_ptr) :: name
    real(c_double) :: lower, upper
    integer(c_int) :: is_integer
  end type

  type, bind(c) :: c_family_definition
    type(c_ptr) :: formula = c_null_ptr
    type(c_funptr) :: f = c_null_funptr
    type(c_ptr) :: data = c_null_ptr
    type(c_end) :: ends(2)
    type(c_ptr) :: parameters = c_null_ptr
    integer(c_size_t) :: parameter_count = 0
    type(c_ptr) :: break_points = c_null_ptr
    integer(c_size_t) :: break_point_count = 0
    integer(c_int) :: sampling = 0, keep_callable = 0
  end type

  type, bind(c) :: c_family_variable
    type(c_ptr) :: name
    type(c_end) :: ends(2)
  end type

  type, bind(c) :: c_tabulated_density
    type(c_ptr) :: x = c_null_ptr, f = c_null_ptr
    integer(c_size_t) :: count = 0
    integer(c_int) :: law = 0
    type(c_ptr) :: regions = c_null_ptr
    integer(c_size_t) :: region_count = 0
    type(c_ptr) :: line_x = c_null_ptr, line_weights = c_null_ptr
    integer(c_size_t) :: line_count = 0
    type(c_ptr) :: legendre = c_null_ptr
    integer(c_size_t) :: legendre_order = 0
    real(c_double) :: a0 = 0
  end type

  type, bind(c) :: c_family_table
    real(c_double) :: parameter = 0
    type(c_tabulated_density) :: density
    integer(c_size_t) :: row_count = 0
    type(c_ptr) :: columns = c_null_ptr
    integer(c_size_t) :: column_count = 0
    type(c_ptr) :: conditionals = c_null_ptr
  end type

  type, bind(c) :: c_tabulated_definition
    type(c_ptr) :: tables = c_null_ptr
    integer(c_size_t) :: table_count = 0
    integer(c_int) :: law = 0
    type(c_ptr) :: regions = c_null_ptr
    integer(c_size_t) :: region_count = 0
    type(c_ptr) :: name = c_null_ptr
    integer(c_int) :: sampling = 0
  end type

  type, bind(c) :: c_table_draw
    real(c_double) :: x = 0
    integer(c_size_t) :: table = 0
    integer(c_int) :: is_line = 0
    integer(c_size_t) :: interval = 0
    real(c_double) :: position = 0
    integer(c_size_t) :: row = 0
  end type

  type, bind(c) :: c_constraint
    type(c_ptr) :: values
    real(c_double) :: lower, upper, sigma
  end type

  type, bind(c) :: c_options
    real(c_double) :: tolerance = 0
    type(c_ptr) :: constants = c_null_ptr
    integer(c_size_t) :: constant_count = 0
    type(c_ptr) :: points = c_null_ptr
    integer(c_size_t) :: point_count = 0, max_evaluations = 0
    integer(c_int) :: threads = 0, thread_safe = 0, is_logarithm = 0
    type(c_funptr) :: on_progress = c_null_funptr
    type(c_ptr) :: progress_data = c_null_ptr
    real(c_double) :: max_seconds = 0
    integer(c_int64_t) :: seed = 0
    integer(c_int) :: unweighting = 0
    type(c_ptr) :: is_integer = c_null_ptr
    type(c_funptr) :: cut = c_null_funptr
    type(c_ptr) :: cut_data = c_null_ptr, channels = c_null_ptr
    integer(c_size_t) :: channel_count = 0
    real(c_double) :: evaluation_seconds = 0
    type(c_ptr) :: warm_start = c_null_ptr
  end type

  type, bind(c) :: c_channel
    type(c_funptr) :: decode, density
    type(c_ptr) :: data
  end type

  interface
    type(c_ptr) function entrodraw_engine_new(seed, stream, error) bind(c)
      import
      integer(c_int64_t), value :: seed, stream
      type(c_error), intent(out) :: error
    end function
    type(c_ptr) function entrodraw_engine_from_uniform(uniform, data, bits, error) bind(c)
      import
      type(c_funptr), value :: uniform
      type(c_ptr), value :: data
      integer(c_int), value :: bits
      type(c_error), intent(out) :: error
    end function
    integer(c_int) function entrodraw_engine_fill(handle, u, n, error) bind(c)
      import
      type(c_ptr), value :: handle
      real(c_double), intent(out) :: u(*)
      integer(c_size_t), value :: n
      type(c_error), intent(out) :: error
    end function

    type(c_ptr) function entrodraw_distribution_from_formula(f, a, b, options, error) bind(c)
      import
      character(kind=c_char), intent(in) :: f(*)
      real(c_double), value :: a, b
      type(c_options), intent(in) :: options
      type(c_error), intent(out) :: error
    end function
    type(c_ptr) function entrodraw_distribution_from_function(f, data, a, b, options, error) bind(c)
      import
      type(c_funptr), value :: f
      type(c_ptr), value :: data
      real(c_double), value :: a, b
      type(c_options), intent(in) :: options
      type(c_error), intent(out) :: error
    end function
    type(c_ptr) function entrodraw_distribution_from_table(x, y, n, law, options, error) bind(c)
      import
      real(c_double), intent(in) :: x(*), y(*)
      integer(c_size_t), value :: n
      integer(c_int), value :: law
      type(c_options), intent(in) :: options
      type(c_error), intent(out) :: error
    end function
    type(c_ptr) function entrodraw_distribution_from_bins(x, y, n, kind, options, error) bind(c)
      import
      real(c_double), intent(in) :: x(*), y(*)
      integer(c_size_t), value :: n
      integer(c_int), value :: kind
      type(c_options), intent(in) :: options
      type(c_error), intent(out) :: error
    end function
    type(c_ptr) function entrodraw_distribution_from_lines(x, weights, n, error) bind(c)
      import
      real(c_double), intent(in) :: x(*), weights(*)
      integer(c_size_t), value :: n
      type(c_error), intent(out) :: error
    end function
    type(c_ptr) function entrodraw_distribution_from_mixture(parts, weights, n, error) bind(c)
      import
      type(c_ptr), intent(in) :: parts(*)
      real(c_double), intent(in) :: weights(*)
      integer(c_size_t), value :: n
      type(c_error), intent(out) :: error
    end function
    real(c_double) function entrodraw_distribution_draw(handle, rng, error) bind(c)
      import
      type(c_ptr), value :: handle, rng
      type(c_error), intent(out) :: error
    end function
    integer(c_int) function entrodraw_distribution_fill(handle, rng, x, n, error) bind(c)
      import
      type(c_ptr), value :: handle, rng
      real(c_double), intent(out) :: x(*)
      integer(c_size_t), value :: n
      type(c_error), intent(out) :: error
    end function
    integer(c_int) function entrodraw_distribution_integral(handle, integral, error) bind(c)
      import
      type(c_ptr), value :: handle
      type(integral_result), intent(out) :: integral
      type(c_error), intent(out) :: error
    end function
    type(c_ptr) function entrodraw_distribution_from_batch(f, data, a, b, options, error) bind(c)
      import
      type(c_funptr), value :: f
      type(c_ptr), value :: data
      real(c_double), value :: a, b
      type(c_options), intent(in) :: options
      type(c_error), intent(out) :: error
    end function
    type(c_ptr) function entrodraw_distribution_from_regions( &
      x, y, n, regions, region_count, options, error) bind(c)
      import
      real(c_double), intent(in) :: x(*), y(*)
      integer(c_size_t), value :: n
      type(law_region), intent(in) :: regions(*)
      integer(c_size_t), value :: region_count
      type(c_options), intent(in) :: options
      type(c_error), intent(out) :: error
    end function
    real(c_double) function entrodraw_distribution_draw_in_cut(handle, rng, a, b, error) bind(c)
      import
      type(c_ptr), value :: handle, rng
      real(c_double), value :: a, b
      type(c_error), intent(out) :: error
    end function
    real(c_double) function entrodraw_distribution_quantile_in_cut(handle, u, a, b, error) bind(c)
      import
      type(c_ptr), value :: handle
      real(c_double), value :: u, a, b
      type(c_error), intent(out) :: error
    end function
    real(c_double) function entrodraw_distribution_probability(handle, a, b, error) bind(c)
      import
      type(c_ptr), value :: handle
      real(c_double), value :: a, b
      type(c_error), intent(out) :: error
    end function
    integer(c_int) function entrodraw_distribution_fill_parallel(handle, rng, x, n, threads, &
                                                                 error) bind(c)
      import
      type(c_ptr), value :: handle, rng
      real(c_double), intent(out) :: x(*)
      integer(c_size_t), value :: n
      integer(c_int), value :: threads
      type(c_error), intent(out) :: error
    end function

    type(c_ptr) function entrodraw_family_from_definition(definition, options, error) bind(c)
      import
      type(c_family_definition), intent(in) :: definition
      type(c_options), intent(in) :: options
      type(c_error), intent(out) :: error
    end function
    type(c_ptr) function entrodraw_family_load_with_function(path, f, data, is_logarithm, error) &
      bind(c)
      import
      character(kind=c_char), intent(in) :: path(*)
      type(c_funptr), value :: f
      type(c_ptr), value :: data
      integer(c_int), value :: is_logarithm
      type(c_error), intent(out) :: error
    end function
    integer(c_size_t) function entrodraw_family_parameter_count(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end function
    real(c_double) function entrodraw_family_draw(handle, rng, p, error) bind(c)
      import
      type(c_ptr), value :: handle, rng
      real(c_double), intent(in) :: p(*)
      type(c_error), intent(out) :: error
    end function
    integer(c_int) function entrodraw_family_fill(handle, rng, p, x, n, error) bind(c)
      import
      type(c_ptr), value :: handle, rng
      real(c_double), intent(in) :: p(*)
      real(c_double), intent(out) :: x(*)
      integer(c_size_t), value :: n
      type(c_error), intent(out) :: error
    end function
    real(c_double) function entrodraw_family_draw_in_cut(handle, rng, a, b, p, error) bind(c)
      import
      type(c_ptr), value :: handle, rng
      real(c_double), value :: a, b
      real(c_double), intent(in) :: p(*)
      type(c_error), intent(out) :: error
    end function
    real(c_double) function entrodraw_family_quantile_in_cut(handle, u, a, b, p, error) bind(c)
      import
      type(c_ptr), value :: handle
      real(c_double), value :: u, a, b
      real(c_double), intent(in) :: p(*)
      type(c_error), intent(out) :: error
    end function
    integer(c_int) function entrodraw_family_sampling_report(handle, report, error) bind(c)
      import
      type(c_ptr), value :: handle
      type(sampling_report), intent(out) :: report
      type(c_error), intent(out) :: error
    end function
    integer(c_int) function entrodraw_family_integral_at(handle, p, integral, error) bind(c)
      import
      type(c_ptr), value :: handle
      real(c_double), intent(in) :: p(*)
      type(integral_result), intent(out) :: integral
      type(c_error), intent(out) :: error
    end function
    integer(c_int) function entrodraw_family_quantiles(handle, u, p, x, n, error) bind(c)
      import
      type(c_ptr), value :: handle
      real(c_double), intent(in) :: u(*), p(*)
      real(c_double), intent(out) :: x(*)
      integer(c_size_t), value :: n
      type(c_error), intent(out) :: error
    end function
    type(c_ptr) function entrodraw_family_from_tables(definition, options, error) bind(c)
      import
      type(c_tabulated_definition), intent(in) :: definition
      type(c_options), intent(in) :: options
      type(c_error), intent(out) :: error
    end function
    integer(c_int) function entrodraw_family_draw_located(handle, rng, p, draw, error) bind(c)
      import
      type(c_ptr), value :: handle, rng
      real(c_double), value :: p
      type(c_table_draw), intent(out) :: draw
      type(c_error), intent(out) :: error
    end function
    real(c_double) function entrodraw_family_interpolate_column(handle, draw, column, error) bind(c)
      import
      type(c_ptr), value :: handle
      type(c_table_draw), intent(in) :: draw
      integer(c_size_t), value :: column
      type(c_error), intent(out) :: error
    end function
    type(c_ptr) function entrodraw_correlated_family_from_tables(definition, options, error) bind(c)
      import
      type(c_tabulated_definition), intent(in) :: definition
      type(c_options), intent(in) :: options
      type(c_error), intent(out) :: error
    end function
    integer(c_int) function entrodraw_correlated_family_fill( &
      handle, rng, p, pairs, n, error) bind(c)
      import
      type(c_ptr), value :: handle, rng
      real(c_double), intent(in) :: p(*)
      real(c_double), intent(out) :: pairs(*)
      integer(c_size_t), value :: n
      type(c_error), intent(out) :: error
    end function
    type(c_ptr) function entrodraw_correlated_family_marginal(handle, error) bind(c)
      import
      type(c_ptr), value :: handle
      type(c_error), intent(out) :: error
    end function

    type(c_ptr) function entrodraw_joint_family_from_definition( &
      definition, variables, n, options, error) bind(c)
      import
      type(c_family_definition), intent(in) :: definition
      type(c_family_variable), intent(in) :: variables(*)
      integer(c_size_t), value :: n
      type(c_options), intent(in) :: options
      type(c_error), intent(out) :: error
    end function
    integer(c_size_t) function entrodraw_joint_family_dimension(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end function
    integer(c_size_t) function entrodraw_joint_family_parameter_count(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end function
    integer(c_int) function entrodraw_joint_family_fill(handle, rng, p, points, n, error) bind(c)
      import
      type(c_ptr), value :: handle, rng
      real(c_double), intent(in) :: p(*)
      real(c_double), intent(out) :: points(*)
      integer(c_size_t), value :: n
      type(c_error), intent(out) :: error
    end function

    type(c_ptr) function entrodraw_multivariate_from_formula(f, ranges, n, options, error) bind(c)
      import
      character(kind=c_char), intent(in) :: f(*)
      type(c_range), intent(in) :: ranges(*)
      integer(c_size_t), value :: n
      type(c_options), intent(in) :: options
      type(c_error), intent(out) :: error
    end function
    type(c_ptr) function entrodraw_multivariate_from_function(f, data, ranges, n, options, error) &
      bind(c)
      import
      type(c_funptr), value :: f
      type(c_ptr), value :: data
      type(c_range), intent(in) :: ranges(*)
      integer(c_size_t), value :: n
      type(c_options), intent(in) :: options
      type(c_error), intent(out) :: error
    end function
    type(c_ptr) function entrodraw_multivariate_load(path, f, data, is_logarithm, error) bind(c)
      import
      character(kind=c_char), intent(in) :: path(*)
      type(c_funptr), value :: f
      type(c_ptr), value :: data
      integer(c_int), value :: is_logarithm
      type(c_error), intent(out) :: error
    end function
    integer(c_size_t) function entrodraw_multivariate_dimension(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end function
    integer(c_int) function entrodraw_multivariate_fill(handle, rng, x, n, total, error) bind(c)
      import
      type(c_ptr), value :: handle, rng
      real(c_double), intent(out) :: x(*)
      integer(c_size_t), value :: n
      type(tally), intent(inout) :: total
      type(c_error), intent(out) :: error
    end function
    integer(c_int) function entrodraw_multivariate_fill_weighted(handle, rng, points, densities, &
                                                                 n, error) bind(c)
      import
      type(c_ptr), value :: handle, rng
      real(c_double), intent(out) :: points(*), densities(*)
      integer(c_size_t), value :: n
      type(c_error), intent(out) :: error
    end function
    real(c_double) function entrodraw_multivariate_pdf(handle, point, error) bind(c)
      import
      type(c_ptr), value :: handle
      real(c_double), intent(in) :: point(*)
      type(c_error), intent(out) :: error
    end function
    integer(c_int) function entrodraw_multivariate_integral(handle, integral, error) bind(c)
      import
      type(c_ptr), value :: handle
      type(integral_result), intent(out) :: integral
      type(c_error), intent(out) :: error
    end function
    type(c_ptr) function entrodraw_multivariate_from_batch( &
      f, data, ranges, n, options, error) bind(c)
      import
      type(c_funptr), value :: f
      type(c_ptr), value :: data
      type(c_range), intent(in) :: ranges(*)
      integer(c_size_t), value :: n
      type(c_options), intent(in) :: options
      type(c_error), intent(out) :: error
    end function
    type(c_ptr) function entrodraw_multivariate_load_with_options( &
      path, f, batch, data, options, error) bind(c)
      import
      character(kind=c_char), intent(in) :: path(*)
      type(c_funptr), value :: f, batch
      type(c_ptr), value :: data
      type(c_options), intent(in) :: options
      type(c_error), intent(out) :: error
    end function
    integer(c_int) function entrodraw_multivariate_fill_events( &
      handle, rng, points, weights, n, total, error) bind(c)
      import
      type(c_ptr), value :: handle, rng
      real(c_double), intent(out) :: points(*), weights(*)
      integer(c_size_t), value :: n
      type(tally), intent(inout) :: total
      type(c_error), intent(out) :: error
    end function
    real(c_double) function entrodraw_multivariate_decode(handle, u, point, error) bind(c)
      import
      type(c_ptr), value :: handle
      real(c_double), intent(in) :: u(*)
      real(c_double), intent(out) :: point(*)
      type(c_error), intent(out) :: error
    end function
    real(c_double) function entrodraw_multivariate_encode(handle, point, u, error) bind(c)
      import
      type(c_ptr), value :: handle
      real(c_double), intent(in) :: point(*)
      real(c_double), intent(out) :: u(*)
      type(c_error), intent(out) :: error
    end function
    integer(c_int) function entrodraw_multivariate_integrate( &
      handle, rng, evaluations, observables, data, integrals, n, error) bind(c)
      import
      type(c_ptr), value :: handle, rng, data
      integer(c_size_t), value :: evaluations, n
      type(c_funptr), value :: observables
      type(integral_result), intent(inout) :: integrals(*)
      type(c_error), intent(out) :: error
    end function
    integer(c_int) function entrodraw_integrate_formula( &
      f, ranges, n, options, integral, error) bind(c)
      import
      character(kind=c_char), intent(in) :: f(*)
      type(c_range), intent(in) :: ranges(*)
      integer(c_size_t), value :: n
      type(c_options), intent(in) :: options
      type(integral_result), intent(out) :: integral
      type(c_error), intent(out) :: error
    end function
    integer(c_int) function entrodraw_integrate_function( &
      f, data, ranges, n, options, integral, error) bind(c)
      import
      type(c_funptr), value :: f
      type(c_ptr), value :: data
      type(c_range), intent(in) :: ranges(*)
      integer(c_size_t), value :: n
      type(c_options), intent(in) :: options
      type(integral_result), intent(out) :: integral
      type(c_error), intent(out) :: error
    end function

    type(c_ptr) function entrodraw_maxent_solve(states, constraints, n, prior, error) bind(c)
      import
      integer(c_size_t), value :: states, n
      type(c_constraint), intent(in) :: constraints(*)
      type(c_ptr), value :: prior
      type(c_error), intent(out) :: error
    end function
    real(c_double) function entrodraw_maxent_entropy(handle, error) bind(c)
      import
      type(c_ptr), value :: handle
      type(c_error), intent(out) :: error
    end function
    integer(c_int) function entrodraw_maxent_fill(handle, rng, first, states, n, error) bind(c)
      import
      type(c_ptr), value :: handle, rng
      integer(c_int32_t), value :: first
      integer(c_int32_t), intent(out) :: states(*)
      integer(c_size_t), value :: n
      type(c_error), intent(out) :: error
    end function
  end interface

  ! Signatures that several C functions share.
  abstract interface
    subroutine c_free_function(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end subroutine
    integer(c_int) function c_save_function(handle, path, error) bind(c)
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: path(*)
      type(c_error), intent(out) :: error
    end function
    type(c_ptr) function c_load_function(path, error) bind(c)
      import
      character(kind=c_char), intent(in) :: path(*)
      type(c_error), intent(out) :: error
    end function
    integer(c_int) function c_report_function(handle, report, error) bind(c)
      import
      type(c_ptr), value :: handle
      type(training_report), intent(out) :: report
      type(c_error), intent(out) :: error
    end function
    real(c_double) function c_scalar_function(handle, argument, error) bind(c)
      import
      type(c_ptr), value :: handle
      real(c_double), value :: argument
      type(c_error), intent(out) :: error
    end function
    integer(c_int) function c_batch_function(handle, arguments, results, n, error) bind(c)
      import
      type(c_ptr), value :: handle
      real(c_double), intent(in) :: arguments(*)
      real(c_double), intent(out) :: results(*)
      integer(c_size_t), value :: n
      type(c_error), intent(out) :: error
    end function
    real(c_double) function c_family_function(handle, argument, p, error) bind(c)
      import
      type(c_ptr), value :: handle
      real(c_double), value :: argument
      real(c_double), intent(in) :: p(*)
      type(c_error), intent(out) :: error
    end function
    type(c_ptr) function c_array_function(handle, n) bind(c)
      import
      type(c_ptr), value :: handle
      integer(c_size_t), intent(out) :: n
    end function
  end interface

  ! Call these only through a dummy procedure, or a binding of an abstract type. In any other call,
  ! gfortran 12 can ignore the attribute `value` of a function that is declared this way.
  procedure(c_free_function), bind(c) :: entrodraw_engine_free, entrodraw_distribution_free, &
    entrodraw_family_free, entrodraw_correlated_family_free, entrodraw_multivariate_free, &
    entrodraw_joint_family_free, entrodraw_maxent_free
  procedure(c_save_function), bind(c) :: entrodraw_distribution_save, entrodraw_family_save, &
    entrodraw_correlated_family_save, entrodraw_joint_family_save, entrodraw_multivariate_save, &
    entrodraw_maxent_save
  procedure(c_load_function), bind(c) :: entrodraw_distribution_load, entrodraw_family_load, &
    entrodraw_correlated_family_load, entrodraw_joint_family_load, entrodraw_maxent_load
  procedure(c_report_function), bind(c) :: entrodraw_distribution_report, entrodraw_family_report, &
    entrodraw_correlated_family_report, entrodraw_joint_family_report, entrodraw_multivariate_report
  procedure(c_scalar_function), bind(c) :: entrodraw_distribution_quantile, &
    entrodraw_distribution_upper_quantile, entrodraw_distribution_cdf, &
    entrodraw_distribution_upper_cdf, entrodraw_distribution_pdf
  procedure(c_batch_function), bind(c) :: entrodraw_distribution_quantiles, &
    entrodraw_distribution_upper_quantiles, entrodraw_distribution_cdfs, &
    entrodraw_distribution_upper_cdfs, entrodraw_distribution_pdfs
  procedure(c_family_function), bind(c) :: entrodraw_family_quantile_at, entrodraw_family_cdf_at, &
    entrodraw_family_pdf_at
  procedure(c_array_function), bind(c) :: entrodraw_maxent_probabilities, &
    entrodraw_maxent_multipliers
end module
