// How long a call may wait.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace caper::detail {
class Attachment;
}  // namespace caper::detail

#pragma GCC visibility push(default)
namespace caper {

struct Cycles {
  std::uint64_t count;
};

/// How long to wait: for ever, a wall-clock time, or at least so many cycles of the card.
class Limit {
 public:
  Limit() = default;
  template <typename Count, typename Period>
  Limit(std::chrono::duration<Count, Period> time) : time_(time) {}
  Limit(Cycles cycles) : cycles_(cycles.count) {}

 private:
  friend class detail::Attachment;

  std::optional<std::chrono::duration<double>> time_;
  std::optional<std::uint64_t> cycles_;
};

}  // namespace caper
#pragma GCC visibility pop
