# Defines entrodraw::mpfr if MPFR is found. It has no CMake package, and a bare -lmpfr fails outside
# the linker's default path. The installed static package includes this file too.
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(entrodraw_mpfr QUIET mpfr)
endif()
find_library(ENTRODRAW_MPFR_LIBRARY mpfr
             HINTS ${entrodraw_mpfr_LIBRARY_DIRS} ${entrodraw_mpfr_build_directory})
if(ENTRODRAW_MPFR_LIBRARY AND NOT TARGET entrodraw::mpfr)
  add_library(entrodraw::mpfr UNKNOWN IMPORTED GLOBAL)
  set_target_properties(entrodraw::mpfr PROPERTIES
    IMPORTED_LOCATION ${ENTRODRAW_MPFR_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES "${entrodraw_mpfr_INCLUDE_DIRS}")
  list(REMOVE_ITEM entrodraw_mpfr_LINK_LIBRARIES mpfr ${ENTRODRAW_MPFR_LIBRARY})
  target_link_libraries(entrodraw::mpfr INTERFACE ${entrodraw_mpfr_LINK_LIBRARIES})  # GMP
endif()
