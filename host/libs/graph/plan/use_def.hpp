#pragma once

#include "host/libs/graph/plan/program.hpp"

namespace caper::graph::detail {

/// Who writes and who reads each of a program's buffers, as they were when this was made.
class UseDef {
 public:
  explicit UseDef(Program& program);

  /// The one step that writes the view's buffer, or null.
  [[nodiscard]] Step* writer_of(const View& view) const;
  /// The same, if the view is just what that step gives.
  [[nodiscard]] Step* producer_of(const View& view) const;
  [[nodiscard]] Step* producer_of(const View& view, Kind kind) const;
  [[nodiscard]] Step* producer_of(const View& view, Function function) const;
  /// Whether only one operand reads it, so that its producer may be changed.
  [[nodiscard]] bool has_single_use(const View& view) const { return has_uses(view, 1); }
  [[nodiscard]] bool has_uses(const View& view, Index operands) const;
  /// The value of a constant of one element.
  [[nodiscard]] std::optional<double> scalar(const View& view) const;

  /// Takes note that `to` now writes what `from` did.
  void moved(const Step& from, Step& to);

 private:
  struct Use {
    Step* writer = nullptr;
    Index writers = 0;
    Index readers = 0;
  };

  [[nodiscard]] const Use* use_of(const View& view) const;

  Program& program_;
  std::vector<Use> uses_;
};

/// The order that makes `to` of `from`, if there is one.
std::optional<Shape> permutation_between(const View& from, const View& to);
/// For a step that makes each element of `result` from the same one of `operand`: the view of the
/// operand that `view` is of the result, if it covers all of that and strides can express it.
std::optional<View> seen_through(const View& view, const View& result, const View& operand);
/// Adds "+" and the operation to a fused step's name. Each kind is named once.
void name_as_part(Step& fused, const std::string& operation);
/// Removes the steps whose results no output or page needs.
void remove_dead_steps(Program& program);

}  // namespace caper::graph::detail
