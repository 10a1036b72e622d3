// A graph has no strings, but categories and labels need only be told apart. So each string becomes
// its place in a list of all those that the model mentions.
#pragma once

#include "host/libs/onnx/importer.hpp"

namespace caper::onnx::detail {

/// Rewrites the graph to use such indices, and refuses any node for which they won't do. Gives the
/// list for each input and output that was of strings.
std::map<std::string, Labels> number_strings(::onnx::GraphProto& graph);

}  // namespace caper::onnx::detail
