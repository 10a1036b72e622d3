#pragma once

#include <array>

#include "psl_model/common/line_map.hpp"
#include "psl_model/common/transaction.hpp"

namespace caper::psl {

/// Lets the commands to one line reach the cache one at a time, in issue order.
class LineOrder {
 public:
  explicit LineOrder(std::array<Transaction, kTagCount>& transactions)
      : transactions_(transactions) {}

  void join(Transaction& transaction) {
    Tag* last = last_.find_or_insert(transaction.key, transaction.tag());
    if (last == nullptr) [[likely]] {
      return;
    }
    transactions_[*last].followed = true;
    transactions_[*last].follower = transaction.tag();
    *last = transaction.tag();
    transaction.behind = true;
  }

  /// Returns the transaction whose turn it now is, if any.
  Transaction* leave(const Transaction& transaction) {
    if (!transaction.followed) [[likely]] {
      last_.erase(transaction.key);
      return nullptr;
    }
    Transaction& next = transactions_[transaction.follower];
    next.behind = false;
    return &next;
  }

  [[nodiscard]] bool has(Address line) { return last_.find(line) != nullptr; }
  void clear() { last_.clear(); }

 private:
  std::array<Transaction, kTagCount>& transactions_;
  LineMap<Tag> last_;
};

}  // namespace caper::psl
