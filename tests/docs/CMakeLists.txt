# Compiles and runs the C++ samples of the manual. The samples of one page run in order, each in a
# scope inside the last, after the declarations in context.hpp.
# The others are in tests/package/interop/manual, tests/python/test_manual.py and scripts/frameworks.
include(samples.cmake)
set(pages README.md docs/distribution.md docs/engines.md docs/estimate.md docs/families.md
          docs/discrete.md docs/files.md docs/maxent.md docs/multivariate.md docs/networks.md
          docs/tables.md docs/formulas.md)
set(program "#include \"context.hpp\"\nint main() {  // NOLINT(*-exception-escape)\n")
foreach(page IN LISTS pages)
  read_samples(${page} cpp "{  // ${page}" "" samples)
  string(REPEAT "}" ${sample_count} closing)
  string(APPEND program "${samples}${closing}\n")
endforeach()
file(CONFIGURE OUTPUT samples.cpp CONTENT "@program@}\n" @ONLY)
file(CONFIGURE OUTPUT spectrum.csv CONTENT "energy,width,flux\n1,0.1,5\n2,0.1,3\n")

add_executable(doc_samples ${CMAKE_CURRENT_BINARY_DIR}/samples.cpp)
target_include_directories(doc_samples PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(doc_samples PRIVATE -Wno-unused -Wno-unused-result -Wno-shadow)
target_link_libraries(doc_samples PRIVATE entrodraw::entrodraw)
add_test(NAME doc_samples COMMAND doc_samples)
