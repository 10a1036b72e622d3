#pragma once

#include <algorithm>
#include <utility>
#include <vector>

namespace caper::rtl::axi {

/// Unlike a std::deque, it allocates only when it is larger than ever before.
template <typename Item>
class Fifo {
 public:
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t size() const { return size_; }
  Item& operator[](std::size_t index) { return items_[(head_ + index) & mask_]; }
  const Item& operator[](std::size_t index) const { return items_[(head_ + index) & mask_]; }
  Item& front() { return items_[head_]; }

  void push_back(const Item& item) {
    if (size_ > mask_) grow();
    (*this)[size_++] = item;
  }
  void pop_front() {
    head_ = (head_ + 1) & mask_;
    --size_;
  }
  void erase(std::size_t index) {
    for (; index != 0; --index) (*this)[index] = (*this)[index - 1];
    pop_front();
  }

 private:
  [[gnu::noinline]] void grow() {
    std::rotate(items_.begin(), items_.begin() + static_cast<std::ptrdiff_t>(head_), items_.end());
    head_ = 0;
    items_.resize(2 * size_);
    mask_ = items_.size() - 1;
  }

  std::vector<Item> items_ = std::vector<Item>(1);
  std::size_t mask_ = 0;
  std::size_t head_ = 0;
  std::size_t size_ = 0;
};

}  // namespace caper::rtl::axi
