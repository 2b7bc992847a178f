! Tests the Fortran module. With an argument, it makes a call that must stop the program.
module checks
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use entrodraw
  implicit none
  type(engine) :: rng
  integer :: stat
  character(len=300) :: message
contains

  subroutine check_near(name, value, expected, tolerance)
    character(len=*), intent(in) :: name
    real(dp), intent(in) :: value, expected, tolerance
    if (abs(value - expected) <= tolerance) return
    print *, name, ' is', value, 'and not', expected
    error stop 1
  end subroutine

  subroutine check_failure(status, text)
    integer, intent(in) :: status
    character(len=*), intent(in) :: text
    if (stat == status .and. index(message, text) > 0) return
    print *, 'expected ', text, ' but got', stat, message
    error stop 1
  end subroutine

  real(dp) function log_decay(x)
    real(dp), intent(in) :: x
    log_decay = -2*x
  end function

  real(dp) function slope(x)
    real(dp), intent(in) :: x(:)
    slope = sum(x)
  end function

  real(dp) function ramp(x, p)
    real(dp), intent(in) :: x, p(:)
    ramp = x + p(size(p))
  end function

  real(dp) function return_quarter()
    return_quarter = 0.25_dp
  end function

  subroutine test_distribution()
    type(distribution) :: d, copy
    type(engine) :: reference_rng, fixed_rng
    type(integral_result) :: total
    type(training_report) :: report
    real(dp) :: x(2, 600), single
    integer :: i
    call d%train(log_decay, 0.0_dp, inf, options(tolerance=1e-12_dp, is_logarithm=.true.))
    total = d%integral()
    report = d%report()
    call check_near('integral', total%value, 0.5_dp, 1e-11_dp)
    call check_near('tolerance', report%tolerance, 1e-12_dp, 0.0_dp)
    call check_near('cdf', d%cdf(1.0_dp) - d%upper_cdf(1.0_dp), 1 - 2*exp(-2.0_dp), 1e-10_dp)
    call check_near('pdf', d%pdf(1.0_dp), 2*exp(-2.0_dp), 1e-9_dp)
    call check_near('upper quantile', d%upper_quantile(0.25_dp), log(2.0_dp), 1e-9_dp)

    call d%save('decay.edraw   ')
    call copy%load('decay.edraw')
    call rng%seed(5, stream=2)
    call reference_rng%seed(5, stream=2)
    x = -1
    call d%draw(rng, x(1, :))
    do i = 1, size(x, 2)
      call copy%draw(reference_rng, single)
      call check_near('a strided draw', x(1, i), single, 0.0_dp)
    end do
    call check_near('the other row', maxval(x(2, :)), -1.0_dp, 0.0_dp)

    call fixed_rng%from_uniform(return_quarter, 53)
    call d%draw(fixed_rng, single)
    call check_near('a draw from a callback', single, d%quantile(0.25_dp), 0.0_dp)
    call fixed_rng%free()
    call reference_rng%free()
    call d%free()
    call copy%free()
    call copy%load(path='missing.edraw', stat=stat, errmsg=message)
    call check_failure(stat_refused, 'missing.edraw')
    call d%save(path='decay.edraw', stat=stat, errmsg=message)
    call check_failure(stat_bad_argument, 'the distribution is null')
  end subroutine

  subroutine test_engine()
    type(engine) :: fixed_rng
    real(dp) :: u(2)
    call fixed_rng%from_uniform(uniform=return_quarter, bits=99, stat=stat, errmsg=message)
    call check_failure(stat_refused, '99')
    call fixed_rng%draw(u=u, stat=stat, errmsg=message)
    call check_failure(stat_bad_argument, 'the engine is null')
    message = 'unchanged'
    call fixed_rng%from_uniform(return_quarter, 53, stat, message)
    call check_failure(0, 'unchanged')
    call fixed_rng%draw(u)
    call check_near('a uniform number', u(2), 0.25_dp, 1e-15_dp)
    call fixed_rng%free()
    call fixed_rng%free()
  end subroutine

  subroutine test_data()
    real(dp), parameter :: x(3) = [0, 1, 3], y(3) = [1, 1, 2]
    type(distribution) :: parts(3), mixed
    call parts(1)%from_table(x, y, 2)
    call parts(2)%from_bins(x, y(:2), are_counts=.false.)
    call parts(3)%from_lines(x, y)
    call mixed%from_mixture(parts, y)
    call parts%free()
    call check_near('mixture', mixed%cdf(1.0_dp), (0.25_dp + 1/3.0_dp + 1)/4, 1e-12_dp)
    call mixed%free()
    call mixed%from_table(x, y(:2), 2, stat=stat, errmsg=message)
    call check_failure(stat_bad_argument, 'size(f) is 2; it must be 3')
    call mixed%train('x+k', 0.0_dp, 1.0_dp, options(constants=[constant('k', -5)]), stat, message)
    call check_failure(stat_refused, 'negative')
  end subroutine

  subroutine test_family()
    type(family) :: f
    type(engine) :: fixed_rng
    type(integral_result) :: total
    type(training_report) :: report
    real(dp) :: x(3), single
    call fixed_rng%from_uniform(return_quarter, 53)
    call f%train('x', 0, '2*e', [named_range('e', 1, 3)], options(sampling=sampling_inversion))
    call f%save('ramp.edraw')
    call f%free()
    call f%draw(fixed_rng, single, 2.0_dp, stat, message)
    call check_failure(stat_bad_argument, 'the family is null')
    call f%load('ramp.edraw')
    call check_near('quantile', f%quantile(0.25_dp, [3.0_dp]), 3.0_dp, 1e-5_dp)
    call f%draw(fixed_rng, x, [1.0_dp, 2.0_dp, 3.0_dp])
    call check_near('draws', maxval(abs(x - [1, 2, 3])), 0.0_dp, 1e-5_dp)
    call f%draw(fixed_rng, single, 2.0_dp)
    call check_near('a single draw', single, x(2), 0.0_dp)
    call f%draw(fixed_rng, single, 4.0_dp, stat, message)
    call check_failure(stat_refused, 'e = 4')
    call f%draw(fixed_rng, single, [1.0_dp, 1.0_dp], stat, message)
    call check_failure(stat_bad_argument, 'parameters is 2; it must be 1')
    call f%free()

    call f%train(ramp, 0.0_dp, 1.0, [named_range('a', 0, 1), named_range('b', 1, 2)], &
                 options(tolerance=1e-5_dp))
    total = f%integral([0.0_dp, 1.5_dp])
    report = f%report()
    call check_near('tolerance', report%tolerance, 1e-5_dp, 0.0_dp)
    call check_near('integral', total%value, 2.0_dp, 1e-4_dp)
    call check_near('pdf', f%pdf(0.5_dp, [0.0_dp, 1.5_dp]), 1.0_dp, 1e-2_dp)
    call f%draw(fixed_rng, x(:2), reshape([0.0_dp, 1.0_dp, 0.0_dp, 2.0_dp], [2, 2]))
    call check_near('a draw at two parameters', x(2), sqrt(5.25_dp) - 2, 1e-4_dp)
    call check_near('cdf', f%cdf(x(1), [0.0_dp, 1.0_dp]), 0.25_dp, 1e-5_dp)
    call f%free()
    call fixed_rng%free()
  end subroutine

  subroutine test_family_by_rejection()
    type(family) :: f
    type(multivariate) :: m
    type(sampling_report) :: report
    type(named_range) :: parameters(2)
    real(dp) :: x
    parameters = [named_range('a', 0, 1), named_range('n', 1, 2, is_integer=.true.)]
    call f%train(ramp, 0, 1, parameters, stat=stat, errmsg=message)
    call check_failure(stat_refused, 'keep_callable')
    call f%train('x', 0, 1, parameters, options(break_points=[constant('b', 1)]), stat, message)
    call check_failure(stat_bad_argument, "'b'")
    call m%train('a+n', [parameters(1), named_range('n', 1, 2.5_dp, is_integer=.true.)], &
                 stat=stat, errmsg=message)
    call check_failure(stat_refused, 'integer')

    call f%train(ramp, 0, 1, parameters, &
                 options(keep_callable=.true., break_points=[constant('a', 0.5_dp)]))
    call f%save('kept.edraw')
    call f%free()
    call f%load_with_function('kept.edraw', ramp, size(parameters))
    report = f%sampling()
    if (report%method /= sampling_rejection .or. report%has_table /= 0) error stop 'wrong method'
    call check_near('a quantile in a cut', f%quantile(0.5_dp, [0.0_dp, 1.0_dp], [0.5_dp, inf]), &
                    sqrt(3.125_dp) - 1, 1e-7_dp)
    call f%draw_in_cut(rng, x, [0.0_dp, 2.0_dp], [0.5_dp, 0.6_dp])
    call check_near('a draw in a cut', x, 0.55_dp, 0.05_dp)
    call f%draw(rng, x, [0.0_dp, 1.5_dp], stat, message)
    call check_failure(stat_refused, 'integer')
    call f%free()
  end subroutine

  subroutine test_multivariate()
    type(multivariate) :: m
    type(tally) :: counts
    type(integral_result) :: total
    type(training_report) :: report
    real(dp), allocatable :: points(:, :), densities(:)
    allocate (points(2, 20000), densities(20000))
    call m%train(slope, [named_range('x', 0, 1), named_range('y', 0, 2)])
    call m%save('slope.edraw')
    call m%free()
    call m%load('slope.edraw', slope)
    total = m%integral()
    report = m%report()
    call check_near('integral', total%value, 3.0_dp, 0.03_dp)
    call check_near('tolerance', report%tolerance, 1e-4_dp, 0.0_dp)
    call m%draw(rng, points, counts)
    call check_near('events', real(counts%events, dp), 2e4_dp, 0.0_dp)
    ! These tolerances exceed five standard deviations.
    call check_near('mean of y', sum(points(2, :))/2e4_dp, 11/9.0_dp, 0.02_dp)
    call m%draw_weighted(rng, points, densities)
    call check_near('weighted integral', sum(sum(points, 1)/densities)/2e4_dp, 3.0_dp, 0.06_dp)
    call check_near('pdf', m%pdf([0.5_dp, 1.0_dp]), 0.5_dp, 0.01_dp)
    call m%draw(rng, points(:1, :), stat=stat, errmsg=message)
    call check_failure(stat_bad_argument, 'size(points, 1) is 1; it must be 2')
    call m%free()
  end subroutine

  subroutine set_decays(x, values)
    real(dp), intent(in) :: x(:)
    real(dp), intent(out) :: values(:)
    values = exp(-x)
  end subroutine

  subroutine set_slopes(points, values)
    real(dp), intent(in) :: points(:, :)
    real(dp), intent(out) :: values(:)
    values = sum(points, 1)
  end subroutine

  logical function is_in_lower_half(x)
    real(dp), intent(in) :: x(:)
    is_in_lower_half = x(1) < 0.5_dp
  end function

  subroutine decode_square(u, x)
    real(dp), intent(in) :: u(:)
    real(dp), intent(inout) :: x(:)
    x(1) = u(1)**2
  end subroutine

  real(dp) function compute_square_density(x)
    real(dp), intent(in) :: x(:)
    compute_square_density = 0.5_dp/sqrt(x(1))
  end function

  subroutine copy_point(x, values)
    real(dp), intent(in) :: x(:)
    real(dp), intent(inout) :: values(:)
    values = x
  end subroutine

  !> f = x + n has the integral -1/2 over x < 1/2 and n from -2 to 1, and |f| has the integral 2.
  subroutine test_events()
    type(multivariate) :: m, resumed
    type(named_range) :: variables(2)
    type(options) :: settings
    type(user_channel) :: channels(1)
    type(integral_result) :: totals(2)
    real(dp) :: points(2, 2000), weights(2000), u(2), density
    variables = [named_range('x', 0, 1), named_range('n', -2, 1, is_integer=.true.)]
    settings = options(unweighting=unweighting_partial, max_evaluations=20000, seed=1)
    channels(1)%decode => decode_square
    channels(1)%density => compute_square_density
    call m%train(slope, variables, settings, cut=is_in_lower_half, channels=channels)
    call resumed%train('x+n', variables, settings, cut=is_in_lower_half, channels=channels, &
                       warm_start=m)
    call resumed%integrate(rng, 10000, totals(:1))
    call check_near('a new integral', totals(1)%value, -0.5_dp, 0.05_dp)
    call resumed%free()
    call m%save('events.edraw')
    call m%free()
    call m%load('events.edraw', slope, cut=is_in_lower_half, channels=channels)
    call m%draw_events(rng, points, weights)
    if (any(abs(points(2, :) - anint(points(2, :))) > 0)) error stop 'n is not an integer'
    call check_near('mean sign', sum(weights)/sum(abs(weights)), -0.25_dp, 0.11_dp)
    call m%integrate(rng, 10000, totals, copy_point)
    call check_near('an observable', totals(2)%value, 2.75_dp, 0.05_dp)
    call m%free()

    call compute_integral('x-1', variables(:1), totals(1), settings)
    call compute_integral(slope, variables, totals(2), settings, cut=is_in_lower_half)
    call check_near('a signed formula', totals(1)%value, -0.5_dp, 0.01_dp)
    call check_near('a signed function', totals(2)%value, -0.5_dp, 0.15_dp)
    call m%train(slope, [variables(1), named_range('y', 0, 1)], settings)
    density = m%decode([0.25_dp, 0.5_dp], points(:, 1))
    call check_near('the density of encode', m%encode(points(:, 1), u), density, 1e-6_dp)
    call check_near('the inverse of decode', u(1), 0.25_dp, 1e-6_dp)
    call m%free()
  end subroutine

  subroutine test_batches_and_cuts()
    type(distribution) :: d
    type(multivariate) :: m
    real(dp) :: x(2)
    call d%train_batch(set_decays, 0.0_dp, inf)
    call d%quantiles([0.5_dp, 0.75_dp], x)
    call check_near('array quantile', x(2), log(4.0_dp), 1e-8_dp)
    call d%upper_quantiles([0.5_dp, 0.25_dp], x)
    call check_near('array upper quantile', x(2), log(4.0_dp), 1e-8_dp)
    call d%cdfs([1.0_dp, 2.0_dp], x)
    call check_near('array cdf', x(2), 1 - exp(-2.0_dp), 1e-9_dp)
    call d%upper_cdfs([1.0_dp, 2.0_dp], x)
    call check_near('array upper cdf', x(2), exp(-2.0_dp), 1e-9_dp)
    call d%pdfs([1.0_dp, 3.0_dp], x)
    call check_near('array pdf', x(2), exp(-3.0_dp), 1e-9_dp)
    call d%draw_parallel(rng, x, threads=2)
    call check_near('parallel draw', x(2), 25.0_dp, 25.0_dp)
    call check_near('cut quantile', d%quantile(0.5_dp, [3.0_dp, inf]), 3 + log(2.0_dp), 1e-8_dp)
    call check_near('probability', d%probability([1.0_dp, inf]), exp(-1.0_dp), 1e-9_dp)
    call d%draw_in_cut(rng, x(1), [3.0_dp, 3.5_dp])
    call check_near('cut draw', x(1), 3.25_dp, 0.25_dp)
    call d%quantiles([0.5_dp, 2.0_dp], x, stat, message)
    call check_failure(stat_refused, 'quantile 1')
    call d%free()
    call d%from_table([0.0_dp, 1.0_dp, 2.0_dp], [0.0_dp, 2.0_dp, 0.0_dp], &
                      [law_region(2, 2), law_region(3, 1)])
    call check_near('two laws', d%cdf(1.0_dp), 1/3.0_dp, 1e-12_dp)
    call d%free()
    call m%train_batch(set_slopes, [named_range('x', 0, 1), named_range('y', 0, 2)], &
                       options(max_seconds=100))
    call m%save('batch.edraw')
    call m%free()
    call m%load('batch.edraw', batch=set_slopes)
    call check_near('pdf of a batch', m%pdf([0.5_dp, 1.0_dp]), 0.5_dp, 0.01_dp)
    call m%free()
  end subroutine

  subroutine test_joint_family()
    type(joint_family) :: f
    real(dp) :: points(2, 4000), p(1, 4000), point(2)
    call f%train('exp(-k*u)', ['u', 'v'], ['0', '0'], ['inf', 'u  '], [named_range('k', 1, 2)], &
                 options(max_evaluations=5000))
    call f%save('triangle.edraw')
    call f%free()
    call f%load('triangle.edraw')
    if (f%dimension() /= 2 .or. f%parameter_count() /= 1) error stop 'sizes of a joint family'
    p = 2
    call f%draw(rng, points, p)
    call check_near('mean of u', sum(points(1, :))/size(p), 1.0_dp, 0.06_dp)
    call check_near('mean of v', sum(points(2, :))/size(p), 0.5_dp, 0.05_dp)
    call f%draw(rng, point, [1.5_dp])
    if (.not. (point(2) > 0 .and. point(2) < point(1))) error stop 'limits of a joint family'
    call f%draw(rng, point, [1.5_dp, 1.0_dp], stat=stat, errmsg=message)
    call check_failure(stat_bad_argument, 'the number of parameters is 2; it must be 1')
    call f%free()
  end subroutine

  subroutine test_tables()
    type(family_table), allocatable :: tables(:)
    type(family) :: f
    type(correlated_family) :: joint
    type(table_draw) :: draw
    real(dp) :: x(2), pairs(2, 2)
    integer :: i, row
    ! Assignment to an unallocated component gives false warnings in gfortran 12.
    allocate (tables(3))
    tables%parameter = [1, 2, 3]
    allocate (tables(1)%x, source=[real(dp) :: 0, 2])
    allocate (tables(1)%f, source=[real(dp) :: 1, 1])
    tables(1)%law = 2
    allocate (tables(2)%line_x, source=[real(dp) :: 7, 5])
    allocate (tables(2)%line_weights, source=[real(dp) :: 0, 2])
    allocate (tables(3)%legendre, source=[real(dp) :: 1/3.0_dp])
    do i = 1, 3
      allocate (tables(i)%columns, source=reshape([real(dp) :: 0, 20, 1, 2]*i, [2, 2]))
      allocate (tables(i)%conditionals(2))
      do row = 1, 2
        allocate (tables(i)%conditionals(row)%line_x, source=[real(dp) :: 10*i])
        allocate (tables(i)%conditionals(row)%line_weights, source=[real(dp) :: 1])
      end do
    end do
    call f%from_tables(tables, [law_region(2, 2), law_region(3, 1)], 'E')
    call f%quantiles([0.25_dp, 0.25_dp], x, [1.5_dp, 3.0_dp])
    call check_near('between tables', x(1), 1.0_dp, 1e-12_dp)
    call check_near('series', x(2), 0.0_dp, 1e-12_dp)
    call f%draw_located(rng, draw, 1.0_dp)
    call check_near('column', f%interpolate_column(draw, 1), 10*draw%x, 1e-12_dp)
    call f%draw_located(rng, draw, 2.5_dp)
    if (.not. (draw%is_line .and. draw%table == 2 .and. draw%interval == 2)) error stop 'location'
    call check_near('column of a line', f%interpolate_column(draw, 2), 4.0_dp, 0.0_dp)
    call f%free()
    call joint%from_tables(tables, 1)
    call joint%save('joint.edraw')
    call joint%free()
    call joint%load('joint.edraw')
    call joint%draw(rng, pairs, [1.5_dp, 2.5_dp])
    call joint%draw(rng, x, 3.0_dp)
    call check_near('pairs', sum(abs([pairs(2, :), pairs(1, 2), x(2)] - [10, 20, 5, 30])), 0.0_dp, &
                    0.0_dp)
    f = joint%marginal()
    call joint%free()
    call check_near('marginal', f%cdf(0.5_dp, [1.5_dp]), 0.25_dp, 1e-12_dp)
    call f%free()
    call f%from_tables(tables(3:1:-1), 2, 'E', stat=stat, errmsg=message)
    call check_failure(stat_refused, 'E = 2, after 3')
    deallocate (tables(1)%f)
    call f%from_tables(tables, 2, stat=stat, errmsg=message)
    call check_failure(stat_bad_argument, 'size(f) is 0; it must be 2')
  end subroutine

  subroutine test_maxent()
    real(dp), parameter :: prices(3, 1) = reshape([1, 2, 3], [3, 1])
    type(maxent_solution) :: menu
    integer :: states(10000)
    call menu%solve(prices, [1.75_dp])
    call menu%save('menu.edraw')
    call menu%free()
    call menu%load('menu.edraw')
    call check_near('price', dot_product(menu%probabilities(), prices(:, 1)), 1.75_dp, 1e-10_dp)
    call menu%draw(rng, states)
    call check_near('mean state', sum(states)/1e4_dp, 1.75_dp, 0.045_dp)
    call menu%free()
    call menu%solve(prices, [1.0_dp], upper=[inf], prior=[1.0_dp, 0.0_dp, 1.0_dp])
    call check_near('entropy', menu%entropy() + sum(abs(menu%multipliers())), log(2.0_dp), 1e-9_dp)
    call menu%free()
    call menu%solve(prices, [4.0_dp], stat=stat, errmsg=message)
    call check_failure(stat_infeasible, '4')
  end subroutine

end module

program module_test
  use checks
  implicit none
  type(distribution) :: untrained
  real(dp) :: x
  if (command_argument_count() > 0) x = untrained%cdf(0.0_dp)
  call test_distribution()
  call test_engine()
  call test_data()
  call test_family()
  call test_family_by_rejection()
  call test_multivariate()
  call test_events()
  call test_batches_and_cuts()
  call test_tables()
  call test_joint_family()
  call test_maxent()
  call rng%free()
end program
