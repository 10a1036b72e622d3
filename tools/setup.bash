# Shared by the scripts beside it: installs what is missing, and configures a build tree.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck disable=SC2034 # For the scripts that source this one.
build=$root/build

# Caper itself is built by Ninja, but CMake gives a new project to make.
build_packages=(g++ cmake ninja-build make pkgconf verilator libfmt-dev libcxxopts-dev libboost-dev
  nlohmann-json3-dev libtomlplusplus-dev libxxhash-dev zlib1g-dev liblz4-dev libdw-dev libhwy-dev
  libonnx-dev libprotobuf-dev libzstd-dev libjs-chart.js python3-dev pybind11-dev libdlpack-dev
  libzydis-dev libeigen3-dev libpugixml-dev libxrt-dev uuid-dev)
# shellcheck disable=SC2034 # As above.
test_packages=(libgtest-dev libgmock-dev python3 python3-redis redis-tools python3-numpy
  python3-onnx python3-pandas python3-matplotlib python3-pytest ghdl-mcode)
# shellcheck disable=SC2034 # As above. These are the peers of the tensor benchmark.
bench_packages=(libopenblas-dev libdnnl-dev)
wanted_packages=()

name_the_needs() {
  cat >&2 << EOF

Caper needs Linux, and these versions or later ones:
  To build  GCC 12, CMake 3.22, Ninja, make, pkg-config, Verilator 5.006, Chart.js 3.9 (but not 4), and
            the development files of fmt 8, cxxopts 3.1, Boost 1.74 (headers), nlohmann-json 3.9, toml++ 3,
            xxHash 0.8, Highway 1.0, zlib, LZ4, Zstandard, elfutils (libdw), ONNX 1.12, Protocol Buffers,
            Eigen 3.3 and pugixml 1.11
  Optional  pybind11 2.10 and DLPack for Python, Zydis 4 for cxl_mmio_ptr, and XRT 2.13 exactly for XRT hosts
  To test   Those, GoogleTest with GoogleMock, Redis 7.0 with redis-cli, and Python 3.11
            with its headers, NumPy, onnx, pandas, matplotlib, pytest and redis-py, and GHDL 2.0 (mcode)
  To bench  OpenBLAS and oneDNN
On Debian 12, Ubuntu 24.04 and their later releases, the packages are: ${wanted_packages[*]}
EOF
}

is_installed() {
  # A Verilator from elsewhere, such as conda-forge, is as good as Debian's.
  if [[ $1 == verilator ]] && command -v verilator > /dev/null; then return; fi
  [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2> /dev/null) == installed ]]
}

# `caper build` looks here, and names this version: see tools/lib/build/verilator/verilator.cpp.
current_verilator=5.052
own_verilator=${XDG_DATA_HOME:-$HOME/.local/share}/caper/verilator

version_of() { "$1" --version 2> /dev/null | cut -d ' ' -f 2 || true; }

# Prints the Verilator that `caper build` uses.
default_verilator() {
  if [[ -n ${CAPER_VERILATOR:-} ]]; then
    echo "$CAPER_VERILATOR"
  elif [[ $(version_of "$own_verilator/bin/verilator") > $(version_of verilator) ]]; then
    echo "$own_verilator/bin/verilator"
  else
    echo verilator
  fi
}

# Debian's is too old for many designs. It stays as the one to fall back on.
install_current_verilator() {
  [[ -z ${CAPER_VERILATOR:-} && $(version_of "$(default_verilator)") < $current_verilator ]] || return 0
  local installer packages=(-p "$own_verilator" -c conda-forge "verilator=$current_verilator")
  for installer in micromamba mamba conda; do
    command -v "$installer" > /dev/null || continue
    echo "Installing Verilator $current_verilator with $installer, into $own_verilator" >&2
    # Its other dependencies are a compiler and Python, over a gigabyte that Caper doesn't use.
    if "$installer" create -qy --override-channels --no-deps "${packages[@]}" libstdcxx libgcc > /dev/null &&
      [[ -n $(version_of "$own_verilator/bin/verilator") ]]; then
      return 0
    fi
    rm -rf "$own_verilator"
  done
  echo "For a current Verilator, run: micromamba create -y ${packages[*]}" >&2
}

# Installs the build's packages, those named, and a current Verilator.
install_packages() {
  install_with_apt "$@"
  install_current_verilator
}

# Without apt, configure() finds out what is missing.
install_with_apt() {
  wanted_packages=("${build_packages[@]}" "$@")
  command -v apt-get > /dev/null && command -v dpkg-query > /dev/null || return 0
  local package missing=() as_root=()
  for package in "${wanted_packages[@]}"; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  echo "Installing with apt: ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  # One unreachable source is no reason to stop.
  "${apt[@]}" update || true
  if ! "${apt[@]}" install -y --no-install-recommends "${missing[@]}" > /dev/null; then
    echo "Could not install them. That takes root or sudo, and a release that has them all." >&2
    name_the_needs
    exit 1
  fi
}

# The system's, which has the packages that apt installs.
system_python() { PATH=/usr/bin:$PATH command python3 "$@"; }

# configure DIRECTORY [CMAKE OPTIONS...]
configure() {
  local directory=$1 generator=()
  shift
  [[ -f $directory/CMakeCache.txt ]] || generator=(-G Ninja)
  # For CMake, where the only Verilator is not on PATH.
  command -v verilator > /dev/null || set -- -Dverilator_DIR="$own_verilator/share/verilator" "$@"
  if ! cmake -S "$root" -B "$directory" "${generator[@]}" --log-level=WARNING "$@" > /dev/null; then
    name_the_needs
    exit 1
  fi
}

# What examples/models needs, with its peer and the checkers.
python_packages=(numpy huggingface_hub onnx pillow safetensors tokenizers onnxruntime pytest ruff mypy)

# Makes $build/venv with those, from the Python that the build tree's module is for.
make_venv() {
  [[ $(cat "$build/venv/packages" 2> /dev/null) != "${python_packages[*]}" ]] || return 0
  install_packages python3-venv
  system_python -m venv --clear "$build/venv"
  "$build/venv/bin/pip" install --quiet "${python_packages[@]}"
  echo "${python_packages[*]}" > "$build/venv/packages"
}

# compile DIRECTORY [TARGETS...]
compile() {
  local directory=$1
  shift
  cmake --build "$directory" --parallel "$(nproc)" --target "${@:-all}"
}
