#include "host/libs/onnx/importer.hpp"

namespace caper::onnx::detail {
namespace {

graph::Attribute take_attribute(::onnx::AttributeProto& attribute, const TensorReader& reader) {
  using Proto = ::onnx::AttributeProto;
  switch (attribute.type()) {
    case Proto::INT:
      return attribute.i();
    case Proto::FLOAT:
      return static_cast<double>(attribute.f());
    case Proto::STRING:
      return attribute.s();
    case Proto::INTS:
      return Shape(std::vector<Index>(attribute.ints().begin(), attribute.ints().end()));
    case Proto::FLOATS:
      return std::vector<double>(attribute.floats().begin(), attribute.floats().end());
    case Proto::STRINGS:
      return std::vector<std::string>(attribute.strings().begin(), attribute.strings().end());
    case Proto::TENSOR:
      return reader.take(*attribute.mutable_t());
    case Proto::SPARSE_TENSOR:
      return reader.take(*attribute.mutable_sparse_tensor());
    default:
      refuse("the attribute {} is of the kind {}, which is not supported", attribute.name(),
             Proto::AttributeType_Name(attribute.type()));
  }
}

}  // namespace

graph::Attributes take_attributes(::onnx::NodeProto& node, const TensorReader& reader) {
  graph::Attributes attributes;
  for (::onnx::AttributeProto& attribute : *node.mutable_attribute()) {
    if (!attributes.emplace(attribute.name(), take_attribute(attribute, reader)).second) {
      refuse("it has the attribute {} twice", attribute.name());
    }
  }
  return attributes;
}

}  // namespace caper::onnx::detail
