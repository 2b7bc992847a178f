module entrodraw_correlated_families
  use entrodraw_objects
  use entrodraw_engines
  use entrodraw_tables
  use entrodraw_families
  implicit none
  private

  !> Draws a pair (x, y) from tables that have `conditionals`.
  type, public, extends(standalone_model) :: correlated_family
  contains
    procedure, nopass :: c_free => entrodraw_correlated_family_free
    procedure, nopass :: c_save => entrodraw_correlated_family_save
    procedure, nopass :: c_load => entrodraw_correlated_family_load
    procedure, private :: from_one_law, from_regions, draw_one, draw_many
    generic :: from_tables => from_one_law, from_regions
    generic :: draw => draw_one, draw_many
    procedure :: marginal, report
  end type

contains

  !> `laws` is one of ENDF's laws between tables, as an integer, or an array of law_region.
  subroutine from_regions(self, tables, laws, name, settings, stat, errmsg)
    class(correlated_family), intent(out) :: self
    type(family_table), intent(in) :: tables(:)
    type(law_region), intent(in) :: laws(:)
    character(len=*), intent(in), optional :: name
    type(options), intent(in), optional :: settings
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    self%handle = create_from_tables(entrodraw_correlated_family_from_tables, tables, laws, name, &
                                     settings, stat, errmsg)
  end subroutine

  subroutine from_one_law(self, tables, laws, name, settings, stat, errmsg)
    class(correlated_family), intent(out) :: self
    type(family_table), intent(in) :: tables(:)
    integer, intent(in) :: laws
    character(len=*), intent(in), optional :: name
    type(options), intent(in), optional :: settings
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call from_regions(self, tables, [law_region(size(tables), laws)], name, settings, stat, errmsg)
  end subroutine

  subroutine draw_one(self, source, pair, p, stat, errmsg)
    class(correlated_family), intent(in) :: self
    type(engine), intent(inout) :: source
    real(dp), intent(out) :: pair(2)
    real(dp), intent(in) :: p
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    error%status = entrodraw_correlated_family_fill(self%handle, source%handle, [p], pair, &
                                                    1_c_size_t, error)
    call check_status(error, stat, errmsg)
  end subroutine

  !> Draws pairs(:, i) at the parameter p(i).
  subroutine draw_many(self, source, pairs, p, stat, errmsg)
    class(correlated_family), intent(in) :: self
    type(engine), intent(inout) :: source
    real(dp), intent(out) :: pairs(:, :)
    real(dp), intent(in) :: p(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_error) :: error
    if (is_mismatch('size(pairs, 1)', size(pairs, 1), 2, stat, errmsg)) return
    if (is_mismatch('size(p)', size(p), size(pairs, 2), stat, errmsg)) return
    error%status = entrodraw_correlated_family_fill(self%handle, source%handle, p, pairs, &
                                                    size(p, kind=c_size_t), error)
    call check_status(error, stat, errmsg)
  end subroutine

  !> The family of x alone, which the caller must free.
  type(family) function marginal(self)
    class(correlated_family), intent(in) :: self
    type(c_error) :: error
    marginal%handle = entrodraw_correlated_family_marginal(self%handle, error)
    call check_status(error)
  end function

  type(training_report) function report(self)
    class(correlated_family), intent(in) :: self
    report = get_report(entrodraw_correlated_family_report, self%handle)
  end function

end module
