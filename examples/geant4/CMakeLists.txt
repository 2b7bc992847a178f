# A project of its own, over an installed entrodraw and Geant4. scripts/frameworks builds and runs it.
cmake_minimum_required(VERSION 3.21)
project(entrodraw_geant4 LANGUAGES C CXX)
find_package(Geant4 11 REQUIRED multithreaded)
find_package(entrodraw REQUIRED)

foreach(name directions shower)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE Geant4::G4run Geant4::G4physicslists entrodraw::entrodraw)
endforeach()
