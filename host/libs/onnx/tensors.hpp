#pragma once

#include <onnx/onnx_pb.h>

#include <set>

#include "host/libs/graph/graph_impl.hpp"
#include "host/libs/graph/memory.hpp"

namespace caper::onnx::detail {

using graph::Array;
using graph::Shape;
using graph::Type;
using graph::detail::Index;

/// Reads the tensors of one model.
class TensorReader {
 public:
  /// `model` is its file, beside which its external data lies. Without one, that is refused.
  explicit TensorReader(std::filesystem::path model = {}) : model_(std::move(model)) {}

  /// Frees the tensor's own copy of its elements.
  Array take(::onnx::TensorProto& tensor) const;
  Array take(::onnx::SparseTensorProto& tensor) const;
  [[nodiscard]] const std::set<std::filesystem::path>& files_read() const { return files_read_; }

 private:
  [[nodiscard]] std::filesystem::path inside_folder(const std::string& location) const;
  [[nodiscard]] Array read_external(const ::onnx::TensorProto& tensor,
                                    const graph::Spec& spec) const;

  std::filesystem::path model_;
  mutable std::set<std::filesystem::path> files_read_;
};

}  // namespace caper::onnx::detail
