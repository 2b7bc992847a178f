# Each example is a C++17 program over the public interface. CTest expects it to exit with 0.
file(GLOB example_files CONFIGURE_DEPENDS *.cpp)
foreach(file IN LISTS example_files)
  cmake_path(GET file STEM name)
  add_executable(${name}_example ${file})
  set_target_properties(${name}_example PROPERTIES OUTPUT_NAME ${name} UNITY_BUILD OFF)
  target_link_libraries(${name}_example PRIVATE entrodraw::entrodraw)
  add_test(NAME example_${name} COMMAND ${name}_example)
endforeach()
