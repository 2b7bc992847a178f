# Settings of ENTRODRAW_PROGRAM_ONLY, which shortens the build of the program. Its results are the
# same as those of an ordinary build.

# The program calls nothing in these directories of src/.
set(unused_directories "dependence|bindings/c")
# Nearly all of the program's time is spent in the Highway kernels and in these directories.
set(hot_directories "univariate(/model)?|discrete|multivariate/(cell|chain|mixture|model)")
# The options of the other sources. GCC's costliest passes at -O1 hardly change their speed.
set(cold_options -O1)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  list(APPEND cold_options -fno-dse -fno-inline-functions-called-once -fno-ipa-modref
    -fno-thread-jumps -fno-tree-bit-ccp -fno-tree-dominator-opts -fno-tree-pta)
  add_compile_options(--param=ggc-min-heapsize=524288)  # In kB. It avoids most garbage collection.
endif()

# Warnings and the checks of format strings take time, and every other build has them.
add_compile_options(-w -DFMT_CONSTEVAL=)

# Moves the files that need no full optimization from the list `sources` to `cold_sources`, and
# removes the unused ones.
function(split_cold_sources)
  set(hot "")
  set(cold "")
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(RELATIVE_PATH directory BASE_DIRECTORY ${PROJECT_SOURCE_DIR}/src)
    file(STRINGS ${source} is_kernel REGEX "define HWY_TARGET_INCLUDE")
    if(directory MATCHES "^(${unused_directories})$")
      continue()
    elseif(is_kernel OR directory MATCHES "^(${hot_directories})$")
      list(APPEND hot ${source})
    else()
      list(APPEND cold ${source})
    endif()
  endforeach()
  set(sources ${hot} PARENT_SCOPE)
  set(cold_sources ${cold} PARENT_SCOPE)
endfunction()
