set(linked_libraries
  fmt::fmt hwy::hwy entrodraw::mpfr Threads::Threads ZLIB::ZLIB)

# What the sources, and the tests of their internals, are compiled with.
add_library(entrodraw_internal INTERFACE)
target_include_directories(entrodraw_internal INTERFACE
  ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_features(entrodraw_internal INTERFACE cxx_std_20)
# Draws are the same on every instruction set only if no product is fused with a sum. Training
# needs infinities and NaN, whatever flags an enclosing project sets.
target_compile_options(entrodraw_internal INTERFACE
  -ffp-contract=off -fno-fast-math -fno-math-errno)
# Boost 1.74 uses std::unary_function, which libc++ hides.
target_compile_definitions(entrodraw_internal INTERFACE
  _LIBCPP_ENABLE_CXX17_REMOVED_UNARY_BINARY_FUNCTION)
target_link_libraries(entrodraw_internal INTERFACE Boost::headers Eigen3::Eigen ${linked_libraries})

include(${PROJECT_SOURCE_DIR}/cmake/unity.cmake)

# add_library_objects(TARGET SOURCE...) appends the objects of SOURCE... to the list `objects`.
function(add_library_objects target)
  add_library(${target} OBJECT ${ARGN})
  target_link_libraries(${target} PRIVATE entrodraw_internal)
  # Unoptimized, GCC rejects intrinsics that follow a precompiled header and a target pragma.
  if(CMAKE_CXX_COMPILER_ID MATCHES "Clang" OR CMAKE_BUILD_TYPE STREQUAL "Release")
    target_precompile_headers(${target} PRIVATE <algorithm> <chrono> <cmath> <deque> <functional>
      <map> <memory> <mutex> <numeric> <optional> <ranges> <span> <thread> <variant> <Eigen/Core>
      <fmt/format.h>)
  endif()
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  group_sources_by_directory(${target})
  set(objects ${objects} $<TARGET_OBJECTS:${target}> PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(cli|bindings/python)/[^/]*$")
set(objects "")
if(ENTRODRAW_PROGRAM_ONLY)
  split_cold_sources()
endif()
add_library_objects(entrodraw_objects ${sources})
if(ENTRODRAW_PROGRAM_ONLY)
  # These need their own precompiled header, whose optimization level overrides GCC's command line.
  # They are linked last, so that the linker keeps the faster copy of an inline function.
  add_library_objects(entrodraw_cold_objects ${cold_sources})
  target_compile_options(entrodraw_cold_objects PRIVATE ${cold_options})
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND CMAKE_BUILD_TYPE STREQUAL "Release")
    target_precompile_headers(entrodraw_objects PRIVATE <immintrin.h>)
  endif()
endif()

# Exported source carries the library's own decoders.
include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
file(GLOB decoders CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/entrodraw/detail/*.h codegen/fortran/*)
embed_text("codegen/c_source.cpp;codegen/fortran_source.cpp;codegen/source_text.cpp"
  ${decoders} ${PROJECT_SOURCE_DIR}/LICENSE)

add_library(entrodraw ${objects})
add_library(entrodraw::entrodraw ALIAS entrodraw)
target_include_directories(entrodraw PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(entrodraw PUBLIC cxx_std_17)
target_link_libraries(entrodraw PRIVATE ${linked_libraries})
# Before 1.0, a minor release may change the binary interface.
set_target_properties(entrodraw PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(BUILD_SHARED_LIBS)
  add_library(entrodraw_static STATIC EXCLUDE_FROM_ALL ${objects})
  target_link_libraries(entrodraw_static PRIVATE ${linked_libraries})
  target_link_options(entrodraw PRIVATE
    $<$<PLATFORM_ID:Linux>:LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map>)
else()
  add_library(entrodraw_static ALIAS entrodraw)
endif()

if(ENTRODRAW_BUILD_CLI)
  add_subdirectory(cli)
endif()
if(ENTRODRAW_BUILD_PYTHON)
  add_subdirectory(bindings/python)
endif()
