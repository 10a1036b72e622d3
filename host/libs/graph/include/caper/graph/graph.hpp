// Building a graph of native operators, plugins and other graphs. Include <caper/graph.hpp>.
#pragma once

#include <caper/graph/array.hpp>
#include <map>
#include <variant>

namespace caper::graph {

namespace detail {
struct GraphImpl;
}

/// A plugin: an operator of your own, as host code or on an AFU of your own. A session makes one
/// call at a time. What a call throws passes through the session unchanged.
class Operator {
 public:
  Operator() = default;
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  /// The outputs for such inputs.
  [[nodiscard]] virtual std::vector<Spec> infer(const std::vector<Spec>& inputs) const = 0;
  /// All are row-major, and lie where the accelerator reads and writes them. Fill the outputs,
  /// leave the inputs as they are, and keep none.
  virtual void run(const std::vector<Array>& inputs, const std::vector<Array>& outputs) = 0;

  // For one with its own AFU.
  /// Called as a session opens, with its speed and profile: the time to open a Card.
  virtual void attach(const CardOptions& /*options*/) {}
  /// For the report: the AFU's name, and its counts so far.
  [[nodiscard]] virtual std::string place() const { return "host"; }
  [[nodiscard]] virtual Statistics statistics() const { return {}; }
};

/// A fixed size, or any. Those with one name need not agree: exporters often use names loosely.
struct Dimension {
  Dimension() = default;
  template <std::integral Size>
  Dimension(Size fixed) : size(static_cast<std::int64_t>(fixed)) {}
  Dimension(std::string symbol) : name(std::move(symbol)) {}
  Dimension(const char* symbol) : name(symbol) {}

  std::optional<std::int64_t> size{};
  std::string name{};
};

/// An input or an output. An input's type and shape are checked, and an output's only describe it.
struct Port {
  std::string name{};
  Type type = Type::Float32;
  std::optional<std::vector<Dimension>> shape{};  ///< Nothing: any rank.
};

using Attribute = std::variant<std::int64_t, double, std::string, Shape, std::vector<double>,
                               std::vector<std::string>, Array>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

/// A tensor in the graph that gave it, or in a copy of that. By default it is an optional input
/// that is left out.
class Value {
 public:
  explicit operator bool() const { return index_ >= 0; }

 private:
  friend struct detail::GraphImpl;

  std::int64_t index_ = -1;
  std::uint64_t id_ = 0;
};

using Values = std::vector<Value>;

/// A plain value, whose copies share their constants and plugins. It can't hold a cycle. Mistakes
/// throw ModelError: at once, or for shapes and types when those are inferred.
class Graph {
 public:
  Graph();
  Graph(const Graph& other);
  Graph(Graph&& other) noexcept;
  Graph& operator=(Graph other) noexcept;
  ~Graph();

  Value input(std::string name, Type type, std::vector<Dimension> shape);
  Value input(Port port);
  /// Its elements must not change while a session has the graph.
  Value constant(Array array);

  // `layer` names the node in reports and errors.
  /// A native operator, with the name, inputs, attributes and meaning that ONNX's opset 29 gives
  /// it.
  Value apply(const std::string& name, const Values& inputs, Attributes attributes = {},
              std::string layer = {});
  /// The same, for its first `outputs` outputs.
  Values apply_many(const std::string& name, const Values& inputs, std::size_t outputs,
                    Attributes attributes = {}, std::string layer = {});
  /// A plugin.
  Value apply(std::shared_ptr<Operator> plugin, const Values& inputs, std::string layer = {});
  Values apply_many(std::shared_ptr<Operator> plugin, const Values& inputs, std::size_t outputs,
                    std::string layer = {});
  /// A graph as an operator. Its nodes join this graph's, as `layer`/their names, and fuse with
  /// them.
  Value apply(const Graph& inner, const Values& inputs, const std::string& layer = {});
  Values apply_many(const Graph& inner, const Values& inputs, const std::string& layer = {});

  void output(std::string name, Value value);
  void output(Port port, Value value);

  [[nodiscard]] const std::vector<Port>& inputs() const;
  [[nodiscard]] const std::vector<Port>& outputs() const;
  /// The outputs for such inputs, both in order. It needs no card. Throws InputError, also if a
  /// shape depends on an input's elements.
  [[nodiscard]] std::vector<Spec> infer(const std::vector<Spec>& inputs) const;

 private:
  friend struct detail::GraphImpl;

  std::unique_ptr<detail::GraphImpl> impl_;
};

}  // namespace caper::graph
