module entrodraw_multivariates
  use entrodraw_joint_arguments
  use entrodraw_engines
  implicit none
  private
  public :: compute_integral

  !> A density of several variables. Arrays of points have the shape (dimension, count).
  type, public, extends(model) :: multivariate
    type(joint_callback), pointer :: callbacks(:) => null()  !< Owned: the cut and the channels.
  contains
    procedure, nopass :: c_free => entrodraw_multivariate_free
    procedure, nopass :: c_save => entrodraw_multivariate_save
    procedure :: free => free_multivariate
    procedure, private :: train_formula, train_function
    generic :: train => train_formula, train_function
    procedure :: train_batch, load, dimension, draw, draw_events, draw_weighted, decode, encode
    procedure :: pdf, integral, integrate, report
  end type

  !> As entrodraw::integrate: the integral of f, which may be negative, over 1 to 64 variables.
  interface compute_integral
    module procedure integrate_formula, integrate_function
  end interface

contains

  impure elemental subroutine free_multivariate(self)
    class(multivariate), intent(inout) :: self
    call free_handle(self)
    if (associated(self%callbacks)) deallocate (self%callbacks)
  end subroutine

  subroutine train_formula(self, formula, variables, settings, stat, errmsg, cut, channels, &
                           warm_start)
    class(multivariate), intent(out) :: self
    character(len=*), intent(in) :: formula
    type(named_range), intent(in) :: variables(:)
    type(options), intent(in), optional :: settings
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    procedure(point_predicate), optional :: cut
    type(user_channel), intent(in), optional :: channels(:)
    type(multivariate), intent(in), optional :: warm_start
    type(joint_arguments), target :: c
    call convert_joint_arguments(c, self%callbacks, variables, settings, cut, channels)
    if (present(warm_start)) c%settings%warm_start = warm_start%handle
    self%handle = entrodraw_multivariate_from_formula(c_string(formula), c%ranges, c%range_count, &
                                                      c%settings, c%error)
    if (c%error%status /= 0) call self%free()
    call check_status(c%error, stat, errmsg)
  end subroutine

  !> Unweighted draws call f, so it must remain callable.
  subroutine train_function(self, f, variables, settings, stat, errmsg, cut, channels, &
                            warm_start)
    class(multivariate), intent(out) :: self
    procedure(point_density) :: f
    type(named_range), intent(in) :: variables(:)
    type(options), intent(in), optional :: settings
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    procedure(point_predicate), optional :: cut
    type(user_channel), intent(in), optional :: channels(:)
    type(multivariate), intent(in), optional :: warm_start
    type(joint_arguments), target :: c
    call convert_joint_arguments(c, self%callbacks, variables, settings, cut, channels)
    if (present(warm_start)) c%settings%warm_start = warm_start%handle
    allocate (self%c_data, source=callback(point=f, extent=size(variables)))
    self%handle = entrodraw_multivariate_from_function(c_funloc(call_point), c_loc(self%c_data), &
                                                       c%ranges, c%range_count, c%settings, c%error)
    if (c%error%status /= 0) call self%free()
    call check_status(c%error, stat, errmsg)
  end subroutine

  !> f sets the density at an array of points in each call, and must remain callable.
  subroutine train_batch(self, f, variables, settings, stat, errmsg, cut, channels, &
                         warm_start)
    class(multivariate), intent(out) :: self
    procedure(point_batch) :: f
    type(named_range), intent(in) :: variables(:)
    type(options), intent(in), optional :: settings
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    procedure(point_predicate), optional :: cut
    type(user_channel), intent(in), optional :: channels(:)
    type(multivariate), intent(in), optional :: warm_start
    type(joint_arguments), target :: c
    call convert_joint_arguments(c, self%callbacks, variables, settings, cut, channels)
    if (present(warm_start)) c%settings%warm_start = warm_start%handle
    allocate (self%c_data, source=callback(points=f, extent=size(variables)))
    self%handle = entrodraw_multivariate_from_batch(c_funloc(call_batch), c_loc(self%c_data), &
                                                    c%ranges, c%range_count, c%settings, c%error)
    if (c%error%status /= 0) call self%free()
    call check_status(c%error, stat, errmsg)
  end subroutine

  !> A file cannot store a function, so pass the `is_logarithm`, the `f` or `batch`, the `cut` and
  !> the `channels` that training used.
  subroutine load(self, path, f, is_logarithm, stat, errmsg, batch, cut, channels)
    class(multivariate), intent(out) :: self
    character(len=*), intent(in) :: path
    procedure(point_density), optional :: f
    logical, intent(in), optional :: is_logarithm
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    procedure(point_batch), optional :: batch
    procedure(point_predicate), optional :: cut
    type(user_channel), intent(in), optional :: channels(:)
    type(joint_arguments), target :: c
    type(named_range), allocatable :: variables(:)
    type(c_funptr) :: c_point, c_batch
    self%handle = entrodraw_multivariate_load(c_string(path), c_null_funptr, c_null_ptr, 0, c%error)
    if (any([present(f), present(batch), present(cut), present(channels)]) .and. &
        c%error%status == 0) then
      ! Loading calls f, whose callback needs the dimension, so the file is loaded twice.
      allocate (variables(self%dimension()), source=named_range('', 0, 1))
      call self%free()
      call convert_joint_arguments(c, self%callbacks, variables, cut=cut, channels=channels)
      if (present(is_logarithm)) c%settings%is_logarithm = merge(1, 0, is_logarithm)
      allocate (self%c_data, source=callback(extent=size(variables)))
      c_point = c_null_funptr
      c_batch = c_null_funptr
      if (present(batch)) then
        self%c_data%points => batch
        c_batch = c_funloc(call_batch)
      else if (present(f)) then
        self%c_data%point => f
        c_point = c_funloc(call_point)
      end if
      self%handle = entrodraw_multivariate_load_with_options(c_string(path), c_point, c_batch, &
        c_loc(self%c_data), c%settings, c%error)
      if (c%error%status /= 0) call self%free()
    end if
    call check_status(c%error, stat, errmsg)
  end subroutine

  integer function dimension(self)
    class(multivariate), intent(in) :: self
    dimension = int(entrodraw_multivariate_dimension(self%handle))
  end function

  subroutine draw(self, source, points, counts, stat, errmsg)
    class(multivariate), intent(in) :: self
    type(engine), intent(inout) :: source
    real(dp), intent(out) :: points(:, :)
    type(tally), intent(inout), optional :: counts
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(tally) :: total
    type(c_error) :: error
    if (is_mismatch('size(points, 1)', size(points, 1), self%dimension(), stat, errmsg, &
                    self%handle)) return
    if (present(counts)) total = counts
    error%status = entrodraw_multivariate_fill(self%handle, source%handle, points, &
                                               size(points, 2, c_size_t), total, error)
    if (present(counts)) counts = total
    call check_status(error, stat, errmsg)
  end subroutine

  !> Each weight is max(1, w) times the sign of f.
  subroutine draw_events(self, source, points, weights, counts, stat, errmsg)
    class(multivariate), intent(in) :: self
    type(engine), intent(inout) :: source
    real(dp), intent(out) :: points(:, :), weights(:)
    type(tally), intent(inout), optional :: counts
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(tally) :: total
    type(c_error) :: error
    if (is_mismatch('size(points, 1)', size(points, 1), self%dimension(), stat, errmsg, &
                    self%handle)) return
    if (is_mismatch('size(weights)', size(weights), size(points, 2), stat, errmsg)) return
    if (present(counts)) total = counts
    error%status = entrodraw_multivariate_fill_events(self%handle, source%handle, points, weights, &
                                                      size(points, 2, c_size_t), total, error)
    if (present(counts)) counts = total
    call check_status(error, stat, errmsg)
  end subroutine

  !> Points from the map, without rejection. Point i has the weight f / densities(i).
  subroutine draw_weighted(self, source, points, densities, stat, errmsg)
    class(multivariate), intent(in) :: self
    type(engine), intent(inout) :: source
    real(dp), intent(out) :: points(:, :), densities(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    if (is_mismatch('size(points, 1)', size(points, 1), self%dimension(), stat, errmsg, &
                    self%handle)) return
    if (is_mismatch('size(densities)', size(densities), size(points, 2), stat, errmsg)) return
    error%status = entrodraw_multivariate_fill_weighted(self%handle, source%handle, points, &
                                                        densities, size(points, 2, c_size_t), error)
    call check_status(error, stat, errmsg)
  end subroutine

  !> Sets x from u, and returns the density of the map.
  real(dp) function decode(self, u, x)
    class(multivariate), intent(in) :: self
    real(dp), intent(in) :: u(:)
    real(dp), intent(out) :: x(:)
    type(c_error) :: error
    if (is_mismatch('size(u)', size(u), self%dimension(), handle=self%handle)) error stop
    if (is_mismatch('size(x)', size(x), self%dimension(), handle=self%handle)) error stop
    decode = entrodraw_multivariate_decode(self%handle, u, x, error)
    call check_status(error)
  end function

  !> Sets u from x, and returns the density of the map.
  real(dp) function encode(self, x, u)
    class(multivariate), intent(in) :: self
    real(dp), intent(in) :: x(:)
    real(dp), intent(out) :: u(:)
    type(c_error) :: error
    if (is_mismatch('size(u)', size(u), self%dimension(), handle=self%handle)) error stop
    if (is_mismatch('size(x)', size(x), self%dimension(), handle=self%handle)) error stop
    encode = entrodraw_multivariate_encode(self%handle, x, u, error)
    call check_status(error)
  end function

  real(dp) function pdf(self, x)
    class(multivariate), intent(in) :: self
    real(dp), intent(in) :: x(:)
    type(c_error) :: error
    if (is_mismatch('size(x)', size(x), self%dimension(), handle=self%handle)) error stop
    pdf = entrodraw_multivariate_pdf(self%handle, x, error)
    call check_status(error)
  end function

  type(integral_result) function integral(self)
    class(multivariate), intent(in) :: self
    type(c_error) :: error
    error%status = entrodraw_multivariate_integral(self%handle, integral, error)
    call check_status(error)
  end function

  !> New estimates of the integrals of f times the values that `observables(x, values)` sets.
  !> Without it, `totals` has one element: the integral of f.
  subroutine integrate(self, source, evaluations, totals, observables, stat, errmsg)
    class(multivariate), intent(in) :: self
    type(engine), intent(inout) :: source
    integer, intent(in) :: evaluations
    type(integral_result), intent(out) :: totals(:)
    procedure(vector_function), optional :: observables
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(joint_callback), target :: data
    type(c_funptr) :: c_observables
    type(c_error) :: error
    data = joint_callback(extent=self%dimension(), output_extent=size(totals))
    c_observables = c_null_funptr
    if (present(observables)) then
      data%vector => observables
      c_observables = c_funloc(call_vector)
    end if
    error%status = entrodraw_multivariate_integrate(self%handle, source%handle, &
      int(max(evaluations, 0), c_size_t), c_observables, c_loc(data), totals, &
      size(totals, kind=c_size_t), error)
    call check_status(error, stat, errmsg)
  end subroutine

  type(training_report) function report(self)
    class(multivariate), intent(in) :: self
    report = get_report(entrodraw_multivariate_report, self%handle)
  end function

  subroutine integrate_formula(formula, variables, total, settings, stat, errmsg, cut, channels)
    character(len=*), intent(in) :: formula
    type(named_range), intent(in) :: variables(:)
    type(integral_result), intent(out) :: total
    type(options), intent(in), optional :: settings
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    procedure(point_predicate), optional :: cut
    type(user_channel), intent(in), optional :: channels(:)
    type(joint_arguments), target :: c
    type(joint_callback), pointer :: callbacks(:)
    call convert_joint_arguments(c, callbacks, variables, settings, cut, channels)
    c%error%status = entrodraw_integrate_formula(c_string(formula), c%ranges, c%range_count, &
                                                 c%settings, total, c%error)
    deallocate (callbacks)
    call check_status(c%error, stat, errmsg)
  end subroutine

  subroutine integrate_function(f, variables, total, settings, stat, errmsg, cut, channels)
    procedure(point_density) :: f
    type(named_range), intent(in) :: variables(:)
    type(integral_result), intent(out) :: total
    type(options), intent(in), optional :: settings
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    procedure(point_predicate), optional :: cut
    type(user_channel), intent(in), optional :: channels(:)
    type(joint_arguments), target :: c
    type(joint_callback), pointer :: callbacks(:)
    type(callback), target :: data
    call convert_joint_arguments(c, callbacks, variables, settings, cut, channels)
    data = callback(point=f, extent=size(variables))
    c%error%status = entrodraw_integrate_function(c_funloc(call_point), c_loc(data), c%ranges, &
                                                  c%range_count, c%settings, total, c%error)
    deallocate (callbacks)
    call check_status(c%error, stat, errmsg)
  end subroutine

end module
