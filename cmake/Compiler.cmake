set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Standard headers take far longer to compile and to lint than our files do, so files share them.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 10)

add_compile_options(-Wall -Wextra -Wshadow -Wconversion)
if(CAPER_WERROR)
  add_compile_options(-Werror)
endif()
set(CAPER_UNSANITIZED -fno-sanitize=all)
if(CAPER_SANITIZE)
  add_compile_options(-g1 -fsanitize=${CAPER_SANITIZE} -fno-sanitize-recover=all
    $<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0>)
  if(CAPER_SANITIZE_EXCEPT)
    add_compile_options(-fno-sanitize=${CAPER_SANITIZE_EXCEPT})
  endif()
  add_link_options(-fsanitize=${CAPER_SANITIZE})
  # For files that must run no instrumented code, not even another file's copy of an inline function.
  list(APPEND CAPER_UNSANITIZED -O1)
endif()

# For code off the simulation's path, where a quick build matters more than quick code.
function(caper_build_quickly target level)
  # Under a sanitizer, it would take longer to optimise than its tests take to run.
  if(CAPER_SANITIZE)
    set(level 0)
  endif()
  target_compile_options(${target} PRIVATE -O${level})
endfunction()

# A short hash of the headers that two separately built programs must agree on.
function(caper_hash_headers result)
  set(hash "")
  foreach(header IN LISTS ARGN)
    # Ninja refuses a file that is listed under two spellings.
    cmake_path(ABSOLUTE_PATH header NORMALIZE)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    file(SHA256 ${header} digest)
    string(SHA256 hash "${hash}${digest}")
  endforeach()
  string(SUBSTRING ${hash} 0 16 hash)
  set(${result} ${hash} PARENT_SCOPE)
endfunction()
