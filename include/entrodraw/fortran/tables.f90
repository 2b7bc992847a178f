! The tables of a family, and their conversion to C.
module entrodraw_tables
  use entrodraw_base
  implicit none
  private
  public :: law_region, create_from_tables

  !> A continuum, which is the points (x, f) or a Legendre series, discrete lines, or both.
  type, public :: tabulated_density
    real(dp), allocatable :: x(:), f(:)
    integer :: law = 0  !< ENDF's, from 1 to 5. Applies if there are no regions.
    type(law_region), allocatable :: regions(:)
    real(dp), allocatable :: line_x(:), line_weights(:)
    real(dp), allocatable :: legendre(:)  !< The coefficients from a_1.
    real(dp) :: a0 = 1
  end type

  !> The density at one value of the parameter. Its rows are its lines and then its points.
  type, public, extends(tabulated_density) :: family_table
    real(dp) :: parameter
    real(dp), allocatable :: columns(:, :)  !< Of shape (rows, columns).
    type(tabulated_density), allocatable :: conditionals(:)  !< For a correlated family.
  end type

  !> As entrodraw::table_draw, but indices count from 1.
  type, public :: table_draw
    real(dp) :: x
    integer :: table
    logical :: is_line
    integer :: interval
    real(dp) :: position
    integer :: row
  end type

  type :: c_density_list
    type(c_tabulated_density), allocatable :: items(:)
  end type

contains

  integer function get_size(values)
    real(dp), allocatable, intent(in) :: values(:)
    get_size = 0
    if (allocated(values)) get_size = size(values)
  end function

  !> Returns false, and reports an error, if two arrays of `source` differ in size.
  logical function convert_density(source, c, stat, errmsg) result(is_valid)
    type(tabulated_density), target, intent(in) :: source
    type(c_tabulated_density), intent(out) :: c
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    real(dp), target, save :: isotropic(1) = 0
    is_valid = .false.
    if (is_mismatch('size(f)', get_size(source%f), get_size(source%x), stat, errmsg)) return
    if (is_mismatch('size(line_weights)', get_size(source%line_weights), get_size(source%line_x), &
                    stat, errmsg)) return
    is_valid = .true.
    c = c_tabulated_density(count=get_size(source%x), law=source%law, a0=source%a0, &
      line_count=get_size(source%line_x), legendre_order=get_size(source%legendre))
    if (c%count > 0) c%x = c_loc(source%x)
    if (c%count > 0) c%f = c_loc(source%f)
    if (c%line_count > 0) c%line_x = c_loc(source%line_x)
    if (c%line_count > 0) c%line_weights = c_loc(source%line_weights)
    if (allocated(source%regions)) c%region_count = size(source%regions)
    if (c%region_count > 0) c%regions = c_loc(source%regions)
    if (allocated(source%legendre)) c%legendre = c_loc(isotropic)
    if (c%legendre_order > 0) c%legendre = c_loc(source%legendre)
  end function

  logical function convert_table(source, c, conditionals, stat, errmsg) result(is_valid)
    type(family_table), target, intent(in) :: source
    type(c_family_table), intent(out) :: c
    type(c_density_list), target, intent(out) :: conditionals
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    integer :: i
    c%parameter = source%parameter
    is_valid = convert_density(source%tabulated_density, c%density, stat, errmsg)
    if (allocated(source%columns)) then
      c%row_count = size(source%columns, 1)
      c%column_count = size(source%columns, 2)
      if (size(source%columns) > 0) c%columns = c_loc(source%columns)
    end if
    if (.not. (is_valid .and. allocated(source%conditionals))) return
    if (c%column_count > 0) is_valid = .not. is_mismatch('size(conditionals)', &
      size(source%conditionals), int(c%row_count), stat, errmsg)
    c%row_count = size(source%conditionals)
    allocate (conditionals%items(c%row_count))
    do i = 1, size(source%conditionals)
      if (is_valid) &
        is_valid = convert_density(source%conditionals(i), conditionals%items(i), stat, errmsg)
    end do
    if (c%row_count > 0) c%conditionals = c_loc(conditionals%items)
  end function

  !> The handle that `c_function` creates, which is null on failure.
  type(c_ptr) function create_from_tables(c_function, tables, laws, name, settings, stat, errmsg) &
    result(handle)
    procedure(entrodraw_family_from_tables) :: c_function
    type(family_table), target, intent(in) :: tables(:)
    type(law_region), intent(in) :: laws(:)
    character(len=*), intent(in), optional :: name
    type(options), intent(in), optional :: settings
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_arguments), target :: c
    type(c_tabulated_definition) :: definition
    type(c_family_table), allocatable, target :: c_tables(:)
    type(c_density_list), allocatable, target :: conditionals(:)
    type(law_region), target :: regions(size(laws))
    character(kind=c_char, len=:), allocatable, target :: c_name
    integer :: i
    handle = c_null_ptr
    allocate (c_tables(size(tables)), conditionals(size(tables)))
    do i = 1, size(tables)
      if (.not. convert_table(tables(i), c_tables(i), conditionals(i), stat, errmsg)) return
    end do
    regions = laws
    definition = c_tabulated_definition(table_count=size(tables), region_count=size(laws))
    if (size(tables) > 0) definition%tables = c_loc(c_tables)
    if (size(laws) > 0) definition%regions = c_loc(regions)
    if (present(name)) then
      c_name = c_string(name)
      definition%name = c_loc(c_name)
    end if
    if (present(settings)) definition%sampling = settings%sampling
    call convert_arguments(c, settings)
    handle = c_function(definition, c%settings, c%error)
    call check_status(c%error, stat, errmsg)
  end function

end module
