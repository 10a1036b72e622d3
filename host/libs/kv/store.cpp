// The installed classes.
#include <fmt/core.h>

#include "host/libs/kv/store_impl.hpp"

namespace caper::kv {
namespace detail {

void refuse_size(const char* what, std::size_t bytes, std::size_t limit) {
  const bool large = limit >= 1 << 20;
  throw std::invalid_argument(fmt::format("a {} may have up to {} {} ({} bytes), not {}", what,
                                          limit >> (large ? 20 : 10), large ? "MiB" : "KiB", limit,
                                          bytes));
}

/// Room for a value whose size is not known yet. Whole lines take the fewest writes.
struct alignas(128) InitialBuffer {
  std::array<char, 256> bytes;
};

struct LookupBatch {
  /// What get_async() keeps for its caller.
  struct OwnLookup {
    InitialBuffer buffer;
    Lookup lookup;
    std::string key;
  };

  LookupBatch(StoreImpl& its_impl, std::span<Lookup> all,
              std::unique_ptr<OwnLookup> its_own = nullptr)
      : impl(its_impl.shared_from_this()),
        own(std::move(its_own)),
        lookups(reinterpret_cast<caper_kv_lookup*>(all.data()), all.size()),
        submitted(impl->submit(lookups)) {
    static_assert(std::is_standard_layout_v<Lookup> && sizeof(Lookup) == sizeof(caper_kv_lookup));
  }
  LookupBatch(const LookupBatch&) = delete;
  LookupBatch& operator=(const LookupBatch&) = delete;
  ~LookupBatch() {
    if (!is_finished) impl->finish(submitted);
  }

  void wait(Limit limit = {}) {
    submitted.job.get(limit);
    if (!std::exchange(is_finished, true)) impl->finish(submitted);
    impl->fetch(lookups);
  }

