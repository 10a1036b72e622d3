// Products that are spelt with indices, as stacks of matrix multiplies.
#include "host/libs/graph/operators/term.hpp"

namespace caper::graph::detail {
namespace {

bool has_label(std::string_view labels, char label) {
  return labels.find(label) != std::string::npos;
}

/// A view with a label for each axis. Those of an ellipsis are the characters from 1 on.
struct Labelled {
  [[nodiscard]] View ordered(std::string_view order) const {
    Shape axes;
    for (const char label : order) axes.push_back(static_cast<Index>(labels.find(label)));
    return view.permuted(axes);
  }
  [[nodiscard]] Shape sizes(std::string_view chosen) const {
    Shape shape;
    for (const char label : chosen) shape.push_back(view.shape[labels.find(label)]);
    return shape;
  }

  View view;
  std::string labels;
};

/// An ellipsis stands for the last of the `kMostDimensions` labels, so that it broadcasts.
std::string labels_in(std::string term, std::size_t rank) {
  const std::size_t dots = term.find("...");
  if (dots != std::string::npos) term.erase(dots, 3);
  if (!std::ranges::all_of(term, [](unsigned char letter) { return std::isalpha(letter) != 0; }))
    refuse("its equation has something other than letters in {:?}", term);
  for (std::size_t label = kMostDimensions; dots != std::string::npos && term.size() < rank;)
    term.insert(dots, 1, static_cast<char>(label--));
  return term;
}

/// A label that is repeated takes the diagonal.
Labelled operand_for(View view, std::string labels) {
  if (labels.size() != view.rank())
    refuse("its equation has {} labels for the shape {}", labels.size(), text_of(view.shape));
  for (std::size_t axis = labels.size(); axis-- > 0;) {
    const std::size_t first = labels.find(labels[axis]);
    if (first == axis) continue;
    if (view.shape[first] != view.shape[axis])
      refuse("a diagonal of {} is not square", text_of(view.shape));
    view.strides[first] += view.strides[axis];
    view = view.at(axis, 0);
    labels.erase(axis, 1);
  }
  return {view, labels};
}

Labelled summed(Tracer& tracer, const Labelled& x, const std::string& kept) {
  Shape axes;
  std::string left;
  for (Index axis = 0; const char label : x.labels) {
    has_label(kept, label) ? left.push_back(label) : axes.push_back(axis);
    ++axis;
  }
  if (axes.empty()) return x;
  return {tracer.reshape(tracer.reduce(x.view, Reduction::Sum, axes), x.sizes(left)), left};
}

Labelled multiplied(Tracer& tracer, Labelled a, Labelled b, const std::string& kept) {
  a = summed(tracer, a, kept + b.labels);
  b = summed(tracer, b, kept + a.labels);
  std::string stack;
  std::string rows;
  std::string depth;
  std::string columns;
  for (const char label : a.labels)
    (!has_label(b.labels, label) ? rows : has_label(kept, label) ? stack : depth) += label;
  for (const char label : b.labels) {
    if (!has_label(a.labels, label)) columns += label;
  }
  const Shape shared = broadcast_shape(a.sizes(depth), b.sizes(depth));
  const auto matrices = [&](const Labelled& x, const std::string& own) {
    const View all = x.ordered(stack + own + depth).broadcast(joined(x.sizes(stack + own), shared));
    return tracer.reshape(all, joined(x.sizes(stack), {count_of(x.sizes(own)), count_of(shared)}));
  };
  const View product = tracer.matmul(matrices(a, rows), matrices(b, columns).transposed());
  const Shape shape =
      joined(part_of(product.shape, 0, stack.size()), joined(a.sizes(rows), b.sizes(columns)));
  return {tracer.reshape(product, shape), stack + rows + columns};
}

Views lower_einsum(OperatorCall& call) {
  call.require_number();
  call.require_one_type();
  std::string equation = call.text("equation", "");
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  std::string terms = equation.substr(0, arrow) + ",";
  if (std::ranges::count(terms, ',') != std::ssize(call.in))
    refuse("the equation {:?} is not for {} inputs", equation, call.in.size());
  std::vector<Labelled> operands;
  std::map<char, int> counts;
  for (std::size_t start = 0; const View& view : call.in) {
    const std::size_t comma = terms.find(',', start);
    const std::string labels = labels_in(terms.substr(start, comma - start), view.rank());
    for (const char label : labels) ++counts[label];
    operands.push_back(operand_for(view, labels));
    start = comma + 1;
  }
  std::string result;
  std::size_t unnamed = 0;
  for (const auto& [label, count] : counts) {
    if (label < 'A') ++unnamed;
    if (label < 'A' || count == 1) result += label;
  }
  if (arrow != std::string::npos) {
    const std::string term = equation.substr(arrow + 2);
    result = labels_in(term, labels_in(term, 0).size() + unnamed);
  }
  for (const char label : result) {
    if (!counts.contains(label) || std::ranges::count(result, label) > 1)
      refuse("the result's label {} is new or repeated", label);
  }
  // For each operand, the labels that the result or a later one has.
  std::vector<std::string> kept{result};
  for (std::size_t i = operands.size(); i-- > 1;) {
    std::set<char> labels(kept.back().begin(), kept.back().end());
    labels.insert(operands[i].labels.begin(), operands[i].labels.end());
    kept.emplace_back(labels.begin(), labels.end());
  }
  Labelled product = operands[0];
  for (std::size_t i = 1; i < operands.size(); ++i)
    product = multiplied(call.tracer, product, operands[i], kept[kept.size() - 1 - i]);
  return {summed(call.tracer, product, result).ordered(result)};
}

/// Each group multiplies the rows that chose it, so no weights are copied.
Views lower_grouped_matmul(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  call.require_one_type(0, 2);
  call.require_rank(0, 2, 2);
  call.require_rank(1, 3, 3);
  call.require_rank(2, 2, 2);
  const View weights = call.flag("transB") ? call[1].transposed() : call[1];
  const Index choices = call[2].shape[1];
  call.require_shape(2, {call[0].shape[0], choices});
  call.require_shape(3, {weights.shape[0], weights.shape[2]});
  const Shape shape = joined(call[2].shape, {weights.shape[2]});
  if (count_of(shape) == 0) return {tracer.scalar(0, weights.type).broadcast(shape)};
  std::map<Index, Shape> chosen;
  for (Index place = 0; const Index group : tracer.integers(call[2])) {
    if (group < 0 || group >= weights.shape[0]) refuse("there is no group {}", group);
    chosen[group].push_back(place++);
  }
  Views parts;
  Shape order;
  for (const auto& [group, places] : chosen) {
    const Term rows = Term(call, tracer.list(places)) / static_cast<double>(choices);
    parts.push_back(tracer.matmul(gather(tracer, call[0], rows, 0), weights.at(0, group),
                                  call[3] ? call[3].at(0, group) : View()));
    order = joined(std::move(order), places);
  }
  const View all = gather(tracer, tracer.concatenate(parts, 0), tracer.list(inverse_of(order)), 0);
  return {tracer.reshape(all, shape)};
}

constexpr auto kEinsum = std::to_array<NativeOperator>({
    {"Einsum", 1, NativeOperator::kMany, "equation", lower_einsum},
    {"GroupedMatMul", 3, 4, "transB", lower_grouped_matmul},
});

}  // namespace

std::span<const NativeOperator> einsum_operators() { return kEinsum; }

}  // namespace caper::graph::detail
