# Finds entrodraw, and the tools that only some programs need. It names those that are missing.
include_guard(GLOBAL)

include(CheckLanguage)
foreach(language Fortran CUDA)
  check_language(${language})
  if(CMAKE_${language}_COMPILER)
    enable_language(${language})
  endif()
endforeach()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
find_package(GSL)
find_library(CLHEP_LIBRARY NAMES CLHEP-Random CLHEP)

foreach(tool CMAKE_Fortran_COMPILER CMAKE_CUDA_COMPILER MPI_CXX_FOUND GSL_FOUND CLHEP_LIBRARY)
  if(NOT ${tool})
    message(NOTICE "SKIPPED: the programs that need ${tool}")
  endif()
endforeach()

find_package(entrodraw 0.1 REQUIRED)  # After Fortran is enabled, so that it adds entrodraw::fortran.
find_program(ENTRODRAW_PROGRAM entrodraw REQUIRED)

# add_export(FILE ARGUMENT...) runs `entrodraw export` during the build.
function(add_export file)
  cmake_path(GET file STEM name)
  add_custom_command(OUTPUT ${file} VERBATIM
    COMMAND ${ENTRODRAW_PROGRAM} export ${ARGN} --name ${name} -o ${file})
endfunction()
set(CMAKE_INCLUDE_CURRENT_DIR ON)

function(add_mpi_test target ranks)
  add_test(NAME ${target}_on_${ranks}
    COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:${target}>)
  # For Open MPI: allow a container's root and more ranks than cores, and keep off the network.
  set_property(TEST ${target}_on_${ranks} PROPERTY ENVIRONMENT
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_mpi_yield_when_idle=1
    OMPI_MCA_hwloc_base_binding_policy=none
    OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_plm=isolated)
endfunction()
