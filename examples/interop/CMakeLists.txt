# A project of its own, over an installed entrodraw. It builds what this machine has the tools for.
cmake_minimum_required(VERSION 3.21)
project(entrodraw_interop LANGUAGES C CXX)
include(optional.cmake)
enable_testing()

find_package(entrodraw 0.1 REQUIRED)  # After Fortran is enabled, so that it adds entrodraw::fortran.
find_program(ENTRODRAW_PROGRAM entrodraw REQUIRED)

function(add_example name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

# add_export(FILE ARGUMENT...) runs `entrodraw export` during the build.
function(add_export file)
  cmake_path(GET file STEM name)
  add_custom_command(OUTPUT ${file} VERBATIM
    COMMAND ${ENTRODRAW_PROGRAM} export ${ARGN} --name ${name} -o ${file})
endfunction()
set(CMAKE_INCLUDE_CURRENT_DIR ON)
set(planck "x^3/(exp(x)-1)" --domain 0:inf)

add_example(from_c from_c.c entrodraw::entrodraw m)
add_export(planck.h ${planck})
add_example(exported_c "exported.c;planck.h")

if(CMAKE_Fortran_COMPILER)
  add_example(from_fortran from_fortran.f90 entrodraw::fortran)
  add_export(planck.f90 ${planck})
  add_example(exported_fortran "exported.f90;planck.f90")
endif()
if(CLHEP_LIBRARY)
  add_example(clhep_engine clhep_engine.cpp entrodraw::entrodraw ${CLHEP_LIBRARY})
endif()
if(GSL_FOUND)
  add_example(gsl_engine gsl_engine.cpp entrodraw::entrodraw GSL::gsl)
endif()
if(MPI_CXX_FOUND)
  add_executable(cluster cluster.cpp)
  target_link_libraries(cluster PRIVATE entrodraw::entrodraw MPI::MPI_CXX)
  add_mpi_test(cluster 2)
endif()
if(CMAKE_CUDA_COMPILER)
  add_example(gpu gpu.cu entrodraw::entrodraw)
endif()
