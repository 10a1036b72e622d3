// caper::onnx: ONNX models as graphs. See docs/libraries/onnx.md. Link caper::onnx.
//
// Any thread may call these functions. They block while they read, and open no card.
#pragma once

#include <caper/graph.hpp>
#include <set>

namespace caper::onnx {

/// A graph has no strings and no maps, so such inputs and outputs come with these.
struct Labels {
  /// True: the output is [rows, classes], and stands for ZipMap's maps from label to score. False:
  /// it holds indices into `names`, and stands for strings. In an input, a string that is not there
  /// may have any greater index.
  bool of_columns = false;
  std::vector<std::int64_t> numbers{};  ///< Either these,
  std::vector<std::string> names{};     ///< or these.
};

struct Model {
  graph::Graph graph{};
  std::map<std::string, Labels> labels{};           ///< By input or output.
  std::set<std::filesystem::path> external_data{};  ///< The other files that were read.
  /// Those that are also listed as inputs, and so may be named in LoadOptions::fed.
  std::vector<graph::Port> initialisers{};
};

struct LoadOptions {
  using Maker = std::function<std::shared_ptr<graph::Operator>(const graph::Attributes&)>;

  /// Makes a plugin for each node of such a name: "Op", or "domain.Op" outside ONNX's own domain.
  /// It takes the place of a native operator.
  std::map<std::string, Maker> plugins{};
  /// Initialisers that become inputs, which every run must then supply.
  std::set<std::string> fed{};
};

/// Whether there is such an operator. A model may still be refused for its attributes or types.
/// `opset` is that of ONNX's own domain.
bool supports(std::string_view domain, std::string_view operation, std::int64_t opset);

/// Throws graph::ModelError, which names all the operators that are not supported.
Model load(const std::filesystem::path& path, const LoadOptions& options = {});
/// From a file's bytes, which need not outlive the call. External data is refused.
Model parse(std::string_view bytes, const LoadOptions& options = {});

/// A TensorProto in a file of its own, as in ONNX's test cases. Throws graph::InputError.
graph::Array load_tensor(const std::filesystem::path& path);

}  // namespace caper::onnx
