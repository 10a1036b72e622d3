// What can be told about nodes before they are imported.
#pragma once

#include <onnx/onnx_pb.h>

#include <set>

namespace caper::onnx::detail {

using Nodes = google::protobuf::RepeatedPtrField<::onnx::NodeProto>;

inline bool is_own_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }
/// "Op", or "domain.Op" outside ONNX's own domain.
std::string full_name(std::string_view domain, std::string_view operation);
inline std::string full_name(const ::onnx::NodeProto& node) {
  return full_name(node.domain(), node.op_type());
}
std::string layer_of(const ::onnx::NodeProto& node);

/// The tensors that the node's bodies read from the graphs around them.
std::set<std::string> captured_names(const ::onnx::NodeProto& node);
/// Each after those that it reads, and otherwise as in the file. Refuses a cycle.
std::vector<::onnx::NodeProto*> in_order(Nodes& nodes);

}  // namespace caper::onnx::detail
