#pragma once

#include <cstdint>

#include "psl/address_space.hpp"
#include "psl/claims.hpp"
#include "psl/observer.hpp"
#include "psl/poll_detector.hpp"
#include "psl/statistics.hpp"
#include "psl/transaction.hpp"
#include "psl/translation.hpp"

namespace caper::psl {

/// The program that an AFU works for.
struct Attachment {
  AddressSpace* memory = nullptr;
  std::uint64_t wed = 0;
  unsigned interrupts = 0;
};

/// Carries out commands, in the order given: translation, then claims, then memory.
/// It knows nothing of buses or time. load() and store() are where a cache belongs.
class MemoryPath {
 public:
  MemoryPath(Observer& observer, Statistics& statistics)
      : observer_(observer), statistics_(statistics) {}

  /// Forgets the earlier program's claims and faults.
  void attach(const Attachment& attachment);
  [[nodiscard]] const Attachment& attachment() const { return attachment_; }

  /// Sets the transaction's response and, for a read, its data.
  void execute(Transaction& transaction);

  PollDetector& polls() { return polls_; }
  [[nodiscard]] const PollDetector& polls() const { return polls_; }

 private:
  Response perform(Transaction& transaction);
  Response read(Transaction& transaction);
  Response write(Transaction& transaction);
  Response touch(Transaction& transaction);
  Response settle_claim(const Transaction& transaction, const Line& memory);
  Response fault(const Transaction& transaction);
  bool load(Address address, std::span<std::byte> into) const;
  bool store(Address address, std::span<const std::byte> from);

  Observer& observer_;
  Statistics& statistics_;
  Attachment attachment_;
  Translation translation_;
  LineClaim reservation_;
  LineClaim lock_;
  PollDetector polls_;
};

}  // namespace caper::psl
