pkg_check_modules(hwy REQUIRED libhwy>=1.0)
caper_ship(${CMAKE_INSTALL_INCLUDEDIR}/caper/tensor isa/types.hpp)

# The library has these too, for its checks and its cost model.
file(GLOB plan_sources CONFIGURE_DEPENDS isa/plan/*.cpp)
add_library(afu_tensor_isa OBJECT ${plan_sources})
target_link_libraries(afu_tensor_isa PUBLIC caper_tree fmt::fmt-header-only)
caper_build_quickly(afu_tensor_isa 2)

# The portable kernels come first: of an inline function's copies, the linker keeps the first.
add_library(afu_tensor_kernels STATIC kernels/dispatch.cpp)
target_link_libraries(afu_tensor_kernels PUBLIC caper_tree fmt::fmt-header-only)
function(add_kernels isa)
  add_library(tensor_${isa} OBJECT
    kernels/convert.cpp kernels/finish.cpp kernels/map.cpp kernels/multiply.cpp
    kernels/multiply_bytes.cpp kernels/rows.cpp kernels/stream.cpp kernels/stream_bytes.cpp
    kernels/table.cpp kernels/windows.cpp)
  target_link_libraries(tensor_${isa} PRIVATE caper_tree fmt::fmt-header-only)
  target_include_directories(tensor_${isa} SYSTEM PRIVATE ${hwy_INCLUDE_DIRS})
  target_compile_definitions(tensor_${isa} PRIVATE
    CAPER_ISA=${isa} CAPER_ISA_NAME="${isa}" NDEBUG HWY_COMPILE_ONLY_STATIC
    HWY_DISABLE_PCLMUL_AES HWY_DISABLE_F16C)
  # Tiles are bytes that hold any type, and a multiply and an add fuse only where the source says.
  target_compile_options(tensor_${isa} PRIVATE
    -fno-strict-aliasing -ffp-contract=off -fno-math-errno -fno-trapping-math ${ARGN})
  target_sources(afu_tensor_kernels PRIVATE $<TARGET_OBJECTS:tensor_${isa}>)
  set_property(TARGET afu_tensor_kernels APPEND PROPERTY BUILDS $<TARGET_OBJECTS:tensor_${isa}>)
endfunction()
add_kernels(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mbmi -mbmi2)
  add_kernels(avx2 ${avx2})
  # GCC 12 crashes on these with -fsanitize=thread.
  add_kernels(avx512 ${avx2} -mavx512f -mavx512cd -mavx512vl -mavx512bw -mavx512dq -fno-sanitize=thread)
endif()

file(GLOB work_sources CONFIGURE_DEPENDS work/*.cpp)
add_library(tensor_work OBJECT ${work_sources})
target_link_libraries(tensor_work PUBLIC
  caper_tree fmt::fmt-header-only caper::afu caper_module_interface Threads::Threads)
target_compile_options(tensor_work PRIVATE -fno-strict-aliasing -ffp-contract=off)

add_cpp_builtin(tensor tensor_afu.cpp
  "Runs tensor operations on the program's own arrays (caper/tensor.hpp)")
target_link_libraries(tensor-cpp PRIVATE tensor_work afu_tensor_isa afu_tensor_kernels)
