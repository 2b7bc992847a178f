add_library(test_support INTERFACE)
target_include_directories(test_support INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support INTERFACE
  CATCH_MAJOR_VERSION=${Catch2_VERSION_MAJOR})
target_link_libraries(test_support INTERFACE
  entrodraw_testing Catch2::Catch2WithMain nlohmann_json::nlohmann_json)

# Catch2's macros take longer to optimize than the tests take to run.
target_compile_options(test_support INTERFACE $<$<CONFIG:Release>:-O1>)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(test_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(test_headers PRIVATE test_support)
target_precompile_headers(test_headers PRIVATE
  <filesystem> <fstream> <random> <fmt/format.h> support/catch.hpp)

# Each directory that holds *_test.cpp files is one program and one CTest entry.
file(GLOB_RECURSE test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
foreach(file IN LISTS test_files)
  file(STRINGS ${file} runs_program REGEX "support/program.hpp")
  if(runs_program AND NOT TARGET entrodraw_cli)
    continue()
  endif()
  string(REGEX MATCH "^[^/]+" feature ${file})
  if(NOT TARGET ${feature}_test)
    add_executable(${feature}_test)
    target_link_libraries(${feature}_test PRIVATE test_support)
    target_precompile_headers(${feature}_test REUSE_FROM test_headers)
    set_target_properties(${feature}_test PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
    add_test(NAME ${feature} COMMAND ${feature}_test)
    set_tests_properties(${feature} PROPERTIES LABELS unit)
  endif()
  target_sources(${feature}_test PRIVATE ${file})
  if(runs_program)
    add_dependencies(${feature}_test entrodraw_cli)
    target_compile_definitions(${feature}_test PRIVATE
      ENTRODRAW_PROGRAM="$<TARGET_FILE:entrodraw_cli>")
  endif()
endforeach()

# scripts/test writes this file, if there is a data directory.
target_compile_definitions(family_test PRIVATE
  ENTRODRAW_ENDF_TABLES="${PROJECT_BINARY_DIR}/endf_tables.json")

if(TARGET entrodraw_python AND TARGET entrodraw_cli)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  add_test(NAME python COMMAND Python::Interpreter -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/python)
  set_tests_properties(python PROPERTIES
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;ENTRODRAW_PROGRAM=${PROJECT_BINARY_DIR}/entrodraw")
endif()

add_subdirectory(docs)
if(ENTRODRAW_INSTALL AND ENTRODRAW_BUILD_CLI AND NOT ENTRODRAW_SANITIZE)
  add_subdirectory(package)
endif()
if(ENTRODRAW_SANITIZE MATCHES "address" AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_subdirectory(fuzz)
endif()
