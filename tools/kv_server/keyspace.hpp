#pragma once

#include <caper/kv.hpp>
#include <deque>
#include <unordered_map>

namespace kv_server {

/// The store as the commands of one batch see it: what the AFU found before the batch, under the
/// changes that earlier commands have made, which are written together at its end.
class Keyspace {
 public:
  using Lookup = caper::kv::Lookup;
  using Change = caper::kv::Change;

  /// Changes are cheaper if no command of the batch reads.
  Keyspace(const caper::kv::Store& store, bool will_be_read)
      : store_(store), will_be_read_(will_be_read) {}

  [[nodiscard]] bool exists(const Lookup& lookup) const {
    const Change* change = latest_change(lookup.key());
    return change != nullptr ? change->kind == Change::Kind::Put : lookup.found();
  }
  [[nodiscard]] std::optional<std::string_view> value(const Lookup& lookup) const {
    const Change* change = latest_change(lookup.key());
    if (change == nullptr) return lookup.value();
    return change->kind == Change::Kind::Put ? std::optional(change->value) : std::nullopt;
  }

  /// As the store's own. A new key comes in a scan's first page.
  [[nodiscard]] std::uint64_t count();
  [[nodiscard]] caper::kv::Page scan(std::uint64_t cursor, std::size_t keys);

  void add(const Change& change) {
    if (change.kind == Change::Kind::Clear) {
      latest_ = {};
      latest_clear_ = changes_.size();
    } else if (will_be_read_) {
      latest_[change.key] = changes_.size();
    }
    changes_.push_back(change);
  }
  /// For a value that is in no request.
  std::string_view keep(std::string value) { return kept_.emplace_back(std::move(value)); }

  [[nodiscard]] std::span<Change> changes() { return changes_; }

 private:
  struct KeyState {
    bool in_store;
    bool now;
  };

  /// Brings `changed_` up to date, which only count() and scan() need.
  void update_counts();
  [[nodiscard]] const Change* latest_change(std::string_view key) const {
    if (changes_.empty()) return nullptr;
    if (const auto found = latest_.find(key); found != latest_.end())
      return &changes_[found->second];
    return latest_clear_ ? &changes_[*latest_clear_] : nullptr;
  }

  const caper::kv::Store& store_;
  bool will_be_read_;
  std::vector<Change> changes_;
  std::unordered_map<std::string_view, std::size_t> latest_;
  std::optional<std::size_t> latest_clear_;
  std::deque<std::string> kept_;

  std::size_t counted_ = 0;
  /// Since the latest clear, after which no key counts as in the store.
  std::unordered_map<std::string_view, KeyState> changed_;
  std::uint64_t added_ = 0;
  std::uint64_t erased_ = 0;
};

}  // namespace kv_server
