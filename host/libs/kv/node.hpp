#pragma once

#include <caper/afu/kv.h>

#include <atomic>
#include <cstdlib>
#include <memory>
#include <new>
#include <string_view>

namespace caper::kv::detail {

using Node = caper_kv_node;

struct Free {
  void operator()(void* block) const { std::free(block); }
};
/// From malloc, so that one kind of garbage serves for nodes, tables and values.
template <typename T>
using Owned = std::unique_ptr<T, Free>;

template <typename T>
Owned<T> own(void* block) {
  if (block == nullptr) throw std::bad_alloc();
  return Owned<T>(static_cast<std::remove_extent_t<T>*>(block));
}

/// For a word that the AFU may be reading: what it points to is written first.
template <typename T>
void publish(T& word, std::type_identity_t<T> value) {
  std::atomic_ref(word).store(value, std::memory_order_release);
}

inline std::string_view key_of(const Node& node) {
  return {reinterpret_cast<const char*>(&node + 1), node.key_size};
}

inline std::size_t data_bytes_of(const Node& node) {
  return std::size_t{node.key_size} + node.value_size;
}

/// With `room` bytes after the key, and no value yet.
inline Owned<Node> make_node(std::uint64_t hash, std::string_view key, std::size_t value_size,
                             std::size_t room = 0) {
  Owned<Node> node = own<Node>(std::malloc(sizeof(Node) + key.size() + room));
  *node = {
      {},      hash, static_cast<std::uint32_t>(key.size()), static_cast<std::uint32_t>(value_size),
      nullptr, 0};
  key.copy(reinterpret_cast<char*>(node.get() + 1), key.size());
  return node;
}

inline Owned<Node> make_node_with_value(std::uint64_t hash, std::string_view key,
                                        std::string_view value) {
  Owned<Node> node = make_node(hash, key, value.size(), value.size());
  char* after_key = reinterpret_cast<char*>(node.get() + 1) + key.size();
  value.copy(after_key, value.size());
  node->value = after_key;
  return node;
}

}  // namespace caper::kv::detail
