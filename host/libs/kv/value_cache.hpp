#pragma once

#include <boost/intrusive/list.hpp>

#include "host/libs/kv/epoch_reclaimer.hpp"

namespace caper::kv::detail {

/// The values of a durable store that are in memory too, where the AFU finds them through their
/// nodes. The AFU leaves no trace of its reads, so the oldest goes first.
class ValueCache {
 public:
  ValueCache(std::size_t capacity, EpochReclaimer& reclaimer)
      : capacity_(capacity), reclaimer_(reclaimer) {}
  ValueCache(const ValueCache&) = delete;
  ValueCache& operator=(const ValueCache&) = delete;
  ~ValueCache() { entries_.clear_and_dispose(Free()); }

  /// For a node that has no value in memory. It may decline.
  void offer(Node& node, std::string_view value);
  /// Whether or not it has the node's value.
  void evict(Node& node);
  void clear();

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  /// The value follows.
  struct Entry : boost::intrusive::list_base_hook<> {
    Node* node = nullptr;
  };

  /// With what malloc adds, so that small values can't take several times the capacity.
  static std::size_t cost_of(const Node& node) { return sizeof(Entry) + node.value_size + 16; }

  std::size_t capacity_;
  EpochReclaimer& reclaimer_;
  boost::intrusive::list<Entry> entries_;
  std::size_t bytes_ = 0;
};

}  // namespace caper::kv::detail
