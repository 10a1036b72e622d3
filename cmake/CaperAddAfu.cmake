# caper_add_afu(<name> SOURCES <file>... [TOP <module>] [INCLUDE_DIRECTORIES <dir>...]
#               [DEFINES <name[=value]>...] [FILE_LISTS <list>...] [VERILATOR_FLAGS <flag>...]
#               [PARAMETERS <name=value>...] [OPTIONS <flag of caper build>...]
#               [COMPILER_FLAGS <flag>...] [OUTPUT <file>] [EXCLUDE_FROM_ALL])
#
# Adds a target that builds <name>.afu in the current binary directory, from C++ or from RTL. Its
# property CAPER_AFU_FILE holds the module's path. Set CAPER_VERILATOR to use another Verilator than
# the default.
function(caper_add_afu name)
  cmake_parse_arguments(PARSE_ARGV 1 afu "EXCLUDE_FROM_ALL" "TOP;OUTPUT"
    "SOURCES;INCLUDE_DIRECTORIES;DEFINES;PARAMETERS;OPTIONS;FILE_LISTS;VERILATOR_FLAGS;COMPILER_FLAGS")
  if(afu_UNPARSED_ARGUMENTS OR NOT (afu_SOURCES OR afu_FILE_LISTS))
    message(FATAL_ERROR "caper_add_afu(${name}): list its files after SOURCES or FILE_LISTS")
  endif()
  if(NOT afu_OUTPUT)
    set(afu_OUTPUT "${name}.afu")
  endif()
  get_filename_component(output "${afu_OUTPUT}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
  get_filename_component(folder "${output}" DIRECTORY)

  list(TRANSFORM afu_INCLUDE_DIRECTORIES PREPEND "--include=")
  list(TRANSFORM afu_DEFINES PREPEND "--define=")
  list(TRANSFORM afu_PARAMETERS PREPEND "--parameter=")
  list(TRANSFORM afu_FILE_LISTS PREPEND "--file-list=")
  set(flags ${afu_INCLUDE_DIRECTORIES} ${afu_DEFINES} ${afu_PARAMETERS} ${afu_FILE_LISTS}
    ${afu_OPTIONS})
  if(afu_TOP)
    list(APPEND flags "--top=${afu_TOP}")
  endif()
  set(environment "")
  if(afu_SOURCES MATCHES "\\.(cpp|cc|cxx|c\\+\\+)(;|$)")
    # $CXX is split at spaces.
    if(CMAKE_CXX_COMPILER AND NOT CMAKE_CXX_COMPILER MATCHES " ")
      set(environment "CXX=${CMAKE_CXX_COMPILER}")
    endif()
  elseif(CAPER_VERILATOR)
    list(APPEND flags "--verilator=${CAPER_VERILATOR}")
  endif()
  set(all ALL)
  if(afu_EXCLUDE_FROM_ALL)
    set(all "")
  endif()

  # It always runs: `caper build` knows every included file, and skips an unchanged design.
  add_custom_target(${name} ${all}
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND "${CMAKE_COMMAND}" -E env ${environment} "$<TARGET_FILE:caper::command>"
            build --quiet -o "${output}" ${flags} ${afu_SOURCES}
            -- ${afu_VERILATOR_FLAGS} ${afu_COMPILER_FLAGS}
    BYPRODUCTS "${output}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Building AFU ${name}"
    VERBATIM)
  set_target_properties(${name} PROPERTIES CAPER_AFU_FILE "${output}")
endfunction()
