#include "host/libs/onnx/census.hpp"

#include <fmt/format.h>

#include "host/libs/onnx/importer.hpp"

namespace caper::onnx::detail {
namespace {

class Census {
 public:
  struct Extent {
    Index nodes = 0;
    int depth = 0;
  };

  Census(const ModelFunctions& functions, const LoadOptions& options)
      : functions_(functions), options_(options) {}

  // NOLINTNEXTLINE(misc-no-recursion): to kDeepest.
  Extent count(const Nodes& nodes, Index opset, int depth) {
    constexpr int kDeepest = 64;
    constexpr auto kMostNodes = static_cast<Index>(graph::detail::GraphImpl::kMostNodes);
    Extent all{nodes.size()};
    const auto add = [&](Extent inner) {
      all = {all.nodes + inner.nodes, std::max(all.depth, inner.depth + 1)};
      if (all.nodes > kMostNodes)
        refuse("it has at least {} nodes, and the limit is {}", all.nodes, kMostNodes);
      if (depth + inner.depth > kDeepest)
        refuse("its functions and bodies nest more than {} deep, or without end", kDeepest);
    };
    add({0, -1});
    newest = std::max(newest, opset);
    for (const ::onnx::NodeProto& node : nodes) {
      if (options_.plugins.contains(full_name(node))) continue;
      for (const ::onnx::AttributeProto& attribute : node.attribute()) {
        if (attribute.has_g()) add(count(attribute.g().node(), opset, depth + 1));
      }
      if (const ::onnx::FunctionProto* function = functions_.called_by(node)) {
        if (!extents_.contains(function)) {
          extents_[function] =
              count(function->node(), opset_in(function->opset_import(), opset), depth + 1);
        }
        add(extents_[function]);
      } else if (!supports(node.domain(), node.op_type(), std::min(opset, kNewestOpset))) {
        ++missing[full_name(node)];
      }
    }
    return all;
  }

  std::map<std::string, int> missing;
  Index newest = 0;

 private:
  const ModelFunctions& functions_;
  const LoadOptions& options_;
  std::map<const ::onnx::FunctionProto*, Extent> extents_;
};

}  // namespace

void require_operators(const ::onnx::ModelProto& model, const ModelFunctions& functions,
                       const LoadOptions& options) {
  Census census(functions, options);
  census.count(model.graph().node(), opset_in(model.opset_import(), 1), 0);
  std::vector<std::string> causes;
  if (!census.missing.empty()) {
    std::vector<std::string> names;
    names.reserve(census.missing.size());
    for (const auto& [name, count] : census.missing) {
      names.push_back(count == 1 ? name : fmt::format("{} ({} nodes)", name, count));
    }
    causes.push_back(fmt::format("these operators are not supported: {}", fmt::join(names, ", ")));
  }
  if (census.newest < 1 || census.newest > kNewestOpset) {
    causes.push_back(fmt::format(
        "it has opset {}, and the newest that is supported is {}: export it for that, or use "
        "onnx.version_converter",
        census.newest, kNewestOpset));
  }
  if (!causes.empty()) refuse("{}", fmt::join(causes, "; and "));
}

}  // namespace caper::onnx::detail
