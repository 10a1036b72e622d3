// What If, Loop and Scan require of their bodies.
#include "host/libs/onnx/importer.hpp"

namespace caper::onnx::detail {
namespace {

/// Some exporters have a Loop's counter and condition in vectors of one element.
void note_ranks(Node& loop, const ::onnx::GraphProto& body) {
  for (int slot = 0; const char* name : {"counter_rank", "condition_rank"}) {
    const auto& type = body.input(slot++).type().tensor_type();
    loop.attributes[name] = Index{std::min(type.shape().dim_size(), 1)};
  }
}

}  // namespace

std::vector<::onnx::GraphProto*> check_bodies(Node& node,
                                              std::map<std::string, ::onnx::GraphProto>& bodies) {
  const std::string& operation = node.proto.op_type();
  const bool branches = operation == "If";
  const bool loops = operation == "Loop";
  if (loops && node.inputs.size() < 2) node.inputs.resize(2);
  const Index inputs = std::ssize(node.inputs);
  for (std::size_t slot = loops ? 2 : 0; slot < node.inputs.size(); ++slot) {
    if (!node.inputs[slot]) refuse("input {} is missing", slot);
  }
  if (branches && inputs != 1) refuse("it takes one input, not {}", inputs);
  Index states = loops ? inputs - 2 : 0;
  if (operation == "Scan") {
    const auto* scanned = graph::detail::attribute_in<Index>(node.attributes, "num_scan_inputs");
    if (scanned == nullptr || *scanned < 1 || *scanned > inputs)
      refuse("num_scan_inputs must be from 1 to its {} inputs", inputs);
    states = inputs - *scanned;
  }
  node.attributes["states"] = states;
  const Index takes = branches ? 0 : inputs;
  const Index gives = std::max(states, static_cast<Index>(node.outputs)) + (loops ? 1 : 0);
  std::vector<::onnx::GraphProto*> ordered;
  for (const char* name :
       branches ? std::vector{"then_branch", "else_branch"} : std::vector{"body"}) {
    if (!bodies.contains(name)) refuse("it needs the attribute {}", name);
    const ::onnx::GraphProto& body = *ordered.emplace_back(&bodies[name]);
    if (body.input_size() == takes && body.output_size() >= gives) continue;
    refuse("its {} has {} inputs and {} outputs, but must have {} and {}", name, body.input_size(),
           body.output_size(), takes, gives);
  }
  if (loops) note_ranks(node, *ordered[0]);
  return ordered;
}

}  // namespace caper::onnx::detail
