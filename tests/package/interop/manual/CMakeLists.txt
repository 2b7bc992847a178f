# The manual's samples in C, Fortran, MPI and CUDA. Each template declares what they leave out.
include(${CMAKE_CURRENT_SOURCE_DIR}/../../../docs/samples.cmake)

function(add_samples name template)
  configure_file(${template}.in ${template} @ONLY)
  add_executable(${name} ${CMAKE_CURRENT_BINARY_DIR}/${template})
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_compile_options(${name} PRIVATE -w)  # Samples leave their results unused.
endfunction()

read_samples(docs/c-and-fortran.md c "{" "check_status(&error);\n}" samples)
add_samples(manual_c samples.c entrodraw::entrodraw)
add_test(NAME manual_c COMMAND manual_c)

if(CMAKE_Fortran_COMPILER)
  read_samples(docs/c-and-fortran.md fortran block "end block" samples)
  add_samples(manual_fortran samples.f90 entrodraw::fortran)
  add_test(NAME manual_fortran COMMAND manual_fortran)
endif()

if(MPI_CXX_FOUND)
  read_samples(docs/parallel.md cpp "{" "}" samples)
  add_samples(manual_mpi samples.cpp entrodraw::entrodraw MPI::MPI_CXX)
  add_mpi_test(manual_mpi 2)
endif()

# These are only compiled. A kernel must be outside any function.
if(CMAKE_CUDA_COMPILER)
  read_samples(docs/cuda.md cpp "" "" samples)
  string(REGEX MATCH "__global__[^}]*}" kernel "${samples}")
  string(REPLACE "${kernel}" "" samples "${samples}")
  add_samples(manual_cuda samples.cu entrodraw::entrodraw)
endif()
