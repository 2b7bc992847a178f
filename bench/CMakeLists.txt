find_package(benchmark CONFIG REQUIRED)
find_package(muparser CONFIG REQUIRED)  # It evaluates formulas for a rival.
# UNU.RAN and GSL are under the GPL, so only the benchmarks link them.
find_package(GSL REQUIRED)
find_library(UNURAN_LIBRARY unuran REQUIRED)

add_custom_target(benchmarks)
file(GLOB bench_files CONFIGURE_DEPENDS *_bench.cpp)
foreach(file IN LISTS bench_files)
  cmake_path(GET file STEM name)
  add_executable(${name} ${file})
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE
    entrodraw_testing benchmark::benchmark nlohmann_json::nlohmann_json ${UNURAN_LIBRARY})
  add_dependencies(benchmarks ${name})
endforeach()
target_link_libraries(distribution_bench PRIVATE muparser::muparser)
target_link_libraries(multivariate_bench PRIVATE GSL::gsl)
target_link_libraries(integrand_bench PRIVATE GSL::gsl)
add_dependencies(interface_bench entrodraw_cli)
target_compile_definitions(interface_bench PRIVATE ENTRODRAW_PROGRAM="$<TARGET_FILE:entrodraw_cli>")

# Intel MKL is an optional rival. To use PyPI's, run `pip install --prefix DIR mkl mkl-include` and
# set MKLROOT to DIR. That package has only versioned library names.
find_path(MKL_INCLUDE_DIR mkl_vsl.h HINTS ENV MKLROOT PATH_SUFFIXES include mkl)
find_library(MKL_LIBRARY NAMES mkl_rt libmkl_rt.so.3 libmkl_rt.so.2 HINTS ENV MKLROOT PATH_SUFFIXES lib)
if(MKL_INCLUDE_DIR AND MKL_LIBRARY)
  target_include_directories(distribution_bench SYSTEM PRIVATE ${MKL_INCLUDE_DIR})
  target_link_libraries(distribution_bench PRIVATE ${MKL_LIBRARY})
  target_compile_definitions(distribution_bench PRIVATE ENTRODRAW_HAS_MKL)
endif()
