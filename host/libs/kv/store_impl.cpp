#include "host/libs/kv/store_impl.hpp"

#include <fmt/core.h>

#include "host/libs/kv/fetch.hpp"

namespace caper::kv::detail {
namespace {

/// Another AFU would take the job for one of its own, and do anything with the table's memory.
Context attach_to_afu(const Options& options) {
  const Card card(options.afu, options.card);
  if (card.descriptor().device != CAPER_KV_DEVICE) {
    throw OpenError(card.name(),
                    fmt::format("it is not a key-value AFU, whose device ID is {}, but has {}",
                                int{CAPER_KV_DEVICE}, card.descriptor().device));
  }
  return card.attach();
}

/// Its owner may choose to share a store with a group, but one that anybody can reach has merely
/// the mode that a copy gets by default.
void keep_private(const std::filesystem::path& file) {
  using std::filesystem::perms;
  std::error_code not_its_owner;
  const perms mode = std::filesystem::status(file, not_its_owner).permissions();
  if ((mode & perms::others_all) != perms::none)
    std::filesystem::permissions(file, mode & perms::owner_all, not_its_owner);
}

}  // namespace

StoreImpl::StoreImpl(const Options& options)
    : contents_(options.hash_seed ? HashSeed{*options.hash_seed, 0}
                                  : HashSeed{random_word(), random_word()},
                options.file.empty() ? std::nullopt : std::optional(options.cache_bytes)),
      afu_(attach_to_afu(options)),
      queue_(afu_, {.completion = options.completion}) {
  if (options.file.empty()) return;
  FlashOptions flash{options.flash, options.card};
  flash.card.server.clear();
  device_ = std::make_unique<FlashDevice>(options.file, flash);
  journal_ = std::make_unique<Journal>(*device_, contents_);
  keep_private(options.file);
}

StoreImpl::Submitted StoreImpl::submit(std::span<caper_kv_lookup> lookups) {
  std::unique_lock lock(contents_.mutex);
  const EpochReclaimer::Epoch epoch = contents_.reclaimer.enter();
  caper_kv_job job = contents_.index.job();
  lock.unlock();
  job.lookups = lookups.data();
  job.count = lookups.size();
  try {
    Submitted submitted{epoch, queue_.submit(job)};
    lock.lock();
    contents_.reclaimer.watch(epoch, submitted.job);
    counts_.lookups += lookups.size();
    return submitted;
  } catch (...) {
    lock.lock();
    contents_.reclaimer.leave(epoch);
    throw;
  }
}

void StoreImpl::finish(const Submitted& submitted) noexcept {
  try {
    const caper_kv_job job = submitted.job.wait();
    const std::lock_guard lock(contents_.mutex);
    counts_.found += job.found;
    counts_.nodes_visited += job.nodes_visited;
    contents_.reclaimer.leave(submitted.epoch);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the AFU has stopped, as a sweep sees.
  }
}

void StoreImpl::fetch(std::span<caper_kv_lookup> lookups) {
  if (!journal_) return;
  const std::uint64_t fetched = fetch_values(lookups, contents_, journal_->log());
  const std::lock_guard lock(contents_.mutex);
  counts_.values_from_flash += fetched;
}

void StoreImpl::write(std::span<Change> changes) {
  std::vector<PreparedChange> prepared = contents_.prepare(changes);
  contents_.wait_for_readers();
  if (journal_) return journal_->write(changes, prepared);
  const std::lock_guard lock(contents_.mutex);
  contents_.apply(changes, prepared);
}

std::uint64_t StoreImpl::count() const {
  const std::lock_guard lock(contents_.mutex);
  return contents_.index.count();
}

Page StoreImpl::scan(std::uint64_t cursor, std::size_t keys) const {
  const std::lock_guard lock(contents_.mutex);
  return contents_.index.scan(cursor, keys);
}

StoreStatistics StoreImpl::statistics() const {
  std::unique_lock lock(contents_.mutex);
  StoreStatistics counts = counts_;
  counts.keys = contents_.index.count();
  counts.buckets = contents_.index.buckets();
  counts.data_bytes = contents_.data_bytes();
  counts.cached_bytes = contents_.cache.bytes();
  lock.unlock();
  counts.card = afu_.statistics();
  if (!journal_) return counts;
  counts.file_bytes = device_->bytes();
  counts.commits = journal_->commits();
  counts.flash_card = device_->statistics();
  return counts;
}

std::vector<std::string> StoreImpl::recovery_notes() const {
  return journal_ ? journal_->log().notes() : std::vector<std::string>();
}

}  // namespace caper::kv::detail
