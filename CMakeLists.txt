cmake_minimum_required(VERSION 3.21)
project(entrodraw VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Fast, checked random draws from any density")

option(ENTRODRAW_BUILD_CLI "Build the entrodraw program" ${PROJECT_IS_TOP_LEVEL})
option(ENTRODRAW_BUILD_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(ENTRODRAW_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(ENTRODRAW_BUILD_PYTHON "Build the Python package, which needs nanobind" OFF)
option(ENTRODRAW_INSTALL "Add the rules that install entrodraw" ${PROJECT_IS_TOP_LEVEL})
option(ENTRODRAW_PROGRAM_ONLY "Build only the program, in less time" OFF)
if(ENTRODRAW_PROGRAM_ONLY)
  foreach(option IN ITEMS BUILD_TESTS BUILD_BENCHMARKS BUILD_PYTHON INSTALL)
    set(ENTRODRAW_${option} OFF)  # The library is incomplete.
  endforeach()
  include(cmake/program_only.cmake)
endif()
if(DEFINED BUILD_TESTING AND NOT BUILD_TESTING)
  set(ENTRODRAW_BUILD_TESTS OFF)
endif()

# Compiling each directory as one file takes a third of the time. An enclosing project is unaffected.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()

include(GNUInstallDirs)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/developer.cmake)
endif()

set(ENTRODRAW_LICENSE_DIR /usr/share/common-licenses CACHE PATH
    "Directory with the licence texts that THIRD_PARTY_NOTICES.md refers to")
set(license_texts Apache-2.0 GPL-3 LGPL-3 MPL-2.0)
list(TRANSFORM license_texts PREPEND ${ENTRODRAW_LICENSE_DIR}/)

include(cmake/dependencies.cmake)
add_subdirectory(src)
include(cmake/fortran.cmake)
entrodraw_add_fortran(${PROJECT_SOURCE_DIR}/include)
if(ENTRODRAW_INSTALL)
  include(cmake/install.cmake)
endif()

if(ENTRODRAW_BUILD_TESTS OR ENTRODRAW_BUILD_BENCHMARKS)
  set(ENTRODRAW_DATA_DIR "" CACHE PATH "Directory of optional data sets for tests and benchmarks")
  # The library with its internals, which a shared build hides, and the directories of inputs.
  add_library(entrodraw_testing OBJECT tests/support/max_target.cpp)
  target_link_libraries(entrodraw_testing PUBLIC entrodraw_static entrodraw_internal
    INTERFACE $<TARGET_OBJECTS:entrodraw_testing>)
  target_compile_definitions(entrodraw_testing INTERFACE
    ENTRODRAW_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data"
    ENTRODRAW_DATA_DIR="${ENTRODRAW_DATA_DIR}")
endif()
if(ENTRODRAW_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
if(ENTRODRAW_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
