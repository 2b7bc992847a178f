# A user's C++17 project, which takes entrodraw from an installation or from a git URL.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(ENTRODRAW_URL)
  include(FetchContent)
  FetchContent_Declare(entrodraw GIT_REPOSITORY ${ENTRODRAW_URL} GIT_TAG main)
  FetchContent_MakeAvailable(entrodraw)
  if(CMAKE_BUILD_TYPE OR TARGET test_support OR TARGET entrodraw_cli)
    message(FATAL_ERROR "entrodraw set a build type, or added its tests or its program")
  endif()
else()
  find_package(entrodraw 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
# The check of its flags looks for the command that compiles main.cpp.
set_target_properties(consumer PROPERTIES UNITY_BUILD OFF)
target_link_libraries(consumer PRIVATE entrodraw::entrodraw)
