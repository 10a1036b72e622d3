#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace kv_server {

/// Bytes that are added at the back of `storage`, and taken from the front.
class ByteQueue {
 public:
  [[nodiscard]] std::string_view waiting() const {
    return std::string_view(storage).substr(taken_);
  }
  [[nodiscard]] std::size_t size() const { return storage.size() - taken_; }

  void take(std::size_t bytes) {
    constexpr std::size_t kKeptWhenEmpty = 64 << 10;
    taken_ += bytes;
    if (taken_ < size()) return;
    storage.erase(0, std::exchange(taken_, 0));
    if (storage.capacity() > kKeptWhenEmpty + 4 * storage.size()) storage.shrink_to_fit();
  }

  std::string storage;

 private:
  std::size_t taken_ = 0;
};

}  // namespace kv_server
