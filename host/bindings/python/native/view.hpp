#pragma once

#include <caper/graph.hpp>

#include "host/bindings/python/native/bindings.hpp"

namespace caper::python {

/// A Python object's elements, where they lie. Copy and destroy it only with the GIL.
struct View {
  /// By the buffer protocol, or else by DLPack. Throws std::invalid_argument.
  static View of(const py::object& array);

  [[nodiscard]] tensor::DataType tensor_type() const;
  [[nodiscard]] tensor::Tensor tensor() const;
  [[nodiscard]] bool is_aligned() const;
  /// Whether the spans from their first bytes to their last have any in common.
  [[nodiscard]] bool may_overlap(const View& other) const;

  py::object owner{};
  void* data = nullptr;
  graph::Type type = graph::Type::Float32;
  tensor::Shape shape{};
  tensor::Shape strides{};  ///< In elements.
  bool writable = false;
  std::optional<float> scale{};
  int zero_point = 0;
};

}  // namespace caper::python
