// What operators are written with. Each call gives a view at once, and adds the steps that fill it.
#pragma once

#include <set>

#include "host/libs/graph/plan/target.hpp"

namespace caper::graph::detail {

/// An input's elements decide a shape, and only its type and shape were given.
struct NeedsElements {
  Index input;
};

/// A shape depends on what earlier nodes compute, so they must run before this one is planned.
struct NeedsRun {};

class Tracer {
 public:
  static constexpr std::size_t kMostSteps = 1 << 20;

  explicit Tracer(const Target& target) : target_(target) {}

  /// Its elements are read only if a shape depends on them.
  View input(Index number, const Spec& spec, const Array& elements);
  View constant(const Array& array);
  View scalar(double value, Type type);
  View list(const Shape& values);
  /// Memory that outlives the run.
  View page(const Array& array);
  /// `order` has the axes from the longest stride to the shortest. By default it is row-major.
  View temporary(Type type, const Shape& shape, const Shape& order = {});

  /// The steps between these two are named so, and those of constants alone are then folded.
  void begin(const std::string& layer, const std::string& operation);
  void end();
  void emit(Step step);
  /// Emits a step that the host has no form of, if the card takes it.
  bool try_emit(const Step& step);

  /// The elements, worked out now. Throws NeedsRun if that takes more of the earlier nodes' work
  /// than arithmetic on a few integers.
  Array evaluate(const View& view);
  Shape integers(const View& view);
  double number(const View& view);
  /// The numbers of the inputs whose elements evaluate() has read.
  [[nodiscard]] const std::set<Index>& inputs_read() const { return inputs_read_; }

  /// `step` gives the parameters. The output has the last operand's type, unless one is given.
  View map(Function function, const Views& operands, std::optional<Type> type = {}, Step step = {});
  /// With a scalar of the same type as its second operand.
  View map_with(Function function, const View& x, double y);
  void copy(const View& from, const View& to);
  View cast(const View& x, Type type);
  View row_major(const View& x);
  View reshape(const View& x, const Shape& shape);
  View concatenate(const Views& parts, std::size_t axis);
  /// Keeps the sorted `axes` as 1.
  View reduce(const View& x, Reduction reduction, const Shape& axes);
  /// Of matrices or stacks of them.
  View matmul(Step step, Type type);
  View matmul(const View& a, const View& b, const View& bias = {});
  /// A row-major output that `code` fills.
  View on_host(const Spec& result, Views in, Step::Code code);

  [[nodiscard]] const Target& target() const { return target_; }

  Program program;
  /// While an operator's function body is traced, its nodes count as that operator.
  bool in_function = false;
  std::map<Index, Views> sequences;  ///< By buffer, the items of those that are known.

 private:
  View add(Buffer buffer, Type type, const Shape& shape, const Shape& strides);
  void run_now(const Step& step);

  const Target& target_;
  std::string layer_;
  std::string operation_;
  std::vector<std::size_t> first_steps_{0};  ///< By node, which is a call of begin().
  std::vector<std::size_t> producer_nodes_;  ///< By buffer, the node whose steps write it.
  Index folded_bytes_ = 0;
  std::set<Index> inputs_read_;
};

}  // namespace caper::graph::detail
