#pragma once

#include <bit>
#include <cstring>

#include "psl/sets.hpp"
#include "psl/shared_parts.hpp"

namespace caper::psl {

/// Marks a burst as host-dependent if a line that it read lately has been changed by someone else,
/// as when an AFU polls memory.
class RereadWatch {
 public:
  explicit RereadWatch(SharedParts& shared) : shared_(shared) {}

  /// The transaction's data has just come from memory.
  void note_read(const Transaction& transaction) {
    if (transaction.kind->action != Action::ReadPart) return sight(transaction, transaction.data);
    Line line;
    if (!transaction.memory->read(transaction.line(), line)) return;
    overlay(transaction, line);
    sight(transaction, line);
  }

  /// The transaction's data is about to go to memory.
  void note_write(const Transaction& transaction) {
    auto* last = sightings_.find(set_of(transaction), transaction.key);
    Line line;
    if (last == nullptr || last->payload.era != era() ||
        !transaction.memory->read(transaction.line(), line)) {
      return;
    }
    if (digest(line) != last->payload.digest) shared_.bursts.note_race();
    overlay(transaction, line);
    last->payload.digest = digest(line);
  }

  /// The line has just been read. Any `set` will do that is always the same for it.
  void sight(std::uint64_t set, Address address, const Line& line) {
    const Sighting sighting{era(), digest(line)};
    auto* way = sightings_.find(set, address);
    if (way == nullptr) return sightings_.replace(set, address, sighting);
    const Sighting last = std::exchange(way->payload, sighting);
    if (last.era == sighting.era && last.digest != sighting.digest) shared_.bursts.note_race();
  }

  /// The AFU may have changed any line.
  void forget() { ++forgettings_; }

 private:
  struct Sighting {
    std::uint64_t era = 0;
    std::uint64_t digest = 0;
  };

  [[nodiscard]] std::uint64_t era() const { return shared_.bursts.number() + forgettings_; }

  void sight(const Transaction& transaction, const Line& line) {
    sight(set_of(transaction), transaction.key, line);
  }

  static void overlay(const Transaction& transaction, Line& line) {
    std::ranges::copy(transaction.part_of(transaction.data), transaction.part_of(line).begin());
  }

  static std::uint64_t set_of(const Transaction& transaction) {
    return transaction.frame + line_in_frame(transaction.line());
  }

  static std::uint64_t digest(const Line& line) {
    std::uint64_t sum = 0;
    for (std::size_t at = 0; at < kLineBytes; at += sizeof sum) {
      std::uint64_t word = 0;
      std::memcpy(&word, &line[at], sizeof word);
      sum = std::rotl(sum, 7) + word;
    }
    return sum;
  }

  SharedParts& shared_;
  Sets<Sighting> sightings_{64, 4};
  std::uint64_t forgettings_ = 0;
};

}  // namespace caper::psl
