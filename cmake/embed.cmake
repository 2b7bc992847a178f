# embed_text(SOURCES FILE...) lets SOURCES write `#include "embedded/NAME.inc"` where they need the
# text of the file NAME as a string literal.
function(embed_text sources)
  set(directory ${CMAKE_CURRENT_BINARY_DIR}/generated)
  foreach(file IN LISTS ARGN)
    cmake_path(GET file FILENAME name)
    file(READ ${file} text)
    file(CONFIGURE OUTPUT ${directory}/embedded/${name}.inc
         CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set_property(SOURCE ${sources} APPEND PROPERTY INCLUDE_DIRECTORIES ${directory})
endfunction()
