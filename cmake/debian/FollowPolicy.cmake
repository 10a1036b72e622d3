# CPack runs this on the installed tree before packing it, to make the changes that Debian asks for.
set(usr ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})
set(doc ${usr}/share/doc/caper)

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE ${doc}/LICENSE)
file(COPY_FILE ${CMAKE_CURRENT_LIST_DIR}/copyright ${doc}/copyright)
string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${doc}/changelog "caper (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium

  * Caper ${CPACK_PACKAGE_VERSION}. Its changes are in the history of its source.

 -- ${CPACK_DEBIAN_PACKAGE_MAINTAINER}  ${date}
")
file(GLOB pages ${usr}/share/man/man1/*.1)
run(gzip -9n ${doc}/changelog ${pages})

file(RENAME ${usr}/share/zsh/site-functions ${usr}/share/zsh/vendor-completions)

file(GLOB_RECURSE charts ${usr}/share/caper/chart.min.js)
foreach(chart IN LISTS charts)
  cmake_path(GET chart PARENT_PATH folder)
  file(RELATIVE_PATH shared ${folder} ${usr}/share/javascript/chart.js/chart.min.js)
  file(CREATE_LINK ${shared} ${chart} SYMBOLIC)
endforeach()

file(GLOB_RECURSE native ${usr}/lib/_native.*.so)
if(native)
  cmake_path(GET native PARENT_PATH package)
  set(site ${usr}/lib/python3/dist-packages)
  file(MAKE_DIRECTORY ${site})
  # Not a link, through which the loader would miss the library beside the package.
  cmake_path(GET package PARENT_PATH folder)
  file(RELATIVE_PATH folder ${site} ${folder})
  file(WRITE ${site}/caper.pth "${folder}\n")
endif()

# CPack strips only what was installed as a target.
file(GLOB_RECURSE modules ${usr}/*.afu)
run(strip --strip-unneeded ${modules})

# Whatever the umask was.
run(chmod -R u+w,go=u,go-w ${CPACK_TEMPORARY_DIRECTORY})
