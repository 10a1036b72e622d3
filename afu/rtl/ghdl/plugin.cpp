// The library that the generated bench calls, in GHDL's process. It turns each of the card's steps
// into things for the bench to do, and converts between packed bits and std_ulogic.
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "afu/rtl/ghdl/channel.hpp"

namespace caper::rtl::ghdl {
namespace {

// std_ulogic counts U X 0 1 Z W L H -, so bit 1 says that a level is known, and bit 0 gives it.
constexpr std::uint64_t kEachByte = 0x0101'0101'0101'0101;
constexpr std::uint64_t kDiagonal = 0x8040'2010'0804'0201;
constexpr int kZero = 2;

/// The bench assigns some inputs, waits, and may then copy the outputs. See vhdl/bench.cpp.
enum Action : std::int8_t { kEnd = -1, kData = 1, kClocks = 2, kSample = 4, kPicosecond = 8 };

class Sequencer {
 public:
  Sequencer() {
    const auto size = static_cast<std::size_t>(::lseek(kChannelFd, 0, SEEK_END));
    void* memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, kChannelFd, 0);
    if (memory == MAP_FAILED) std::abort();
    channel_ = static_cast<Channel*>(memory);
    shape_ = channel_->shape;
    inputs_ = new std::uint8_t[shape_.input_bytes];
  }

  [[nodiscard]] Channel& channel() const { return *channel_; }

  /// They are variables of the bench's process.
  void share(std::uint8_t* levels, bool* changed) {
    levels_ = levels;
    changed_ = changed;
  }

  // Data changes just after the last step, as a register's output would, and clocks on time.
  std::int32_t next() {
    if (!is_in_step_) {
      if (step_.sample_at != 0) pack_outputs();
      if (now_ != 0) channel_->done.value = ++count_;
      if (channel_->posted.value == count_) channel_->done.wake();
      while (!channel_->ends && !waiter_.await(channel_->posted, count_ + 1)) continue;
      if (channel_->ends) return kEnd;
      std::memcpy(&step_, channel_->step(count_), sizeof step_);
      const bool is_first = now_ == 0;
      const bool has_data = unpack_inputs(0, shape_.data_bytes);
      is_in_step_ = true;
      if (has_data || is_first) {
        if (is_first) unpack_inputs(shape_.data_bytes, shape_.input_bytes);
        return (has_data ? kData : 0) | (is_first ? kClocks : 0) | wait_until(step_.clocks_at);
      }
    }
    if (now_ + 1 < step_.clocks_at) return wait_until(step_.clocks_at);
    is_in_step_ = false;
    const bool has_edge = unpack_inputs(shape_.data_bytes, shape_.input_bytes);
    return (has_edge ? kClocks : 0) | (step_.sample_at != 0 ? kSample : 0) |
           wait_until(step_.sample_at);
  }

 private:
  /// Time always passes, so that every delta cycle has run.
  std::int32_t wait_until(std::uint64_t time) {
    constexpr std::uint64_t kLongest = INT32_MAX / kPicosecond;
    const std::uint64_t delay = time > now_ ? std::min(time - now_, kLongest) : 1;
    now_ += delay;
    return static_cast<std::int32_t>(delay) * kPicosecond;
  }

  /// The bench's array descends, so its last element is bit 0 of the Pins.
  [[nodiscard]] std::uint8_t* levels_of(std::size_t byte) const {
    return levels_ + 8 * (shape_.input_bytes + shape_.output_bytes - 1 - byte);
  }

  bool unpack_inputs(std::size_t from, std::size_t to) {
    const std::uint8_t* wanted = channel_->step(count_) + sizeof(Step);
    if (now_ != 0 && std::memcmp(inputs_ + from, wanted + from, to - from) == 0) return false;
    for (std::size_t i = from; i < to; ++i) {
      changed_[i] = now_ == 0 || inputs_[i] != wanted[i];
      if (!changed_[i]) continue;
      inputs_[i] = wanted[i];
      const std::uint64_t eight = (wanted[i] * kDiagonal >> 7 & kEachByte) | kEachByte * kZero;
      std::memcpy(levels_of(i), &eight, sizeof eight);
    }
    return true;
  }

  void pack_outputs() {
    // Storing only what differs leaves the other lines in the card's cache.
    const auto store = [](std::uint8_t& byte, std::uint64_t eight) {
      const auto bits = static_cast<std::uint8_t>((eight & kEachByte) * kDiagonal >> 56);
      if (byte != bits) byte = bits;
    };
    std::uint8_t* outputs = channel_->outputs();
    std::uint8_t* unknowns = channel_->unknowns();
    const std::uint8_t* levels = levels_of(shape_.input_bytes - 1);
    for (std::size_t i = 0, end = shape_.output_bytes; i < end; ++i) {
      std::uint64_t eight = 0;
      std::memcpy(&eight, levels -= sizeof eight, sizeof eight);
      store(outputs[i], eight & eight >> 1);
      store(unknowns[i], ~eight >> 1);
    }
  }

  Channel* channel_;
  Shape shape_{};
  std::uint8_t* levels_ = nullptr;
  bool* changed_ = nullptr;  ///< For each byte of the inputs.
  std::uint8_t* inputs_;
  Waiter waiter_;
  Step step_{};
  std::uint32_t count_ = 0;
  std::uint64_t now_ = 0;
  bool is_in_step_ = false;
};

// Never destroyed, as the thread below may outlast main().
Sequencer& sequencer = *new Sequencer;

/// Unlike a pipe, a lock isn't inherited by the program's children.
void* end_with_program(void* /*unused*/) {
  flock lock{};
  lock.l_type = F_WRLCK;
  TEMP_FAILURE_RETRY(::fcntl(kLifelineFd, F_SETLKW, &lock));
  Channel& channel = sequencer.channel();
  if (channel.has_wave) {
    // A waveform is readable only if GHDL closes it.
    constexpr unsigned kSecondsToClose = 5;
    channel.ends = true;
    channel.posted.wake();
    ::sleep(kSecondsToClose);
  }
  ::_exit(0);
}

[[maybe_unused]] const bool kWatches = [] {
  pthread_t thread{};
  if (::pthread_create(&thread, nullptr, end_with_program, nullptr) != 0) std::abort();
  return true;
}();

}  // namespace

extern "C" {
[[gnu::visibility("default")]] void caper_share(std::uint8_t* levels, bool* changed) {
  sequencer.share(levels, changed);
}
[[gnu::visibility("default")]] std::int32_t caper_next() { return sequencer.next(); }
}

}  // namespace caper::rtl::ghdl
