# A compiler and every dependency from conda-forge, for a system whose own packages are too old.
name: entrodraw
channels:
  - conda-forge
dependencies:
  - catch2
  - cli11
  - cmake
  - cxx-compiler
  - eigen
  - fmt
  - libboost-devel
  - libhwy
  - mpfr
  - ninja
  - nlohmann_json
  - pkg-config
  - zlib
