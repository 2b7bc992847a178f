# A project of its own, over an installed entrodraw. The script `run` builds it.
cmake_minimum_required(VERSION 3.21)
project(interop_bench LANGUAGES C CXX Fortran)

include(../../examples/interop/tools.cmake)
find_package(benchmark CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)

set(planck "x^3/(exp(x)-1)" --domain 0:inf)
add_export(planck.h ${planck})
add_export(planck.f90 ${planck})
set(compton "(1/(1+k*(1-x))+k*(1-x)+x^2)/(1+k*(1-x))^2" --domain -1:1 --param k=1e-3:1e3)
add_export(compton.h ${compton})
add_export(compton.f90 ${compton})

add_executable(languages languages.cpp loops.c loops.f90 planck.h planck.f90 compton.h compton.f90)
target_compile_features(languages PRIVATE cxx_std_20)
target_include_directories(languages PRIVATE ..)
target_link_libraries(languages PRIVATE entrodraw::fortran benchmark::benchmark fmt::fmt)

if(CMAKE_CUDA_COMPILER)
  add_executable(device device.cu)
  find_package(CUDAToolkit REQUIRED)
  target_link_libraries(device PRIVATE entrodraw::entrodraw CUDA::curand)
endif()
