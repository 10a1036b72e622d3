set(needed "")
if(SKBUILD OR CAPER_TESTS)
  set(needed REQUIRED)
endif()
if(NOT SKBUILD)
  # The system's, which has the packages that tools/test installs.
  find_program(Python_EXECUTABLE python3 HINTS /usr/bin ${needed})
endif()
find_package(Python 3.11 ${needed} COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  find_package(pybind11 2.10 ${needed} CONFIG)
endif()
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h ${needed})
if(NOT (pybind11_FOUND AND DLPACK_INCLUDE_DIR))
  message(STATUS "The Python package is left out: it needs python3-dev, pybind11-dev and libdlpack-dev")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
Python_add_library(caper_python MODULE WITH_SOABI ${sources})
target_include_directories(caper_python SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
file(RELATIVE_PATH lib_to_bin /${CAPER_LIB_DIR} /${CMAKE_INSTALL_BINDIR})
target_compile_definitions(caper_python PRIVATE
  CAPER_VERSION="${PROJECT_VERSION}" CAPER_LIB_TO_BIN="${lib_to_bin}")
target_link_libraries(caper_python PRIVATE
  caper_tree caper::onnx caper::forest caper::tensor pybind11::headers fmt::fmt)
caper_build_quickly(caper_python 1)

# With this folder's parent on PYTHONPATH, the build tree is enough to import caper.
set(package ${PROJECT_BINARY_DIR}/python/caper)
set_target_properties(caper_python PROPERTIES
  OUTPUT_NAME _native
  UNITY_BUILD_BATCH_SIZE 0
  LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/caper
  caper/*.py caper/*.pyi)
foreach(file IN LISTS files ITEMS py.typed)
  configure_file(caper/${file} ${package}/${file} COPYONLY)
endforeach()

if(SKBUILD)
  # From lib/python3.X/site-packages/caper of the environment, or from pip's --target folder.
  set_target_properties(caper_python PROPERTIES
    INSTALL_RPATH "$ORIGIN/../../../../${CAPER_LIB_DIR};$ORIGIN/../${CAPER_LIB_DIR}")
  install(TARGETS caper_python LIBRARY DESTINATION ${SKBUILD_PLATLIB_DIR}/caper)
else()
  # `caper run` puts this folder on PYTHONPATH.
  set(folder ${CAPER_LIB_DIR}/python)
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/python ${PROJECT_BINARY_DIR}/${folder} SYMBOLIC)
  set_target_properties(caper_python PROPERTIES INSTALL_RPATH $ORIGIN/../..)
  install(TARGETS caper_python LIBRARY DESTINATION ${folder}/caper)
  install(DIRECTORY caper DESTINATION ${folder} PATTERN __pycache__ EXCLUDE)

  # PyTorch finds its back ends in metadata. This is not named caper, or pip would take it for a
  # copy that it had installed.
  set(metadata ${PROJECT_BINARY_DIR}/python/caper_entry_points-${PROJECT_VERSION}.dist-info)
  file(CONFIGURE OUTPUT ${metadata}/METADATA
    CONTENT "Metadata-Version: 2.1\nName: caper-entry-points\nVersion: ${PROJECT_VERSION}\n")
  file(CONFIGURE OUTPUT ${metadata}/entry_points.txt
    CONTENT "[torch_dynamo_backends]\ncaper = caper.torch:backend\n")
  install(DIRECTORY ${metadata} DESTINATION ${folder})
endif()
