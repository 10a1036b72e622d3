#include "tools/kv_server/keyspace.hpp"

namespace kv_server {

void Keyspace::update_counts() {
  if (latest_clear_ && *latest_clear_ >= counted_) {
    counted_ = *latest_clear_ + 1;
    changed_ = {};
    added_ = erased_ = 0;
  }
  const std::span<const Change> recent = std::span(changes_).subspan(counted_);
  std::vector<Lookup> lookups;
  lookups.reserve(recent.size());
  for (const Change& change : recent) lookups.emplace_back(change.key);
  if (!lookups.empty() && !latest_clear_) store_.look_up(lookups);
  for (std::size_t i = 0; i < recent.size(); ++i) {
    const bool found = lookups[i].found(), is_put = recent[i].kind == Change::Kind::Put;
    KeyState& key = changed_.try_emplace(recent[i].key, KeyState{found, found}).first->second;
    if (std::exchange(key.now, is_put) != is_put) ++(is_put ? added_ : erased_);
  }
  counted_ = changes_.size();
}

std::uint64_t Keyspace::count() {
  update_counts();
  return (latest_clear_ ? 0 : store_.count()) + added_ - erased_;
}

caper::kv::Page Keyspace::scan(std::uint64_t cursor, std::size_t keys) {
  update_counts();
  caper::kv::Page page = latest_clear_ ? caper::kv::Page() : store_.scan(cursor, keys);
  std::erase_if(page.keys, [this](const std::string& key) {
    const auto found = changed_.find(key);
    return found != changed_.end() && !found->second.now;
  });
  if (cursor != 0) return page;
  for (const auto& [key, presence] : changed_) {
    if (presence.now && !presence.in_store) page.keys.emplace_back(key);
  }
  return page;
}

}  // namespace kv_server