  std::shared_ptr<StoreImpl> impl;
  std::unique_ptr<OwnLookup> own;
  std::span<caper_kv_lookup> lookups;
  StoreImpl::Submitted submitted;
  bool is_finished = false;
};

namespace {

using Value = std::optional<std::string>;

constexpr std::size_t kKeysInAJob = 4096;
constexpr std::size_t kBytesInABatch = std::size_t{4} << 20;

/// Takes the values of finished lookups, and looks again for those that were too large.
void collect(StoreImpl& impl, std::span<const Lookup> finished, std::span<Value> values) {
  std::vector<std::pair<Lookup, Value*>> too_large;
  for (Value* value = values.data(); const Lookup& lookup : finished) {
    *value = lookup.value();
    if (lookup.found() && !*value) too_large.emplace_back(lookup, value);
    ++value;
  }
  while (!too_large.empty()) {
    std::vector<Lookup> again;
    again.reserve(too_large.size());
    for (const auto& [lookup, value] : too_large) {
      // Doubling, so that a value that keeps growing is caught up with.
      const std::size_t doubled = std::min(2 * (*value ? (*value)->size() : 0), kMaxValueBytes);
      again.emplace_back(lookup.key(), value->emplace(std::max(lookup.size(), doubled), '\0'));
    }
    LookupBatch(impl, again).wait();
    std::size_t left = 0;
    for (std::size_t i = 0; i < again.size(); ++i) {
      Value& value = *too_large[i].second;
      if (!again[i].found()) {
        value.reset();
      } else if (value && again[i].value()) {
        value->resize(again[i].size());
      } else {
        too_large[left++] = {again[i], &value};
      }
    }
    too_large.resize(left);
  }
}

LookupBatch& batch_of(const std::unique_ptr<LookupBatch>& batch) {
  if (!batch) throw std::invalid_argument("these lookups have been moved from");
  return *batch;
}

}  // namespace
}  // namespace detail

using detail::LookupBatch;
using detail::Value;

PendingLookups::PendingLookups(std::unique_ptr<LookupBatch> batch) : batch_(std::move(batch)) {}
PendingLookups::PendingLookups(PendingLookups&& other) noexcept = default;
PendingLookups& PendingLookups::operator=(PendingLookups&& other) noexcept = default;
PendingLookups::~PendingLookups() = default;

bool PendingLookups::ready() const { return detail::batch_of(batch_).submitted.job.ready(); }

void PendingLookups::wait(Limit limit) { detail::batch_of(batch_).wait(limit); }

Value PendingValue::get(Limit limit) {
  lookups_.wait(limit);
  Value value;
  detail::collect(*lookups_.batch_->impl, {&lookups_.batch_->own->lookup, 1}, {&value, 1});
  return value;
}

Store::Store(const Options& options) : impl_(std::make_shared<detail::StoreImpl>(options)) {}

detail::StoreImpl& Store::impl() const {
  if (!impl_) throw std::invalid_argument("this Store has been moved from");
  return *impl_;
}

Value Store::get(std::string_view key) const { return std::move(get_all({&key, 1}).front()); }

std::vector<Value> Store::get_all(std::span<const std::string_view> keys) const {
  std::vector<Value> values(keys.size());
  std::vector<detail::InitialBuffer> buffers(std::min(keys.size(), detail::kKeysInAJob));
  std::vector<Lookup> lookups;
  for (std::size_t done = 0; done < keys.size(); done += lookups.size()) {
    lookups.resize(std::min(keys.size() - done, buffers.size()));
    for (std::size_t i = 0; i < lookups.size(); ++i) {
      lookups[i] = Lookup(keys[done + i], buffers[i].bytes);
    }
    LookupBatch(impl(), lookups).wait();
    detail::collect(impl(), lookups, std::span(values).subspan(done));
  }
  return values;
}

PendingValue Store::get_async(std::string key) const {
  auto own = std::make_unique<LookupBatch::OwnLookup>();
  own->key = std::move(key);
  own->lookup = Lookup(own->key, own->buffer.bytes);
  const std::span<Lookup> one(&own->lookup, 1);
  return PendingValue(PendingLookups(std::make_unique<LookupBatch>(impl(), one, std::move(own))));
}

bool Store::exists(std::string_view key) const {
  Lookup lookup(key);
  LookupBatch(impl(), {&lookup, 1}).wait();
  return lookup.found();
}

PendingLookups Store::look_up_async(std::span<Lookup> lookups) const {
  return PendingLookups(std::make_unique<LookupBatch>(impl(), lookups));
}

void Store::put(std::string_view key, std::string_view value) {
  Change change = Change::put(key, value);
  write({&change, 1});
}

bool Store::erase(std::string_view key) {
  Change change = Change::erase(key);
  write({&change, 1});
  return change.existed;
}

void Store::clear() {
  Change change = Change::clear();
  write({&change, 1});
}

void Store::write(std::span<Change> changes) { impl().write(changes); }

std::uint64_t Store::count() const { return impl().count(); }

Page Store::scan(std::uint64_t cursor, std::size_t keys) const { return impl().scan(cursor, keys); }

void Store::for_each(const std::function<void(std::string_view, std::string_view)>& visit) const {
  Page page;
  do {
    page = scan(page.cursor);
    // Sizes first, since a page of large values would not fit in memory.
    std::vector<Lookup> sizes(page.keys.begin(), page.keys.end());
    look_up(sizes);
    for (std::size_t next = 0; next < sizes.size();) {
      std::vector<std::string_view> keys;
      for (std::size_t bytes = 0; next < sizes.size() && bytes < detail::kBytesInABatch; ++next) {
        keys.push_back(sizes[next].key());
        bytes += sizes[next].size();
      }
      for (const std::string_view* key = keys.data(); const Value& value : get_all(keys)) {
        if (value) visit(*key, *value);
        ++key;
      }
    }
  } while (page.cursor != 0);
}

StoreStatistics Store::statistics() const { return impl().statistics(); }

std::vector<std::string> Store::recovery_notes() const { return impl().recovery_notes(); }

}  // namespace caper::kv
