#include "afu/tensor/isa/plan/check.hpp"

#include <bit>
#include <cmath>

#include "afu/tensor/isa/plan/overlap.hpp"
#include "afu/tensor/isa/plan/traits.hpp"

namespace caper::tensor::core {
namespace {

std::string names_of(Types types) {
  std::string text;
  for (; types != 0; types &= types - 1) {
    if (!text.empty()) text += std::has_single_bit(types) ? " or " : ", ";
    text += name_of(static_cast<DataType>(std::countr_zero(types)));
  }
  return text;
}

void check_size(const View& view, const Role& role) {
  constexpr Index kLongestSpan = Index{1} << 47;
  for (std::size_t axis = 0; axis < kRank; ++axis) {
    const Index size = view.shape[axis];
    if (size < 0 || size > kLargestDimension) {
      reject("{} has the shape {}, but a dimension is from 0 to {}", role.name,
             text_of(view.shape, view.rank), kLargestDimension);
    }
    if ((axis + view.rank < kRank && size != 1) || (size == 1 && view.strides[axis] != 0)) {
      reject("{} is malformed", role.name);
    }
  }
  if (product(view.shape) > kMostElements) {
    reject("{} has the shape {}, which is more than 2^40 elements", role.name,
           text_of(view.shape, view.rank));
  }
  __int128 span = 0;
  for (std::size_t axis = 0; axis < kRank; ++axis) {
    const __int128 stride = view.strides[axis];
    span += (stride < 0 ? -stride : stride) * std::max<Index>(view.shape[axis] - 1, 1);
  }
  if (span * bytes_of(view.type) > kLongestSpan) {
    reject("{} has the strides {}, which span more than 2^47 bytes", role.name,
           text_of(view.strides, view.rank));
  }
  if (product(view.shape) == 0 || role.relative) return;
  if (view.address == 0) reject("{} has a null pointer", role.name);
  if (const auto [begin, end] = bounds_of(view); end <= begin) {
    reject("{} at {:#x} runs past an end of the address space", role.name, view.address);
  }
}

void check_tensor(const View& view, const Role& role) {
  if (!view && !role.optional) reject("{} is missing", role.name);
  if (view.type > DataType::UInt8 || view.rank > kRank) reject("{} is malformed", role.name);
  if (!view) {
    if (view.shape != kOnes || view.strides != Dims{}) reject("{} is malformed", role.name);
    return;
  }
  if ((role.types & type_bit(view.type)) == 0) {
    reject("{} is {}, but must be {}", role.name, name_of(view.type), names_of(role.types));
  }
  if (!(view.scale > 0) || !std::isnormal(view.scale) || !std::isnormal(view.reciprocal)) {
    reject("{} has the scale {}, but a scale is positive, and it and its inverse are normal floats",
           role.name, view.scale);
  }
  if (!is_real(view.type) && (view.scale != 1 || view.zero_point != 0)) {
    reject("{} is {}, which can't be quantised", role.name, name_of(view.type));
  }
  if (const int least = view.type == DataType::UInt8 ? 0 : -128;
      view.zero_point < least || view.zero_point > least + 255) {
    reject("{} has the zero point {}, which is no {}", role.name, view.zero_point,
           least == 0 ? "uint8" : "int8");
  }
  check_size(view, role);
}

bool are_one_view(const View& a, const View& b) {
  return a.address == b.address && bytes_of(a.type) == bytes_of(b.type) && a.shape == b.shape &&
         a.strides == b.strides;
}

bool may_be_one(const Operation& operation, const Traits& traits, std::size_t output,
                std::size_t input) {
  // Each direction reads its first state before it writes its last.
  if (traits.family == Family::Recurrent) return output >= kLastHidden && input + 1 == output;
  return traits.roles[input].in_place && operation.tensors[kOutput];
}

void check_overlaps(const Operation& operation, const Traits& traits) {
  const auto verb = [](Overlap found) {
    return found == Overlap::Yes ? "overlaps" : "has strides too tangled to show it clear of";
  };
  for (std::size_t slot = 0; slot < traits.roles.size(); ++slot) {
    const View& output = operation.tensors[slot];
    const Role& role = traits.roles[slot];
    if (!output || !role.output) continue;
    if (const Overlap found = overlap_with_itself(output); found != Overlap::No) {
      reject("{} {} itself, with the shape {} and the strides {}", role.name, verb(found),
             text_of(output.shape, output.rank), text_of(output.strides, output.rank));
    }
    for (std::size_t other = 0; other < traits.roles.size(); ++other) {
      const View& view = operation.tensors[other];
      if (other == slot || !view || traits.roles[other].relative) continue;
      const bool allowed = may_be_one(operation, traits, slot, other);
      if (allowed && are_one_view(output, view)) continue;
      if (const Overlap found = overlap(output, view); found != Overlap::No) {
        reject("{} {} {}{}", role.name, verb(found), traits.roles[other].name,
               allowed ? ", without being the very same view" : "");
      }
    }
  }
}

}  // namespace

std::string text_of(const Dims& dims, std::size_t rank) {
  std::string text = "[";
  for (std::size_t axis = kRank - rank; axis < kRank; ++axis) {
    text += std::to_string(dims[axis]) + (axis + 1 < kRank ? ", " : "");
  }
  return text + "]";
}

void check_machine(const Arguments& arguments) {
  const Machine& machine = arguments.machine;
  if (!std::has_single_bit(machine.array_size) || machine.array_size < 2 ||
      machine.array_size > 256) {
    reject("array_size must be a power of two from 2 to 256");
  }
  if (machine.vector_width < 1 || machine.vector_width > 4096) {
    reject("vector_width must be from 1 to 4096");
  }
  if (machine.scratchpad_kib < 64 || machine.scratchpad_kib > 262144) {
    reject("scratchpad_kib must be from 64 to 262144");
  }
  if (arguments.float32_passes < 1 || arguments.float32_passes > 16) {
    reject("float32_passes must be from 1 to 16");
  }
  if (arguments.threads < 1 || arguments.threads > 256) reject("threads must be from 1 to 256");
  if (arguments.precision > Precision::Int8) reject("there is no such precision");
}

void check(const Operation& operation, const MachineConfig& config) {
  if (!is_operation(operation.code)) reject("there is no such operation");
  const Traits& traits = traits_of(operation.code);
  for (std::size_t slot = 0; slot < kSlots; ++slot) {
    if (slot < traits.roles.size()) {
      check_tensor(operation.tensors[slot], traits.roles[slot]);
    } else if (operation.tensors[slot]) {
      reject("it has a tensor too many");
    }
  }
  check_shapes(operation, config.of(operation));
  check_overlaps(operation, traits);
}

}  // namespace caper::tensor::core
