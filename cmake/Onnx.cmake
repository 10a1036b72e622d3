# ONNX's own schema, as the target onnx_proto. Its package does not look for Protocol Buffers.
find_package(Protobuf REQUIRED)
find_package(ONNX 1.12 REQUIRED CONFIG)
