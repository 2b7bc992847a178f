# Builds the examples against an installation, and holds every language to the known answers.
cmake_minimum_required(VERSION 3.21)
project(interop_checks LANGUAGES C CXX)

set(examples ${CMAKE_CURRENT_SOURCE_DIR}/../../../examples/interop)
set(known ${CMAKE_CURRENT_SOURCE_DIR}/../../data/known_answers)
include(${examples}/tools.cmake)
enable_testing()

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C,CXX,Fortran>:-Wall;-Wextra;-pedantic;-Werror>"
  "$<$<COMPILE_LANGUAGE:C>:-Wconversion;-Wshadow;-Wdouble-promotion>"
  "$<$<COMPILE_LANGUAGE:Fortran>:-std=f2008>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")
add_subdirectory(${examples} examples)

# The answers must not change when the compiler is free to fuse products with sums.
set(fusing -O3 -march=native -ffp-contract=fast)
file(GLOB models RELATIVE ${known} ${known}/*.edraw)
foreach(model IN LISTS models)
  cmake_path(GET model STEM name)
  add_export(${name}.h --model ${known}/${model})
  add_export(${name}.f90 --model ${known}/${model})
  list(APPEND headers ${name}.h)
  list(APPEND modules ${name}.f90)
endforeach()

function(add_known_answers name sources)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_compile_options(${name} PRIVATE "$<$<NOT:$<COMPILE_LANGUAGE:CUDA>>:${fusing}>")
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${known})
endfunction()

add_known_answers(known_c "known.c;${headers}")

# Families that draw by rejection. `incline` also has a table. `power` has a narrow peak.
set(incline "1+k*x+c*x^2" --domain 0:1 --param k=0:0.5 --param c=0:0.5)
set(power "(n+1)*x^n+exp(-((x-a/2)*1e5)^2)" --domain "0:max(a,b)"
  --param n=0:2:int --param a=1:1.5 --param b=1:2)
foreach(name incline power)
  add_custom_command(OUTPUT ${name}.edraw VERBATIM
    COMMAND ${ENTRODRAW_PROGRAM} train ${${name}} -o ${name}.edraw)
  foreach(file ${name}.h ${name}.f90)
    add_export(${file} --model ${name}.edraw)
    add_custom_command(OUTPUT ${file} APPEND DEPENDS ${name}.edraw)
  endforeach()
endforeach()
add_custom_target(rejection_exports DEPENDS incline.h power.h power.f90)

function(add_rejection_test name sources)
  add_example(${name} "${sources}" ${ARGN})
  add_dependencies(${name} rejection_exports)
endfunction()

add_rejection_test(rejection_c "rejection.c;rejection.cpp" entrodraw::entrodraw)
# An export must also compile as C++, beside the library's own kernel.
target_compile_options(rejection_c PRIVATE ${fusing}
  $<$<COMPILE_LANGUAGE:CXX>:-include${CMAKE_CURRENT_BINARY_DIR}/power.h>)
add_example(discrete_c discrete.c entrodraw::entrodraw m)
if(CMAKE_CUDA_COMPILER)
  add_example(discrete_cuda discrete.cu entrodraw::entrodraw)
  add_rejection_test(rejection_cuda rejection.cu entrodraw::entrodraw)
  add_known_answers(known_cuda "known.cu;${headers}" entrodraw::entrodraw)
  add_known_answers(generate generate.cu entrodraw::entrodraw)
  get_target_property(includes entrodraw::entrodraw INTERFACE_INCLUDE_DIRECTORIES)
  list(GET includes 0 include_directory)
  add_test(NAME registers COMMAND ${CMAKE_COMMAND} -DNVCC=${CMAKE_CUDA_COMPILER}
    -DINCLUDE=${include_directory} -P ${CMAKE_CURRENT_SOURCE_DIR}/check_registers.cmake)
  add_example(sobol sobol.cu entrodraw::entrodraw)
  set_tests_properties(sobol PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED)
  find_package(CUDAToolkit REQUIRED)
  add_executable(device_benchmark ../../../bench/interop/device.cu)
  target_link_libraries(device_benchmark PRIVATE entrodraw::entrodraw CUDA::curand)
endif()
if(CMAKE_Fortran_COMPILER)
  add_rejection_test(rejection_fortran "rejection.f90;power.f90" entrodraw::fortran)
  add_known_answers(known_fortran "known.f90;${modules}" entrodraw::fortran)
  target_compile_options(entrodraw_fortran PRIVATE -std=f2008 -Wall -Wextra -Werror -fcheck=all)
  add_example(fortran_module module.f90 entrodraw::fortran)
  add_example(discrete_fortran discrete.f90 entrodraw::fortran)
  add_test(NAME fortran_stops COMMAND fortran_module unchecked)
  set_tests_properties(fortran_stops PROPERTIES
    PASS_REGULAR_EXPRESSION "entrodraw: the distribution is null.*ERROR STOP")
endif()
if(MPI_CXX_FOUND)
  add_executable(ranks ranks.cpp)
  target_link_libraries(ranks PRIVATE entrodraw::entrodraw MPI::MPI_CXX)
  foreach(count 1 2 4)
    add_mpi_test(ranks ${count})
  endforeach()
endif()
add_subdirectory(manual)
