#pragma once

#include <algorithm>
#include <caper/afu.hpp>

namespace caper::afu {

/// A little-endian number of 1 to 8 bytes, at any offset from a node.
struct Field {
  std::int64_t offset;
  std::uint64_t size;
};

/// Reads each line that the fields lie in once, since a second read would queue behind the first.
template <std::size_t kCount>
Task<std::array<std::uint64_t, kCount>> read_fields(HostPtr<const void> node,
                                                    std::array<Field, kCount> fields) {
  std::array<std::uint64_t, 2 * kCount> numbers{};
  std::array<std::array<std::byte, kAfuLineBytes>, 2 * kCount> lines;
  std::array<Pending<>, 2 * kCount> reads;
  std::size_t count = 0;
  const auto index_of = [&](std::uint64_t address) {
    const auto end = numbers.begin() + count;
    return static_cast<std::size_t>(std::find(numbers.begin(), end, address / kAfuLineBytes) -
                                    numbers.begin());
  };

  for (const Field& field : fields) {
    const std::uint64_t first = node.as<std::byte>(field.offset).address();
    for (const std::uint64_t address : {first, first + field.size - 1}) {
      if (index_of(address) != count) continue;
      numbers[count] = address / kAfuLineBytes;
      reads[count] =
          read(HostPtr<const std::byte>::at(numbers[count] * kAfuLineBytes), lines[count]);
      ++count;
    }
  }
  for (std::size_t i = 0; i < count; ++i) co_await reads[i];

  std::array<std::uint64_t, kCount> values{};
  for (std::size_t i = 0; i < kCount; ++i) {
    const std::uint64_t first = node.as<std::byte>(fields[i].offset).address();
    const std::size_t head = std::min(fields[i].size, kAfuLineBytes - first % kAfuLineBytes);
    auto* value = reinterpret_cast<std::byte*>(&values[i]);
    std::memcpy(value, &lines[index_of(first)][first % kAfuLineBytes], head);
    if (head < fields[i].size)
      std::memcpy(value + head, lines[index_of(first + head)].data(), fields[i].size - head);
  }
  co_return values;
}

}  // namespace caper::afu
