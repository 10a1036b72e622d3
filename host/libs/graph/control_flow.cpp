#include "host/libs/graph/control_flow.hpp"

#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/memory.hpp"
#include "host/libs/graph/operators/operators.hpp"

namespace caper::graph::detail {
namespace {

/// The refusals are kept apart from the bodies' runs, so that a plugin's exception passes
/// unchanged.
class ControlFlow {
 public:
  ControlFlow(const Node& node, std::vector<Array> inputs, const RunBody& run_body)
      : node_(node), body_(node.bodies[0]), inputs_(std::move(inputs)), run_body_(run_body) {}

  std::vector<Array> branch() {
    return run_body_(node_.bodies[scalar(inputs_[0]) != 0 ? 0 : 1], inputs_);
  }

  std::vector<Array> loop() {
    const Index most = inputs_[0] ? scalar(inputs_[0]) : INT64_MAX;
    if (!inputs_[1]) inputs_[1] = Array::scalar(true);
    // The condition is carried as the states are.
    const std::size_t carried = 1 + count("states");
    passes_.resize(body_.outputs.size() - carried);
    for (Index pass = 0; pass < most && scalar(inputs_[1]) != 0; ++pass) {
      inputs_[0] = in_rank(Array::scalar(pass), "counter_rank");
      inputs_[1] = in_rank(Array::scalar(true), "condition_rank");
      run_pass(1, carried);
    }
    return results(2, carried - 1);
  }

  std::vector<Array> scan() {
    const std::size_t states = count("states");
    passes_.resize(body_.outputs.size() - states);
    std::vector<Array> whole;
    Views scanned;
    Index length = 0;
    checked([&] {
      for (std::size_t i = 0; i < count("num_scan_inputs"); ++i) {
        const View view = along(View::of(whole.emplace_back(inputs_[states + i])), "input", i);
        if (i > 0 && view.shape[0] != length)
          refuse("its inputs have the lengths {} and {}", length, view.shape[0]);
        length = scanned.emplace_back(view).shape[0];
      }
    });
    for (Index pass = 0; pass < length; ++pass) {
      for (std::size_t i = 0; i < scanned.size(); ++i)
        inputs_[states + i] = scanned[i].at(0, pass).array(whole[i].owner());
      run_pass(0, states);
    }
    return results(0, states);
  }

 private:
  void checked(const std::function<void()>& work) const {
    with_context<ModelError>(context_of(node_), work);
  }

  [[nodiscard]] std::size_t count(std::string_view name) const {
    return static_cast<std::size_t>(*attribute_in<Index>(node_.attributes, name));
  }

  [[nodiscard]] Index scalar(const Array& array) const {
    if (array.size() == 1) return read_all<Index>(View::of(array))[0];
    throw ModelError(context_of(node_), "a condition or a count has the shape " +
                                            text_of(array.shape()) + ", and is no scalar");
  }

  [[nodiscard]] Array in_rank(const Array& one, std::string_view rank) const {
    return count(rank) == 0 ? one : View::of(one).with_axis(0).array(one.owner());
  }

  [[nodiscard]] Index listed(const std::string& name, std::size_t i) const {
    const auto* list = attribute_in<Shape>(node_.attributes, name);
    if (list != nullptr && i >= list->size()) refuse("{} is too short", name);
    return list == nullptr ? 0 : (*list)[i];
  }

  /// With the axis that is scanned first, and in the order of the passes.
  [[nodiscard]] View along(View view, const std::string& side, std::size_t i) const {
    const std::size_t axis = axis_in(listed("scan_" + side + "_axes", i), view.rank());
    view = view.permuted(with_first(axis, view.rank()));
    const bool reversed = listed("scan_" + side + "_directions", i) != 0;
    return reversed ? view.sliced(0, view.shape[0] - 1, view.shape[0], -1) : view;
  }

  /// The body's first `carried` outputs replace its inputs from `first` on.
  void run_pass(std::size_t first, std::size_t carried) {
    std::vector<Array> outputs = run_body_(body_, inputs_);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      (i < carried ? inputs_[first + i] : passes_[i - carried].emplace_back()) =
          std::move(outputs[i]);
    }
  }

  [[nodiscard]] Array stacked(std::size_t i) const {
    const std::vector<Array>& parts = passes_[i];
    const Port& port = body_.outputs[body_.outputs.size() - passes_.size() + i];
    Spec part{port.type, {}};
    for (const Dimension& each : port.shape.value_or(std::vector<Dimension>()))
      part.shape.push_back(each.size.value_or(0));
    if (!parts.empty()) part = parts[0].spec();
    Shape shape = part.shape;
    const std::size_t axis = axis_in(listed("scan_output_axes", i), shape.size() + 1);
    shape.insert(shape.begin() + static_cast<Index>(axis), std::ssize(parts));
    Array all = uninitialised(part.type, shape);
    const View rows = along(View::of(all), "output", i);
    for (Index pass = 0; const Array& array : parts) {
      if (array.spec() != part) {
        refuse("its output {} is {} in one pass and {} in another", port.name, text_of(part.shape),
               text_of(array.shape()));
      }
      copy_elements(View::of(array), rows.at(0, pass++));
    }
    return all;
  }

  [[nodiscard]] std::vector<Array> results(std::size_t first, std::size_t states) const {
    const auto last_states = std::span(inputs_).subspan(first, states);
    std::vector<Array> outputs(last_states.begin(), last_states.end());
    checked([&] {
      for (std::size_t i = 0; i < passes_.size(); ++i) outputs.push_back(stacked(i));
    });
    return outputs;
  }

  const Node& node_;
  const GraphImpl& body_;
  std::vector<Array> inputs_;
  const RunBody& run_body_;
  std::vector<std::vector<Array>> passes_;  ///< For each scan output, what each pass gave.
};

}  // namespace

std::vector<Array> run_control_flow(const Node& node, const std::vector<Array>& inputs,
                                    const RunBody& run_body) {
  ControlFlow flow(node, inputs, run_body);
  return node.is("If") ? flow.branch() : node.is("Loop") ? flow.loop() : flow.scan();
}

}  // namespace caper::graph::detail
