#include "kv/core.hpp"

#include <random>

namespace caper::kv::detail {
namespace {

HashSeed hash_seed_of(const Options& options) {
  if (options.hash_seed) return {*options.hash_seed, 0};
  std::random_device entropy;
  std::uniform_int_distribution<std::uint64_t> any;
  return {any(entropy), any(entropy)};
}

}  // namespace

Core::Core(const Options& options)
    : contents_(hash_seed_of(options), std::nullopt),
      afu_(Card(options.afu, options.card).attach()),
      queue_(afu_) {}

Core::Submitted Core::submit(std::span<caper_kv_lookup> lookups) {
  std::unique_lock lock(contents_.mutex);
  const Readers::Ticket ticket = contents_.readers.enter();
  caper_kv_job job = contents_.index.job();
  lock.unlock();
  job.lookups = lookups.data();
  job.count = lookups.size();
  try {
    Submitted submitted{ticket, queue_.submit(job)};
    lock.lock();
    contents_.readers.watch(ticket, submitted.job);
    counts_.lookups += lookups.size();
    return submitted;
  } catch (...) {
    lock.lock();
    contents_.readers.leave(ticket);
    throw;
  }
}

void Core::conclude(const Submitted& submitted) noexcept {
  try {
    const caper_kv_job job = submitted.job.wait();
    const std::lock_guard lock(contents_.mutex);
    counts_.found += job.found;
    counts_.nodes_visited += job.nodes_visited;
    contents_.readers.leave(submitted.ticket);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the AFU has stopped, as a sweep sees.
  }
}

void Core::fetch(std::span<caper_kv_lookup> /*lookups*/) {}

void Core::write(std::span<Change> changes) {
  std::vector<Prepared> prepared = contents_.prepare(changes);
  contents_.let_readers_catch_up();
  const std::lock_guard lock(contents_.mutex);
  contents_.apply(changes, prepared);
}

std::uint64_t Core::count() const {
  const std::lock_guard lock(contents_.mutex);
  return contents_.index.count();
}

Page Core::scan(std::uint64_t cursor, std::size_t keys) const {
  const std::lock_guard lock(contents_.mutex);
  return contents_.index.scan(cursor, keys);
}

StoreStatistics Core::statistics() const {
  const Statistics card = afu_.statistics();
  const std::lock_guard lock(contents_.mutex);
  StoreStatistics counts = counts_;
  counts.keys = contents_.index.count();
  counts.buckets = contents_.index.buckets();
  counts.data_bytes = contents_.data_bytes();
  counts.cached_bytes = contents_.cache.bytes();
  counts.card = card;
  return counts;
}

std::vector<std::string> Core::recovery_notes() const { return {}; }

}  // namespace caper::kv::detail
