// The memory that a card's thread shares with GHDL's process. The card posts steps to a ring, and
// waits only for those whose outputs it reads, so a clock edge runs while the PSL's model does.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <ctime>

namespace caper::rtl::ghdl {

/// What GHDL's process inherits.
inline constexpr int kChannelFd = 3;
inline constexpr int kLifelineFd = 4;  ///< The program holds a lock on it for as long as it lives.
inline constexpr int kPluginFd = 5;
inline constexpr int kPresenceFd = 6;  ///< A pipe, which closes when the process has gone.

inline constexpr std::size_t kCacheLine = 64;

/// A count that one process raises and the other waits for.
struct alignas(kCacheLine) Counter {
  std::atomic<std::uint32_t> value{0};
  std::atomic<bool> has_sleeper{false};

  /// It is needed only once the other side has something to do that can't wait.
  void wake() {
    if (has_sleeper.load() && has_sleeper.exchange(false))
      ::syscall(SYS_futex, &value, FUTEX_WAKE, 1, nullptr, nullptr, 0);
  }
};

/// It spins for as long as that has paid of late. On a busy machine it only keeps the other side
/// from running, and yielding instead would give a whole time slice away.
class Waiter {
 public:
  /// Whether the counter has reached `wanted`, after a wait of up to about a tenth of a second.
  bool await(Counter& counter, std::uint32_t wanted) {
    const auto has_reached = [&](std::uint32_t value) {
      return static_cast<std::int32_t>(value - wanted) >= 0;
    };
    if (has_reached(counter.value)) return true;
    if (until_spin_ == 0) {
      const auto end = std::chrono::steady_clock::now() + kLongestSpin;
      while (!has_reached(counter.value) && std::chrono::steady_clock::now() < end) continue;
      const bool has_paid = has_reached(counter.value);
      penalty_ = has_paid ? penalty_ / 2 : std::min(2 * penalty_ + 1, kMostPenalty);
      if (has_paid) return true;
      until_spin_ = penalty_;
    }
    --until_spin_;
    counter.has_sleeper = true;
    if (const std::uint32_t seen = counter.value; !has_reached(seen)) {
      const timespec limit{.tv_sec = 0, .tv_nsec = 100'000'000};
      ::syscall(SYS_futex, &counter.value, FUTEX_WAIT, seen, &limit, nullptr, 0);
    }
    return has_reached(counter.value);
  }

 private:
  static constexpr std::chrono::microseconds kLongestSpin{200};
  static constexpr unsigned kMostPenalty = 255;

  unsigned penalty_ = 0;  ///< How many waits sleep at once, after a spin in vain.
  unsigned until_spin_ = 0;
};

/// A design's Pins hold its inputs, of which the clocks come last, and then its outputs.
struct Shape {
  std::uint32_t data_bytes;
  std::uint32_t input_bytes;
  std::uint32_t output_bytes;
};

/// The inputs follow it. Times are in picoseconds.
struct Step {
  std::uint64_t clocks_at;
  std::uint64_t sample_at;  ///< 0 if no output is read.
};

/// The ring follows it, then the outputs, and then a bit for each that is neither 0 nor 1.
struct Channel {
  static constexpr std::uint32_t kSteps = 16;

  Shape shape{};
  bool has_wave = false;
  std::atomic<bool> ends{false};
  Counter posted;
  Counter done;

  static constexpr std::size_t lines(std::size_t bytes) {
    return (bytes + kCacheLine - 1) / kCacheLine * kCacheLine;
  }
  static constexpr std::size_t offset_of_step(const Shape& shape, std::size_t index) {
    return sizeof(Channel) + index * lines(sizeof(Step) + shape.input_bytes);
  }
  static constexpr std::size_t size_for(const Shape& shape) {
    return offset_of_step(shape, kSteps) + 2 * lines(shape.output_bytes);
  }

  std::uint8_t* at(std::size_t offset) { return reinterpret_cast<std::uint8_t*>(this) + offset; }
  std::uint8_t* step(std::uint32_t count) { return at(offset_of_step(shape, count % kSteps)); }
  std::uint8_t* outputs() { return at(offset_of_step(shape, kSteps)); }
  std::uint8_t* unknowns() { return outputs() + lines(shape.output_bytes); }
};

}  // namespace caper::rtl::ghdl
