#include "host/bindings/onnxruntime/fragment.hpp"

#include <onnx/onnx_pb.h>

#include <caper/onnx.hpp>

namespace caper::onnxruntime {
namespace {

using ::onnx::AttributeProto;

constexpr std::size_t kMostBytesInModel = 1 << 16;

Ort::ConstValue initialiser_of(const Ort::ConstValueInfo& value) {
  Ort::ConstValue tensor;
  Ort::ThrowOnError(value.GetInitializer(tensor));
  return tensor;
}

void write_tensor(const Ort::ConstValue& tensor, ::onnx::TensorProto& proto) {
  const Ort::TensorTypeAndShapeInfo info = tensor.GetTensorTypeAndShapeInfo();
  if (info.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING)
    throw std::runtime_error("it has strings");
  proto.set_data_type(info.GetElementType());
  for (const std::int64_t size : info.GetShape()) proto.add_dims(size);
  proto.set_raw_data(tensor.GetTensorRawData(), tensor.GetTensorSizeInBytes());
}

template <typename T>
T one_of(const Ort::ConstOpAttr& attribute) {
  T value{};
  Ort::ThrowOnError(attribute.GetValue(value));
  return value;
}

template <typename T>
std::vector<T> all_of(const Ort::ConstOpAttr& attribute) {
  std::vector<T> values;
  Ort::ThrowOnError(attribute.GetValueArray(values));
  return values;
}

void write_attribute(const Ort::ConstOpAttr& attribute, AttributeProto& proto) {
  proto.set_name(attribute.GetName());
  switch (attribute.GetType()) {
    case ORT_OP_ATTR_INT:
      proto.set_i(one_of<std::int64_t>(attribute));
      return proto.set_type(AttributeProto::INT);
    case ORT_OP_ATTR_FLOAT:
      proto.set_f(one_of<float>(attribute));
      return proto.set_type(AttributeProto::FLOAT);
    case ORT_OP_ATTR_STRING:
      proto.set_s(one_of<std::string>(attribute));
      return proto.set_type(AttributeProto::STRING);
    case ORT_OP_ATTR_INTS:
      for (const std::int64_t each : all_of<std::int64_t>(attribute)) proto.add_ints(each);
      return proto.set_type(AttributeProto::INTS);
    case ORT_OP_ATTR_FLOATS:
      for (const float each : all_of<float>(attribute)) proto.add_floats(each);
      return proto.set_type(AttributeProto::FLOATS);
    case ORT_OP_ATTR_STRINGS:
      for (const std::string& each : all_of<std::string>(attribute)) proto.add_strings(each);
      return proto.set_type(AttributeProto::STRINGS);
    case ORT_OP_ATTR_TENSOR: {
      Ort::Value tensor;
      Ort::ThrowOnError(attribute.GetTensorAttributeAsOrtValue(tensor));
      write_tensor(tensor.GetConst(), *proto.mutable_t());
      return proto.set_type(AttributeProto::TENSOR);
    }
    default:
      throw std::runtime_error("it has a graph, or an attribute of another kind");
  }
}

void write_port(const Ort::ConstValueInfo& value, ::onnx::ValueInfoProto& proto) {
  if (!element_type(value)) throw std::runtime_error(value.GetName() + " is no tensor of numbers");
  proto.set_name(value.GetName());
  proto.mutable_type()->mutable_tensor_type()->set_elem_type(
      value.TypeInfo().GetTensorTypeAndShapeInfo().GetElementType());
}

bool is_in_model(const Ort::ConstValueInfo& value) {
  return value.IsConstantInitializer() &&
         (!element_type(value) ||
          initialiser_of(value).GetTensorSizeInBytes() <= kMostBytesInModel);
}

}  // namespace

std::optional<graph::Type> element_type(ONNXTensorElementDataType type) {
  using enum graph::Type;
  static const std::map<int, graph::Type> kByNumber{
      {1, Float32}, {2, UInt8},   {3, Int8},     {4, UInt16},   {5, Int16},
      {6, Int32},   {7, Int64},   {9, Bool},     {10, Float16}, {11, Float64},
      {12, UInt32}, {13, UInt64}, {16, BFloat16}};
  const auto found = kByNumber.find(type);
  return found == kByNumber.end() ? std::nullopt : std::optional(found->second);
}

std::optional<graph::Type> element_type(const Ort::ConstValueInfo& value) {
  const OrtTypeInfo* raw = nullptr;
  const Ort::Status status(Ort::GetApi().GetValueInfoTypeInfo(value, &raw));
  const Ort::ConstTypeInfo type(raw);
  if (raw == nullptr || type.GetONNXType() != ONNX_TYPE_TENSOR) return std::nullopt;
  return element_type(type.GetTensorTypeAndShapeInfo().GetElementType());
}

graph::Array borrow(const Ort::ConstValue& tensor) {
  const Ort::TensorTypeAndShapeInfo info = tensor.GetTensorTypeAndShapeInfo();
  const std::optional<graph::Type> type = element_type(info.GetElementType());
  if (!type) throw std::invalid_argument("a tensor has a type that Caper lacks");
  return graph::Array::borrow(tensor.GetTensorRawData(), *type, info.GetShape());
}

Fragment::Fragment(const Ort::ConstGraph& graph, const std::vector<Ort::ConstNode>& nodes,
                   const std::vector<Ort::ConstValueInfo>& outputs) {
  ::onnx::ModelProto proto;
  // From version 4, an initialiser need not be an input too.
  proto.set_ir_version(std::max<std::int64_t>(graph.GetOnnxIRVersion(), 4));
  for (const Ort::OperatorSet& set : graph.GetOperatorSets()) {
    ::onnx::OperatorSetIdProto& opset = *proto.add_opset_import();
    opset.set_domain(set.domain);
    opset.set_version(set.version);
  }
  ::onnx::GraphProto& body = *proto.mutable_graph();
  body.set_name(graph.GetName());
  const auto name_of = [](const Ort::ConstValueInfo& value) {
    return value ? value.GetName() : "";
  };
  std::set<std::string> defined{""};
  for (const Ort::ConstNode& node : nodes) {
    for (const Ort::ConstValueInfo& value : node.GetOutputs()) defined.insert(name_of(value));
  }
  for (const Ort::ConstNode& node : nodes) {
    ::onnx::NodeProto& written = *body.add_node();
    written.set_name(node.GetName());
    written.set_op_type(node.GetOperatorType());
    written.set_domain(node.GetDomain());
    for (const Ort::ConstOpAttr& each : node.GetAttributes())
      write_attribute(each, *written.add_attribute());
    for (const Ort::ConstValueInfo& value : node.GetOutputs()) written.add_output(name_of(value));
    for (const Ort::ConstValueInfo& value : node.GetInputs()) {
      written.add_input(name_of(value));
      if (!defined.insert(name_of(value)).second) continue;
      if (is_in_model(value)) {
        ::onnx::TensorProto& tensor = *body.add_initializer();
        tensor.set_name(value.GetName());
        write_tensor(initialiser_of(value), tensor);
      } else {
        write_port(value, *body.add_input());
        inputs.push_back(value);
      }
    }
  }
  for (const Ort::ConstValueInfo& value : outputs) {
    if (value) write_port(value, *body.add_output());
  }
  model = proto.SerializeAsString();
}

graph::Graph Fragment::import(bool with_weights) const {
  graph::Graph inner = onnx::parse(model).graph;
  if (!with_weights) return inner;
  graph::Graph outer;
  graph::Values values;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].IsConstantInitializer()) {
      const graph::Array weights = borrow(initialiser_of(inputs[i]));
      values.push_back(outer.constant(weights.copy_as(weights.type())));
    } else {
      values.push_back(outer.input(inner.inputs()[i]));
    }
  }
  values = outer.apply_many(inner, values, "caper");
  for (std::size_t i = 0; i < values.size(); ++i) outer.output(inner.outputs()[i], values[i]);
  return outer;
}

}  // namespace caper::onnxruntime
