#Assembles the package in python / entrodraw of the build directory.Like the program, the compiled
#part sees the public headers only.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package_directory ${PROJECT_BINARY_DIR}/python/entrodraw)
file(MAKE_DIRECTORY ${package_directory})
file(GLOB modules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/entrodraw/*.py
     ${PROJECT_SOURCE_DIR}/python/entrodraw/py.typed)
foreach(module IN LISTS modules)
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package_directory}/${name} SYMBOLIC)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(entrodraw_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
set_target_properties(entrodraw_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package_directory})
target_compile_features(entrodraw_python PRIVATE cxx_std_20)
target_compile_options(entrodraw_python PRIVATE -ffp-contract=off $<$<CONFIG:Release>:-O2>)
target_compile_definitions(entrodraw_python PRIVATE ENTRODRAW_VERSION="${PROJECT_VERSION}")
target_link_libraries(entrodraw_python PRIVATE entrodraw_static)
target_include_directories(entrodraw_python PRIVATE ${PROJECT_SOURCE_DIR}/include)
# Another extension may hold another version of the library or of its dependencies.
target_link_options(entrodraw_python PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
group_sources_by_directory(entrodraw_python)

nanobind_add_stub(entrodraw_python_stub MODULE entrodraw._core OUTPUT ${package_directory}/_core.pyi
                  PYTHON_PATH ${PROJECT_BINARY_DIR}/python DEPENDS entrodraw_python)

if(SKBUILD)
  install(TARGETS entrodraw_python DESTINATION entrodraw)
  install(FILES ${package_directory}/_core.pyi DESTINATION entrodraw)
  install(FILES ${license_texts} DESTINATION ${SKBUILD_METADATA_DIR}/licenses OPTIONAL)
  install(TARGETS entrodraw_cli DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
