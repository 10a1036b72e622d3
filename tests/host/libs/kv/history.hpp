// The recorded history of one key that has one writer, and whether it is linearisable.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace caper::test {

struct History {
  /// From one counter for all threads.
  using Tick = std::uint64_t;

  struct Write {
    Tick called;
    Tick returned;
    bool erases;
  };
  struct Read {
    Tick called;
    Tick returned;
    /// The index of the write whose value it got; none if the key was missing.
    std::optional<std::size_t> version;
  };

  /// Empty if there is none.
  std::string fault() {
    // Each read is given the oldest write that explains it, which leaves the most for later ones.
    std::vector<std::pair<Tick, std::size_t>> newest_seen_by{{0, 0}};
    std::ranges::sort(reads, {}, &Read::returned);
    for (const Read& read : reads) {
      const auto writes_before = [this](Tick tick, Tick Write::* moment) {
        return static_cast<std::size_t>(std::ranges::lower_bound(writes, tick, {}, moment) -
                                        writes.begin());
      };
      const auto earlier =
          std::ranges::lower_bound(newest_seen_by, std::pair(read.called, std::size_t{0})) - 1;
      const std::size_t oldest =
          std::max(writes_before(read.called, &Write::returned) - 1, earlier->second);
      const std::size_t end = writes_before(read.returned, &Write::called);
      std::size_t version = read.version.value_or(oldest);
      while (!read.version && version < end && !writes[version].erases) ++version;
      if (version < oldest) return "a read got a value that had been replaced before it began";
      if (version >= end)
        return read.version ? "a read got a value from the future" : "a read missed a key";
      newest_seen_by.emplace_back(read.returned, std::max(version, newest_seen_by.back().second));
    }
    return {};
  }

  /// The key is missing at first.
  std::vector<Write> writes{{0, 0, true}};
  std::vector<Read> reads;
};

}  // namespace caper::test
