add_executable(onnxruntime_host onnxruntime_host.cpp)
target_include_directories(onnxruntime_host SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(onnxruntime_host PRIVATE ${CMAKE_DL_LIBS})
