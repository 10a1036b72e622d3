// Handing a graph's own operators to an AFU of your own. See docs/guides/your-unit-in-a-network.md.
#pragma once

#include <caper/graph/session.hpp>

namespace caper::graph {

/// A unit's result is not the reference's.
struct MismatchError : Error {
  using Error::Error;
};

/// What a unit is asked to compute: a node, for inputs of particular shapes.
struct Task {
  std::string layer{};
  std::string operation{};
  Attributes attributes{};
  std::vector<std::optional<Spec>> inputs{};  ///< Nothing for one that is left out.
  std::vector<Spec> outputs{};
};

/// Your hardware. What a call throws passes through the session unchanged.
class Unit {
 public:
  Unit() = default;
  Unit(const Unit&) = delete;
  Unit& operator=(const Unit&) = delete;
  virtual ~Unit() = default;

  /// Asked as a plan is made. A node that is declined runs as usual.
  [[nodiscard]] virtual bool accepts(const Task& /*task*/) { return true; }
  /// The inputs are row-major copies, which are the unit's own. Gives the task's outputs, whose
  /// floats may be of any width.
  virtual std::vector<Array> run(const Task& task, const std::vector<Array>& inputs) = 0;
  /// Called after a run has passed its check, with the largest error of any element as a fraction
  /// of the reference's largest magnitude.
  virtual void passed(const Task& /*task*/, double /*error*/) {}

  /// For the report: the AFU's name, and its counts so far.
  [[nodiscard]] virtual std::string place() const = 0;
  [[nodiscard]] virtual Statistics statistics() const = 0;
};

/// An element passes if it is within `absolute` + `relative` * |reference|.
struct Tolerance {
  /// By default it is 1e-4 for floats, 1e-2 for those of 16 bits or fewer, and 0 for other types.
  std::optional<double> relative{};
  /// By default it is `relative` times the reference's largest magnitude.
  std::optional<double> absolute{};
};

struct Offload {
  std::shared_ptr<Unit> unit{};
  /// Operators' names, or "Dense": [rows, depth] times [depth, columns] in floats, wherever
  /// a MatMul, a Gemm or an Einsum multiplies by a single matrix. None: every operator.
  std::vector<std::string> operations{};
  /// Patterns of layers' names, with * and ?. None: every layer.
  std::vector<std::string> layers{};
  /// Nothing: results are not checked.
  std::optional<Tolerance> tolerance = Tolerance{};
};

/// Offers the chosen nodes, in nested graphs too, to the unit, and gives their number. Units are
/// asked in the order in which they were added.
std::size_t offload(Graph& graph, const Offload& offload);

}  // namespace caper::graph
