# Shared by the scripts beside it.
# shellcheck shell=bash
set -euo pipefail
# shellcheck source=tools/setup.bash
source "$(dirname "${BASH_SOURCE[0]}")/../tools/setup.bash"
cd "$root"

# Several trees compile the same units, such as the wheel's.
export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$root
export CCACHE_SLOPPINESS=pch_defines,time_macros

stage() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

# sanitize SANITIZERS -OLEVEL TARGETS CTEST_OPTIONS... builds those targets in a tree of their own,
# and runs the tests. $except lists checks to leave out.
sanitize() {
  local tree=$build/sanitize-${1%,*}$2${except:+-partly} targets
  read -ra targets <<< "${3//$'\n'/ }"
  configure "$tree" -DCAPER_SANITIZE="$1" -DCAPER_SANITIZE_EXCEPT="${except:-}" \
    -DCMAKE_CXX_FLAGS_RELEASE="$2 -DNDEBUG" \
    -DCAPER_BUILD_AFUS_WITH="$build/bin/caper"
  compile "$tree" "${targets[@]}" > "$tree/log" || { cat "$tree/log"; exit 1; }
  # GCC 12's sanitizers can't cope with the address randomisation of recent kernels.
  setarch --addr-no-randomize \
    ctest --test-dir "$tree" --parallel "$(nproc)" --output-on-failure --no-tests=error "${@:4}" |
    grep -vE '^ *(Start +[0-9]+:|[0-9]+/[0-9]+ Test .* Passed)'
}

# pip_install PREFIX PACKAGES... with a build tree as deep as the main one, and with its flags and its
# names for the compilers, so that ccache knows nearly every unit.
pip_install() {
  CC=${CC:-cc} CXX=${CXX:-c++} SKBUILD_BUILD_DIR=$build-wheel CMAKE_ARGS=-DCAPER_WERROR=ON \
    "$1/bin/python" -m pip install --quiet "${@:2}"
  rm -r "$build-wheel"
}
