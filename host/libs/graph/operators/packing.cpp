// Small codes, packed into words with the first in the lowest bits.
#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/operators/operators.hpp"

namespace caper::graph::detail {
namespace {

/// Each group of codes is one number, with the codes as its digits.
struct Packing {
  Packing(const OperatorCall& call, Type word) : word_bits(bits_of(word)) {
    if (word != Type::UInt8 && word != Type::UInt32)
      refuse("words are uint8 or uint32, not {}", name_of(word));
    const Index bits = call.integer("bits", 0);
    if (call.has("bits") == call.has("radix") || bits < 0 || bits > 8)
      refuse("it needs either 1 to 8 bits or a radix");
    const Index base = call.has("bits") ? Index{1} << bits : call.integer("radix");
    group = call.has("bits") ? 1 : call.integer("group_size");
    Index numbers = 1;
    for (Index digit = 0; digit < std::max<Index>(group, 1); ++digit) {
      if (base < 2 || base > 256 || group < 1 || __builtin_mul_overflow(numbers, base, &numbers))
        refuse("groups of {} codes below {} can't be packed", group, base);
    }
    radix = static_cast<std::uint64_t>(base);
    group_bits = static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(numbers - 1)));
  }

  [[nodiscard]] Index words_for(Index codes) const {
    return ((codes + group - 1) / group * group_bits + word_bits - 1) / word_bits;
  }

  void pack(const std::uint64_t* codes, Index count, std::uint64_t* words) const {
    for (Index first = 0, at = 0; first < count; first += group) {
      std::uint64_t number = 0;
      for (Index i = std::min(first + group, count); i-- > first;)
        number = number * radix + codes[i];
      for (Index bit = 0; bit < group_bits; ++bit, ++at)
        words[at / word_bits] |= (number >> bit & 1) << at % word_bits;
    }
  }

  void unpack(const std::uint64_t* words, Index count, std::uint64_t* codes) const {
    for (Index first = 0, at = 0; first < count; first += group) {
      std::uint64_t number = 0;
      for (Index bit = 0; bit < group_bits; bit += word_bits - (at + bit) % word_bits)
        number |= words[(at + bit) / word_bits] >> (at + bit) % word_bits << bit;
      number &= (std::uint64_t{1} << group_bits) - 1;
      at += group_bits;
      for (Index i = first; i < std::min(first + group, count); ++i)
        codes[i] = std::exchange(number, number / radix) % radix;
    }
  }

  Index word_bits;
  Index group = 1;
  Index group_bits = 0;
  std::uint64_t radix = 2;
};

template <bool kPacks>
Views lower_packing(OperatorCall& call) {
  const View& x = call[0];
  const std::size_t axis = axis_in(call.integer("axis", -1), x.rank());
  const Type word = kPacks ? call.type("output_type", Type::UInt8) : x.type;
  const Packing packing(call, word);
  const Index count = kPacks ? x.shape[axis] : count_of({call.scalar_integer(1)});
  if (!kPacks && x.shape[axis] != packing.words_for(count))
    refuse("{} codes take {} words, not {}", count, packing.words_for(count), x.shape[axis]);
  Shape shape = x.shape;
  shape[axis] = kPacks ? packing.words_for(count) : count;
  const auto code = [packing, count, axis](const Views& in, const Views& out) {
    const Shape order = with_last({axis}, in[0].rank());
    Cursor reader(in[0].permuted(order));
    Cursor writer(out[0].permuted(order));
    auto from = lanes<std::uint64_t>(in[0].shape[axis]);
    auto to = lanes<std::uint64_t>(out[0].shape[axis]);
    for (Index left = out[0].size(); left > 0; left -= std::ssize(to)) {
      reader.read(from);
      std::ranges::fill(to, 0);
      kPacks ? packing.pack(from.data(), count, to.data())
             : packing.unpack(from.data(), count, to.data());
      writer.write(to);
    }
  };
  return {call.tracer.on_host({kPacks ? word : Type::UInt8, shape}, {x}, code)};
}

constexpr auto kPacking = std::to_array<NativeOperator>({
    {"Pack", 1, 1, "axis bits group_size output_type radix", lower_packing<true>},
    {"Unpack", 2, 2, "axis bits group_size radix", lower_packing<false>},
});

}  // namespace

std::span<const NativeOperator> packing_operators() { return kPacking; }

}  // namespace caper::graph::detail
