# Under CMAKE_UNITY_BUILD, each directory of the target is compiled as one file, so that the headers
# of Eigen, Boost and fmt are parsed once.
function(group_sources_by_directory target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    # A Highway source includes itself, and `using enum` would leak into the files that follow.
    file(STRINGS ${source} is_standalone REGEX "define HWY_TARGET_INCLUDE|^using enum")
    if(NOT is_standalone)
      cmake_path(GET source PARENT_PATH directory)
      cmake_path(RELATIVE_PATH directory BASE_DIRECTORY ${PROJECT_SOURCE_DIR}/src)
      string(MAKE_C_IDENTIFIER ${directory} name)
      # Clang's analyzer inspects included sources only from a file with this word in its name.
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP UnifiedSource_${name})
    endif()
  endforeach()
endfunction()
