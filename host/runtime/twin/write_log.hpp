#pragma once

#include <bitset>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "psl_model/interface/address_space.hpp"

namespace caper::runtime::twin {

/// What one AFU has written in one job, both in order and by address.
class WriteLog {
 public:
  struct Write {
    psl::Address address;
    std::size_t bytes;
    psl::Cycle cycle;  ///< When it reached memory, counted from the start of the job.
  };

  /// The bytes lie in one line.
  void add(psl::Address address, std::span<const std::byte> bytes, psl::Cycle cycle);
  /// Puts the bytes written to the line at `address` over those of `line`.
  void overlay(psl::Address address, psl::Line& line) const;
  /// Makes the writes, in their order.
  void apply(psl::AddressSpace& memory) const;

  /// The last value written there, if any was.
  [[nodiscard]] std::optional<std::byte> at(psl::Address address) const;
  /// Whether both have left the same bytes in that line.
  [[nodiscard]] bool agrees_on_line(psl::Address address, const WriteLog& other) const;
  [[nodiscard]] const std::vector<Write>& writes() const { return writes_; }
  [[nodiscard]] std::uint64_t distinct_bytes() const { return distinct_bytes_; }

 private:
  struct WrittenLine {
    psl::Line bytes{};
    std::bitset<psl::kLineBytes> written;

    bool operator==(const WrittenLine&) const = default;
  };

  std::vector<Write> writes_;
  std::vector<std::byte> data_;
  std::unordered_map<psl::Address, WrittenLine> lines_;
  std::uint64_t distinct_bytes_ = 0;
};

struct ByteRange {
  psl::Address first = 0;
  std::uint64_t bytes = 0;

  [[nodiscard]] bool contains(psl::Address address) const { return address - first < bytes; }
};

/// The bytes that two logs leave with different values, or that only one of them has written.
struct Difference {
  /// The first in the order of the twin's writes, or else in that of the reference's.
  psl::Address address;
  std::uint64_t bytes;
};

std::optional<Difference> compare(const WriteLog& reference, const WriteLog& twin,
                                  ByteRange unchecked);

}  // namespace caper::runtime::twin
