# The program sees the public headers only, so src/ is not on its include path.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(entrodraw_cli ${sources})
set_target_properties(entrodraw_cli PROPERTIES
  OUTPUT_NAME entrodraw RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_features(entrodraw_cli PRIVATE cxx_std_20)
target_compile_definitions(entrodraw_cli PRIVATE ENTRODRAW_VERSION="${PROJECT_VERSION}")
target_link_libraries(entrodraw_cli PRIVATE
  entrodraw CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
group_sources_by_directory(entrodraw_cli)
if(ENTRODRAW_PROGRAM_ONLY)
  target_compile_options(entrodraw_cli PRIVATE ${cold_options})
endif()
# Parsing arguments takes no time, but optimizing CLI11 does.
set_source_files_properties(command.cpp PROPERTIES COMPILE_OPTIONS -O0)
