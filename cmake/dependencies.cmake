# The dependencies and their minimum versions. One error lists all that are missing or too old.

find_package(PkgConfig QUIET)

# add_dependency_problem(NAME MINIMUM DEBIAN_PACKAGE FOUND_VERSION)
function(add_dependency_problem name minimum debian_package version)
  if(version AND version VERSION_LESS minimum)
    set(problem "${name} ${version} is too old: the minimum is ${minimum}")
  else()
    set(problem "${name} ${minimum} or later was not found (${debian_package} on Debian and Ubuntu)")
  endif()
  set_property(GLOBAL APPEND_STRING PROPERTY entrodraw_dependency_problems "  ${problem}\n")
endfunction()

# require_package(NAME MINIMUM DEBIAN_PACKAGE [PKG_CONFIG_MODULE])
# find_package gets no version, since Eigen and Catch2 then reject any other major version.
macro(require_package name minimum debian_package)
  find_package(${name} CONFIG QUIET)
  set(found_version "${${name}_VERSION}")
  if(NOT ${name}_FOUND AND PKG_CONFIG_FOUND AND ${ARGC} EQUAL 4)
    # Old releases have no CMake package.
    execute_process(COMMAND ${PKG_CONFIG_EXECUTABLE} --modversion ${ARGN}
                    OUTPUT_VARIABLE found_version OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
  if(NOT ${name}_FOUND OR (found_version AND found_version VERSION_LESS ${minimum}))
    add_dependency_problem(${name} ${minimum} ${debian_package} "${found_version}")
  endif()
endmacro()

set_property(GLOBAL PROPERTY entrodraw_dependency_problems "")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 11)
  add_dependency_problem(g++ 11 g++ ${CMAKE_CXX_COMPILER_VERSION})
endif()
find_package(Threads REQUIRED)
require_package(Boost 1.74 libboost-dev)
require_package(Eigen3 3.4 libeigen3-dev eigen3)
require_package(fmt 8.1 libfmt-dev fmt)
require_package(hwy 1.0.3 libhwy-dev libhwy)

find_package(ZLIB QUIET)
if(NOT ZLIB_FOUND OR ZLIB_VERSION_STRING VERSION_LESS 1.2.9)
  add_dependency_problem(zlib 1.2.9 zlib1g-dev "${ZLIB_VERSION_STRING}")
endif()
include(${CMAKE_CURRENT_LIST_DIR}/mpfr.cmake)
if(NOT TARGET entrodraw::mpfr OR entrodraw_mpfr_VERSION VERSION_LESS 4.1)
  add_dependency_problem(MPFR 4.1 "libmpfr-dev and pkg-config" "${entrodraw_mpfr_VERSION}")
endif()

if(ENTRODRAW_BUILD_CLI)
  require_package(CLI11 2.1 libcli11-dev CLI11)
endif()
if(ENTRODRAW_BUILD_CLI OR ENTRODRAW_BUILD_TESTS OR ENTRODRAW_BUILD_BENCHMARKS)
  require_package(nlohmann_json 3.10 nlohmann-json3-dev)
endif()
if(ENTRODRAW_BUILD_TESTS)
  require_package(Catch2 2.13 "libcatch2-dev or catch2")
endif()

get_property(problems GLOBAL PROPERTY entrodraw_dependency_problems)
if(problems)
  message(FATAL_ERROR "entrodraw cannot be built:\n${problems}"
    "Install them, or add their prefix to CMAKE_PREFIX_PATH. If the system's packages are too old, "
    "conda-forge has all of them, with a compiler, and needs no root. Run these commands (or the "
    "same with conda), then build in a new build directory:\n"
    "  micromamba env create -f ${PROJECT_SOURCE_DIR}/environment.yml\n"
    "  micromamba activate entrodraw\n")
endif()
