# Shared by the scripts here and by .ci/run.
# shellcheck shell=bash disable=SC2034

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${ENTRODRAW_BUILD_DIR:-$root/build/release}
python_tools=$root/build/python-tools
cores=$(getconf _NPROCESSORS_ONLN)
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$((cores < 8 ? cores : 8))}

# Debian and Ubuntu names. Of "a|b", the first available one is installed.
build_packages=(g++ cmake ninja-build pkg-config libboost-dev libcli11-dev libeigen3-dev libfmt-dev
  libhwy-dev libmpfr-dev nlohmann-json3-dev zlib1g-dev)
test_packages=("libcatch2-dev|catch2" dpkg-dev file git gfortran python3-dev python3-venv)
bench_packages=(libbenchmark-dev libgsl-dev libmuparser-dev libunuran-dev python3-venv)

is_installed() {
  local name
  for name in ${1//|/ }; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] && return
  done
  return 1
}

find_available_package() {
  local name
  for name in ${1//|/ }; do
    [[ -n $(apt-cache show "$name" 2>/dev/null) ]] && break
  done
  echo "$name"
}

# Installs the packages that are missing. Where it cannot, the build goes on with what is there.
install_packages() {
  # The environment of environment.yml has every dependency.
  [[ ! -f ${CONDA_PREFIX:-/nonexistent}/include/hwy/highway.h ]] || return 0
  command -v apt-get >/dev/null || return 0
  local package missing=() names=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  echo "Installing ${missing[*]}"
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  "${apt[@]}" update || true
  for package in "${missing[@]}"; do names+=("$(find_available_package "$package")"); done
  "${apt[@]}" install -y --no-install-recommends "${names[@]}" ||
    echo "Could not install them. As root, run: apt-get install ${names[*]}"
} </dev/null >&2

# install_python PACKAGE... adds these, at their pinned versions, to the environment $python_tools.
install_python() {
  [[ -x $python_tools/bin/pip ]] || { install_packages python3-venv; python3 -m venv "$python_tools"; }
  "$python_tools/bin/pip" install --quiet --disable-pip-version-check \
    --constraint "$root/.ci/requirements.txt" "$@"
}

# Writes the evaluated tables that tests and benchmarks read, if ENTRODRAW_DATA_DIR has them.
extract_endf_tables() {
  local output=$build/endf_tables.json script=$root/scripts/extract_endf_tables.py
  [[ -n ${ENTRODRAW_DATA_DIR:-} && -d $ENTRODRAW_DATA_DIR/endf ]] || { rm -f "$output"; return; }
  [[ ! $output -nt $script ]] || return 0
  install_python endf
  "$python_tools/bin/python" "$script" "$ENTRODRAW_DATA_DIR/endf" "$output"
}

# configure CMAKE_OPTION...
configure() {
  local log
  log=$(cmake -S "$root" -B "$build" -G Ninja -DENTRODRAW_PROGRAM_ONLY=OFF "$@" 2>&1) && return
  # The next attempt may have another compiler and other packages.
  rm -f "$build/build.ninja" "$build/CMakeCache.txt"
  echo "$log"
  return 1
} >&2
