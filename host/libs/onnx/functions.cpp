#include "host/libs/onnx/functions.hpp"

#include <onnx/defs/schema.h>

namespace caper::onnx::detail {
namespace {

using NamedAttributes = std::map<std::string, ::onnx::AttributeProto>;

// Fields that are newer than ONNX 1.12, and so are read by their numbers.
constexpr int kOverloadOfNode = 8;
constexpr int kDefaultsOfFunction = 11;
constexpr int kOverloadOfFunction = 13;

std::vector<std::string> field_of(const google::protobuf::Message& message, int number) {
  google::protobuf::UnknownFieldSet fields;
  fields.ParseFromString(message.SerializeAsString());
  std::vector<std::string> values;
  for (int i = 0; i < fields.field_count(); ++i) {
    const google::protobuf::UnknownField& field = fields.field(i);
    if (field.number() == number &&
        field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
      values.emplace_back(field.length_delimited());
  }
  return values;
}

std::string overload_of(const google::protobuf::Message& message, int number) {
  const std::vector<std::string> values = field_of(message, number);
  return values.empty() ? "" : values.back();
}

// NOLINTNEXTLINE(misc-no-recursion): the parser has held bodies to a depth of 100.
void bind_attributes(Nodes& nodes, const NamedAttributes& given) {
  for (::onnx::NodeProto& node : nodes) {
    for (::onnx::AttributeProto& attribute : std::exchange(*node.mutable_attribute(), {})) {
      if (attribute.ref_attr_name().empty()) {
        if (attribute.has_g()) bind_attributes(*attribute.mutable_g()->mutable_node(), given);
        node.add_attribute()->Swap(&attribute);
      } else if (const auto found = given.find(attribute.ref_attr_name()); found != given.end()) {
        (*node.add_attribute() = found->second).set_name(attribute.name());
      }
    }
  }
}

const ::onnx::OpSchema* schema_of(std::string_view operation, Index opset) {
  return ::onnx::OpSchemaRegistry::Schema(std::string(operation), static_cast<int>(opset));
}

}  // namespace

Index opset_in(const Opsets& opsets, Index otherwise) {
  for (const ::onnx::OperatorSetIdProto& opset : opsets) {
    if (is_own_domain(opset.domain())) otherwise = opset.version();
  }
  return otherwise;
}

ModelFunctions::ModelFunctions(const ::onnx::ModelProto& model) {
  for (const ::onnx::FunctionProto& function : model.functions()) {
    const std::string name = full_name(function.domain(), function.name());
    if (!functions_.try_emplace({name, overload_of(function, kOverloadOfFunction)}, &function)
             .second)
      refuse("the function {} is defined twice", name);
  }
}

const ::onnx::FunctionProto* ModelFunctions::called_by(const ::onnx::NodeProto& node) const {
  const std::string name = full_name(node);
  const auto first = functions_.lower_bound({name, ""});
  if (first == functions_.end() || first->first.first != name) return nullptr;
  const auto found = functions_.find({name, overload_of(node, kOverloadOfNode)});
  return found == functions_.end() ? nullptr : found->second;
}

Nodes nodes_for(const ::onnx::FunctionProto& function, const ::onnx::NodeProto& call) {
  NamedAttributes given;
  for (const std::string& bytes : field_of(function, kDefaultsOfFunction)) {
    ::onnx::AttributeProto attribute;
    if (!attribute.ParseFromString(bytes)) refuse("an attribute's default is damaged");
    given[attribute.name()] = attribute;
  }
  for (const ::onnx::AttributeProto& attribute : call.attribute())
    given[attribute.name()] = attribute;
  Nodes nodes = function.node();
  bind_attributes(nodes, given);
  return nodes;
}

bool has_library_body(std::string_view operation, Index opset) {
  const ::onnx::OpSchema* schema = schema_of(operation, opset);
  // SequenceMap's needs more than its inputs' element types.
  return schema != nullptr && operation != "SequenceMap" &&
         (schema->HasFunction() || schema->HasContextDependentFunction());
}

::onnx::FunctionProto library_body(::onnx::NodeProto& call, Index opset,
                                   const std::vector<Type>& inputs) {
  if (!has_library_body(call.op_type(), opset)) refuse("it is not supported");
  const ::onnx::OpSchema& schema = *schema_of(call.op_type(), opset);
  try {
    schema.Verify(call);
  } catch (const std::exception& error) {
    refuse("{}", error.what());
  }
  for (const auto& [name, attribute] : schema.attributes()) {
    const auto is_given = [&, &wanted = name](const auto& own) { return own.name() == wanted; };
    if (attribute.default_value.has_name() && std::ranges::none_of(call.attribute(), is_given))
      *call.add_attribute() = attribute.default_value;
  }
  if (!schema.HasContextDependentFunction()) return *schema.GetFunction();
  std::vector<::onnx::TypeProto> types;
  for (const Type type : inputs)
    types.emplace_back().mutable_tensor_type()->set_elem_type(graph::detail::number_of(type));
  ::onnx::FunctionProto function;
  if (!schema.BuildContextDependentFunction(::onnx::FunctionBodyBuildContextImpl(call, types),
                                            function))
    refuse("ONNX defines no body for these inputs");
  return function;
}

}  // namespace caper::onnx::detail
