// What the operators of ONNX-ML share. Each becomes native operators where it can.
#pragma once

#include "host/libs/onnx/importer.hpp"

namespace caper::onnx::detail {

template <typename T>
T attribute_or(const Node& node, std::string_view name, T otherwise) {
  if (!node.attributes.contains(name)) return otherwise;
  if (const T* value = graph::detail::attribute_in<T>(node.attributes, name)) return *value;
  refuse("the attribute {} is of the wrong kind", name);
}

inline graph::Value cast_to(Node& node, graph::Value x, Type type) {
  return node.apply("Cast", {x}, {{"to", std::string(name_of(type))}});
}

/// A vector gives one row, as in ONNX Runtime, on which converters rely.
inline graph::Value as_rows(Node& node, graph::Value x) {
  return node.apply("Expand", {x, node.list<Index>({1, 1})});
}

NodeOutputs apply_linear_classifier(Node& node);
NodeOutputs apply_linear_regressor(Node& node);
NodeOutputs apply_svm_classifier(Node& node);
NodeOutputs apply_svm_regressor(Node& node);

NodeOutputs apply_binariser(Node& node);
NodeOutputs apply_label_encoder(Node& node);
NodeOutputs apply_one_hot_encoder(Node& node);
NodeOutputs apply_vectoriser(Node& node);

}  // namespace caper::onnx::detail
