#pragma once

#include "host/libs/kv/journal.hpp"

namespace caper::kv::detail {

/// What a Store and its lookups in flight share.
class StoreImpl : public std::enable_shared_from_this<StoreImpl> {
 public:
  explicit StoreImpl(const Options& options);

  struct Submitted {
    EpochReclaimer::Epoch epoch;
    EpochReclaimer::Job job;
  };

  Submitted submit(std::span<caper_kv_lookup> lookups);
  /// Once the AFU has finished with it.
  void finish(const Submitted& submitted) noexcept;
  /// Delivers the values that the AFU found not to be in memory.
  void fetch(std::span<caper_kv_lookup> lookups);

  void write(std::span<Change> changes);
  [[nodiscard]] std::uint64_t count() const;
  [[nodiscard]] Page scan(std::uint64_t cursor, std::size_t keys) const;
  [[nodiscard]] StoreStatistics statistics() const;
  [[nodiscard]] std::vector<std::string> recovery_notes() const;

 private:
  /// Before the card, which has to stop reading it first.
  Contents contents_;
  /// Before the flash card, so that it is this one that `caper run --afu` replaces.
  Context afu_;
  Queue queue_;
  std::unique_ptr<FlashDevice> device_;
  std::unique_ptr<Journal> journal_;
  /// Under the contents' mutex.
  StoreStatistics counts_;
};

}  // namespace caper::kv::detail
