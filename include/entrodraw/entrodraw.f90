! The Fortran 2008 interface. Compile this one file with your program, and `use entrodraw`.
!
! A subroutine that can fail takes the optional arguments stat and errmsg. Without stat, and in a
! function, a failure prints its message and stops the program. Objects have pointer semantics:
! assignment makes an alias, and `free` invalidates every alias.

include 'fortran/c_api.f90'
include 'fortran/base.f90'
include 'fortran/object.f90'
include 'fortran/engine.f90'
include 'fortran/distribution.f90'
include 'fortran/definition.f90'
include 'fortran/tables.f90'
include 'fortran/family.f90'
include 'fortran/correlated_family.f90'
include 'fortran/joint_family.f90'
include 'fortran/discrete.f90'
include 'fortran/joint_arguments.f90'
include 'fortran/multivariate.f90'
include 'fortran/maxent.f90'

module entrodraw
  use entrodraw_base, only: inf, options, constant, named_range, integral_result, training_report, &
                            tally, stat_refused, stat_bad_argument, stat_infeasible, &
                            stat_no_memory, sampling_report, sampling_automatic, &
                            sampling_inversion, sampling_rejection
  use entrodraw_engines, only: engine
  use entrodraw_distributions, only: distribution
  use entrodraw_tables, only: law_region, tabulated_density, family_table, table_draw
  use entrodraw_families, only: family
  use entrodraw_correlated_families, only: correlated_family
  use entrodraw_joint_families, only: joint_family
  use entrodraw_discretes, only: discrete
  use entrodraw_discrete_families, only: discrete_family
  use entrodraw_joint_arguments, only: user_channel, unweighting_full, unweighting_partial
  use entrodraw_multivariates, only: multivariate, compute_integral
  use entrodraw_maxents, only: maxent_solution
end module
