# The .deb, which tools/package makes.
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian/FollowPolicy.cmake)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "simulator of coherent accelerators attached to Linux processes")
set(CPACK_PACKAGE_DESCRIPTION [[
Caper attaches a simulated accelerator, in C++ or in RTL under Verilator, to an
ordinary process, in the style of IBM's CAPI. The accelerator runs behind a
model of the service layer, with its cache, translation and link, and follows
the program's own pointers.

This package has the commands, the libraries and headers, and the built-in
accelerators.]])

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
# The field is required. The project has no mailbox, and .invalid says so.
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The Caper project <none@caper.invalid>" CACHE STRING
  "Who answers for the .deb")
set(CPACK_DEBIAN_PACKAGE_SECTION electronics)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(depends
  # `caper build` and --wave
  "g++ (>= 4:12)" "verilator (>= 5.006)" zlib1g-dev
  # Linking against the libraries, and the projects of `caper new`
  "libonnx-dev (>= 1.12)" libprotobuf-dev libpugixml-dev "cmake (>= 3.22)" make pkgconf
  # Reports
  "libjs-chart.js (>= 3.9)" "libjs-chart.js (<< 4)")
list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
# The tests of a new project, the waveforms of a later Verilator, and the Python package.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libgtest-dev, liblz4-dev, python3-numpy, python3-pytest")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, ghdl-mcode, gtkwave, libxrt-dev, redis-tools, uuid-dev")

include(CPack)
