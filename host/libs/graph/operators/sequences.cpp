// Sequences of tensors. A sequence's value is one tensor of bytes, so that it passes through bodies
// and stages as any other does. Within a stage its items are known, and the bytes are never made.
#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/memory.hpp"
#include "host/libs/graph/operators/operators.hpp"

namespace caper::graph::detail {
namespace {

/// The bytes are this and the elements, for each item in turn.
struct ItemHeader {
  Index type;
  Index rank;
  std::array<Index, kMostDimensions> shape;
};

/// Where an item's elements lie, after its header at `start`.
View elements_after(const View& bytes, Index start, const Spec& spec) {
  return View::of(Array::borrow(bytes.data() + start + sizeof(ItemHeader), spec.type, spec.shape));
}

Index item_bytes(const Spec& spec) {
  return Index{sizeof(ItemHeader)} + (count_of(spec.shape) * bytes_of(spec.type) + 7) / 8 * 8;
}

void write_items(const Views& items, const Views& out) {
  std::memset(out[0].data(), 0, static_cast<std::size_t>(out[0].size()));
  for (Index start = 0; const View& item : items) {
    ItemHeader header{static_cast<Index>(item.type), std::ssize(item.shape), {}};
    std::ranges::copy(item.shape, header.shape.begin());
    std::memcpy(out[0].data() + start, &header, sizeof header);
    copy_elements(item, elements_after(out[0], start, {item.type, item.shape}));
    start += item_bytes({item.type, item.shape});
  }
}

View sequence_of(Tracer& tracer, const Views& items) {
  Index bytes = 0;
  for (const View& item : items) {
    if (item.type != items[0].type) refuse("a sequence's tensors must have one type");
    bytes += item_bytes({item.type, item.shape});
  }
  View sequence = tracer.on_host({Type::UInt8, {bytes}}, items, write_items);
  tracer.sequences[sequence.buffer] = items;
  return sequence;
}

/// Of the first input.
Views items_of(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  const View& sequence = call[0];
  if (sequence.type != Type::UInt8 || sequence.rank() != 1 || !sequence.is_row_major())
    refuse("input 0 is no sequence");
  if (tracer.sequences.contains(sequence.buffer)) return tracer.sequences[sequence.buffer];
  const View bytes = View::of(tracer.evaluate(sequence));
  Views items;
  for (Index start = 0; start < bytes.size();) {
    ItemHeader header{-1, 0, {}};
    if (bytes.size() - start >= Index{sizeof header})
      std::memcpy(&header, bytes.data() + start, sizeof header);
    if (header.type < 0 || header.type > static_cast<Index>(kLastType) || header.rank < 0 ||
        header.rank > std::ssize(header.shape))
      refuse("input 0 is no sequence");
    const Spec spec{static_cast<Type>(header.type),
                    std::vector(header.shape.begin(), header.shape.begin() + header.rank)};
    if (item_bytes(spec) > bytes.size() - start) refuse("input 0 is no sequence");
    items.push_back(
        tracer.on_host(spec, {sequence}, [start, spec](const Views& in, const Views& out) {
          copy_elements(elements_after(in[0], start, spec), out[0]);
        }));
    start += item_bytes(spec);
  }
  return tracer.sequences[sequence.buffer] = items;
}

/// By default the last of `places`. A negative one counts from the end of the items.
Views::iterator position_among(OperatorCall& call, std::size_t slot, Views& items, Index places) {
  const Index given = call[slot] ? call.scalar_integer(slot) : places - 1;
  const Index position = given < 0 ? given + std::ssize(items) : given;
  if (position < 0 || position >= places)
    refuse("a sequence of {} has no position {}", items.size(), given);
  return items.begin() + position;
}

Views lower_sequence_construct(OperatorCall& call) { return {sequence_of(call.tracer, call.in)}; }

Views lower_sequence_at(OperatorCall& call) {
  Views items = items_of(call);
  return {*position_among(call, 1, items, std::ssize(items))};
}

Views lower_sequence_insert(OperatorCall& call) {
  Views items = items_of(call);
  items.insert(position_among(call, 2, items, std::ssize(items) + 1), call[1]);
  return {sequence_of(call.tracer, items)};
}

Views lower_sequence_erase(OperatorCall& call) {
  Views items = items_of(call);
  items.erase(position_among(call, 1, items, std::ssize(items)));
  return {sequence_of(call.tracer, items)};
}

Views lower_sequence_length(OperatorCall& call) {
  return {call.tracer.list({items_of(call).size()}).at(0, 0)};
}

Views lower_concat_from_sequence(OperatorCall& call) {
  Views items = items_of(call);
  if (items.empty()) refuse("the sequence is empty");
  for (View& item : items) {
    if (call.flag("new_axis"))
      item = item.with_axis(axis_in(call.integer("axis"), item.rank() + 1));
  }
  return {call.apply("Concat", items, {{"axis", call.integer("axis")}})};
}

Views lower_split_to_sequence(OperatorCall& call) {
  const std::size_t axis = axis_in(call.integer("axis", 0), call[0].rank());
  const Index size = call[0].shape[axis];
  Shape sizes = call[1] ? call.tracer.integers(call[1]) : Shape{1};
  if (call[1].rank() == 0) {
    const Index each = sizes[0];
    if (each < 1 || size / each > static_cast<Index>(Tracer::kMostSteps))
      refuse("{} can't be split into parts of {}", size, each);
    sizes = filled(static_cast<std::size_t>(size / each), each);
    if (size % each != 0) sizes.push_back(size % each);
  }
  if (sizes.empty()) return {sequence_of(call.tracer, {})};
  Views items = call.apply_many("Split", {call[0], call.tracer.list(sizes)}, sizes.size(),
                                {{"axis", static_cast<Index>(axis)}});
  for (View& item : items) {
    if (!call[1] && !call.flag("keepdims", true)) item = item.at(axis, 0);
  }
  return {sequence_of(call.tracer, items)};
}

constexpr auto kSequences = std::to_array<NativeOperator>({
    {"ConcatFromSequence", 1, 1, "axis new_axis", lower_concat_from_sequence},
    {"SequenceAt", 2, 2, "", lower_sequence_at},
    {"SequenceConstruct", 1, NativeOperator::kMany, "", lower_sequence_construct},
    {"SequenceEmpty", 0, 0, "dtype", lower_sequence_construct},
    {"SequenceErase", 1, 2, "", lower_sequence_erase},
    {"SequenceInsert", 2, 3, "", lower_sequence_insert},
    {"SequenceLength", 1, 1, "", lower_sequence_length},
    {"SplitToSequence", 1, 2, "axis keepdims", lower_split_to_sequence},
});

}  // namespace

std::span<const NativeOperator> sequence_operators() { return kSequences; }

}  // namespace caper::graph::detail
