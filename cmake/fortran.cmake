# A .mod file suits one compiler only, so the module is compiled in the project that uses it.
function(entrodraw_add_fortran include_directory)
  if(NOT CMAKE_Fortran_COMPILER_LOADED OR TARGET entrodraw_fortran)
    return()
  endif()
  set(modules ${CMAKE_CURRENT_BINARY_DIR}/entrodraw_modules)
  add_library(entrodraw_fortran STATIC EXCLUDE_FROM_ALL ${include_directory}/entrodraw/entrodraw.f90)
  add_library(entrodraw::fortran ALIAS entrodraw_fortran)
  set_target_properties(entrodraw_fortran PROPERTIES
    Fortran_MODULE_DIRECTORY ${modules} Fortran_PREPROCESS OFF POSITION_INDEPENDENT_CODE ON)
  target_include_directories(entrodraw_fortran INTERFACE ${modules})
  target_link_libraries(entrodraw_fortran PUBLIC entrodraw::entrodraw)
endfunction()
