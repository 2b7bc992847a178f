# Settings for work on entrodraw itself. A project that embeds it sees none of them.

option(ENTRODRAW_WERROR "Treat warnings as errors" OFF)
set(ENTRODRAW_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wpedantic>")
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # Clang 19 blames the caller for a deprecated call inside libstdc++ 12's std::stable_sort.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-deprecated-declarations>)
endif()
if(ENTRODRAW_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-Werror>)
endif()
if(ENTRODRAW_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=${ENTRODRAW_SANITIZE};-fno-sanitize-recover=all>")
  add_link_options(-fsanitize=${ENTRODRAW_SANITIZE})
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()
