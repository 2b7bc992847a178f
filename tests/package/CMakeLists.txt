set(checks installed fetched interop configuration)
if(DPKG_SHLIBDEPS)
  list(APPEND checks archives)
endif()
foreach(check IN LISTS checks)
  add_test(NAME package_${check} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${check} ${PROJECT_BINARY_DIR})
  set_tests_properties(package_${check} PROPERTIES
    LABELS package ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
endforeach()
# Installing writes a manifest in the build directory, and fetching compiles the whole library.
set_tests_properties(package_installed package_interop PROPERTIES RUN_SERIAL ON)
set_tests_properties(package_fetched PROPERTIES COST 1000)
