# CTest gives each target a short, seeded run. A long one is in docs/building.md.
add_custom_target(fuzzers)
file(GLOB fuzz_files CONFIGURE_DEPENDS *_fuzz.cpp)
foreach(file IN LISTS fuzz_files)
  cmake_path(GET file STEM name)
  add_executable(${name} ${file})
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(${name} PRIVATE entrodraw_testing)
  target_compile_options(${name} PRIVATE -fsanitize=fuzzer)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
  add_test(NAME ${name} COMMAND ${name}
           -runs=3000 -seed=1 -verbosity=0 -dict=${CMAKE_CURRENT_SOURCE_DIR}/words.dict)
endforeach()
