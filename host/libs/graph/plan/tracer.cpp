#include "host/libs/graph/plan/tracer.hpp"

#include <algorithm>

#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/kernels/kernels.hpp"
#include "host/libs/graph/memory.hpp"

namespace caper::graph::detail {
namespace {

/// Such a step costs little, and gives the same in planning as in the run.
bool is_index_arithmetic(const Step& step) {
  constexpr Index kMostIndices = 1024;
  const auto is_indices = [](const View& view) {
    return !view || (!is_float(view.type) && view.size() <= kMostIndices);
  };
  return step.kind != Kind::Plugin && !step.is_random && std::ranges::all_of(step.in, is_indices) &&
         std::ranges::all_of(step.out, is_indices);
}

}  // namespace

View Tracer::add(Buffer buffer, Type type, const Shape& shape, const Shape& strides) {
  buffer.bytes = count_of(shape) * bytes_of(type);
  program.buffers.push_back(std::move(buffer));
  producer_nodes_.push_back(first_steps_.size() - 1);
  return {
      .buffer = std::ssize(program.buffers) - 1, .type = type, .shape = shape, .strides = strides};
}

View Tracer::input(Index number, const Spec& spec, const Array& elements) {
  count_of(spec.shape);
  return add({.kind = Buffer::Kind::Input,
              .data = static_cast<std::byte*>(elements.data()),
              .place = number},
             spec.type, spec.shape, elements ? elements.strides() : row_major_strides(spec.shape));
}

View Tracer::constant(const Array& array) {
  return add({.kind = Buffer::Kind::Constant,
              .data = static_cast<std::byte*>(array.data()),
              .owner = array.owner()},
             array.type(), array.shape(), array.strides());
}

View Tracer::scalar(double value, Type type) {
  const Array array = uninitialised(type, {});
  Cursor(View::of(array)).write(&value, 1);
  return constant(array);
}

View Tracer::list(const Shape& values) {
  return constant(Array(static_cast<const std::vector<Index>&>(values), {values.size()}));
}

View Tracer::page(const Array& array) {
  View view = constant(array);
  program.buffer_of(view).kind = Buffer::Kind::Page;
  return view;
}

View Tracer::temporary(Type type, const Shape& shape, const Shape& order) {
  count_of(shape);
  if (std::ranges::is_sorted(order)) return add({}, type, shape, row_major_strides(shape));
  const Shape in_order = View{.shape = shape, .strides = shape}.permuted(order).shape;
  return add({}, type, in_order, row_major_strides(in_order)).permuted(inverse_of(order));
}

void Tracer::begin(const std::string& layer, const std::string& operation) {
  if (in_function) return;
  layer_ = layer;
  operation_ = operation;
  first_steps_.push_back(program.steps.size());
}

void Tracer::emit(Step step) {
  const auto is_empty = [](const View& view) { return !view || view.size() == 0; };
  if (std::ranges::all_of(step.out, is_empty)) {
    // So that it counts as known, and has an address.
    for (const View& view : step.out) {
      if (view && program.buffer_of(view).bytes == 0) {
        program.buffer_of(view).kind = Buffer::Kind::Constant;
      }
    }
    return;
  }
  if (program.steps.size() >= kMostSteps)
    refuse("the plan is past its limit of {} steps", kMostSteps);
  step.layer = layer_;
  step.operation = operation_;
  program.steps.push_back(std::move(step));
}

bool Tracer::try_emit(const Step& step) {
  if (program.is_constant(step.in[0]) || !target_.accepts(step)) return false;
  emit(step);
  return true;
}

void Tracer::run_now(const Step& step) {
  Views in = step.in;
  Views out = step.out;
  for (View& view : in) view = program.bound(view);
  for (View& view : out) {
    if (Buffer& buffer = program.buffer_of(view); buffer.data == nullptr) {
      require_memory(folded_bytes_ += buffer.bytes, "the constants");
      const std::shared_ptr<std::byte> memory = allocate(buffer.bytes);
      buffer.data = memory.get();
      buffer.owner = memory;
    }
    view = program.bound(view);
  }
  run_on_host(step, in, out);
}

void Tracer::end() {
  const auto own = std::span(program.steps).subspan(first_steps_.back());
  // The buffers that these steps write, less those that something unknown flows into.
  std::set<Index> known;
  for (const Step& step : own) {
    for (const View& view : step.out) {
      if (view && program.buffer_of(view).kind == Buffer::Kind::Temporary)
        known.insert(view.buffer);
    }
  }
  const auto is_known = [&](const View& view) {
    return !view || program.is_constant(view) || known.contains(view.buffer);
  };
  const auto folds = [&](const Step& step) {
    return step.kind != Kind::Plugin && !step.is_random && std::ranges::all_of(step.in, is_known) &&
           std::ranges::all_of(step.out, is_known);
  };
  for (std::size_t before = 0; std::exchange(before, known.size()) != known.size();) {
    for (const Step& step : own) {
      if (folds(step)) continue;
      for (const View& view : step.out) known.erase(view.buffer);
    }
  }
  if (known.empty()) return;
  for (const Step& step : own) {
    if (folds(step)) run_now(step);
  }
  const auto first = program.steps.begin() + static_cast<Index>(first_steps_.back());
  program.steps.erase(std::remove_if(first, program.steps.end(), folds), program.steps.end());
  for (const Index buffer : known) {
    program.buffers[static_cast<std::size_t>(buffer)].kind = Buffer::Kind::Constant;
  }
}

Array Tracer::evaluate(const View& view) {
  std::set<Index> missing;
  std::set<std::size_t, std::greater<>> nodes;
  const auto need = [&](const View& wanted) {
    if (!wanted || wanted.size() == 0) return;
    const Buffer& buffer = program.buffer_of(wanted);
    if (buffer.kind == Buffer::Kind::Page) refuse("a shape depends on the cache's elements");
    if (buffer.kind == Buffer::Kind::Input) {
      if (buffer.data == nullptr) throw NeedsElements{buffer.place};
      inputs_read_.insert(buffer.place);
    } else if (buffer.data == nullptr) {
      missing.insert(wanted.buffer);
      nodes.insert(producer_nodes_[static_cast<std::size_t>(wanted.buffer)]);
    }
  };
  need(view);
  std::vector<const Step*> backwards;
  const auto is_missing = [&](const View& out) { return missing.contains(out.buffer); };
  // It gains earlier nodes as it is walked.
  for (const std::size_t node : nodes) {
    const bool last = node + 1 == first_steps_.size();
    for (auto i = last ? program.steps.size() : first_steps_[node + 1]; i-- > first_steps_[node];) {
      const Step& step = program.steps[i];
      if (std::ranges::none_of(step.out, is_missing)) continue;
      if (!last && !is_index_arithmetic(step)) throw NeedsRun{};
      backwards.push_back(&step);
      std::ranges::for_each(step.in, need);
    }
  }
  std::for_each(backwards.rbegin(), backwards.rend(), [&](const Step* step) { run_now(*step); });
  return program.bound(view).array(program.buffer_of(view).owner);
}

Shape Tracer::integers(const View& view) {
  // An expanded scalar could be far longer than any list that an operator takes.
  constexpr Index kLongestList = 1 << 20;
  if (is_float(view.type) || view.size() > kLongestList) {
    refuse("it needs a short list of integers, not {} of {}", text_of(view.shape),
           name_of(view.type));
  }
  return read_all<Index>(View::of(evaluate(view)));
}

double Tracer::number(const View& view) {
  if (view.size() != 1) refuse("it needs a scalar, not the shape {}", text_of(view.shape));
  return read_all<double>(View::of(evaluate(view)))[0];
}

View Tracer::map(Function function, const Views& operands, std::optional<Type> type, Step step) {
  Shape shape;
  for (const View& operand : operands) shape = broadcast_shape(shape, operand.shape);
  // It keeps an operand's layout, so that an image's channels stay last.
  const auto model = std::ranges::find(operands, shape, &View::shape);
  View out = temporary(type.value_or(operands.back().type), shape,
                       model == operands.end() ? Shape() : model->stride_order());
  step.kind = Kind::Map;
  step.function = function;
  step.in = operands;
  step.out = {out};
  emit(std::move(step));
  return out;
}

View Tracer::map_with(Function function, const View& x, double y) {
  return map(function, {x, scalar(y, x.type)});
}

void Tracer::copy(const View& from, const View& to) {
  emit({.kind = Kind::Copy, .in = {from.broadcast(to.shape)}, .out = {to}});
}

View Tracer::cast(const View& x, Type type) {
  if (!x || x.type == type) return x;
  View out = temporary(type, x.shape, x.stride_order());
  copy(x, out);
  return out;
}

View Tracer::row_major(const View& x) {
  if (!x || x.is_row_major()) return x;
  View out = temporary(x.type, x.shape);
  copy(x, out);
  return out;
}

View Tracer::reshape(const View& x, const Shape& shape) {
  if (const std::optional<View> same = x.reshaped(shape)) return *same;
  View copy = row_major(x);
  copy.shape = shape;
  copy.strides = row_major_strides(shape);
  return copy;
}

View Tracer::concatenate(const Views& parts, std::size_t axis) {
  Shape shape = parts[0].shape;
  shape[axis] = 0;
  for (const View& part : parts) {
    Shape others = part.shape;
    if (others.size() == shape.size()) others[axis] = shape[axis];
    if (others != shape) {
      refuse("the shapes {} and {} differ off the axis {}", text_of(parts[0].shape),
             text_of(part.shape), axis);
    }
    shape[axis] += part.shape[axis];
  }
  if (const auto all = std::ranges::find(parts, shape, &View::shape); all != parts.end())
    return *all;
  View out = temporary(parts[0].type, shape, parts[0].stride_order());
  Index first = 0;
  for (const View& part : parts) {
    copy(part, out.sliced(axis, first, part.shape[axis]));
    first += part.shape[axis];
  }
  return out;
}

View Tracer::reduce(const View& x, Reduction reduction, const Shape& axes) {
  Shape shape = x.shape;
  for (const Index axis : axes) shape[static_cast<std::size_t>(axis)] = 1;
  const bool index = reduction == Reduction::ArgMin || reduction == Reduction::ArgMax;
  View out = temporary(index ? Type::Int64 : x.type, shape);
  const Shape order = with_last(axes, x.rank());
  emit({.kind = Kind::Reduce,
        .in = {x.permuted(order)},
        .out = {out.permuted(order)},
        .reduction = reduction,
        .axes = axes.size()});
  return out;
}

View Tracer::matmul(Step step, Type type) {
  const View& a = step.in[kA];
  const View& b = step.in[kB];
  if (a.extent(-1) != b.extent(-2)) {
    refuse("{} can't be multiplied by {}", text_of(a.shape), text_of(b.shape));
  }
  const Shape stack =
      broadcast_shape(part_of(a.shape, 0, a.rank() - 2), part_of(b.shape, 0, b.rank() - 2));
  View out = temporary(type, joined(stack, {a.extent(-2), b.extent(-1)}));
  if (step.input(kBias)) static_cast<void>(step.in[kBias].broadcast(out.shape));
  step.kind = Kind::Matmul;
  step.out = {out};
  emit(std::move(step));
  return out;
}

View Tracer::matmul(const View& a, const View& b, const View& bias) {
  return matmul({.in = {a, b, bias}}, a.type);
}

View Tracer::on_host(const Spec& result, Views in, Step::Code code) {
  View out = temporary(result.type, result.shape);
  emit({.kind = Kind::Code, .in = std::move(in), .out = {out}, .code = std::move(code)});
  return out;
}

}  // namespace caper::graph::detail
