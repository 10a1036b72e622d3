#pragma once

#include <list>

#include "afu/rtl/capi2/atomics.hpp"
#include "afu/rtl/capi2/bridge_parts.hpp"
#include "afu/rtl/capi2/pins.hpp"

namespace caper::rtl::capi2 {

/// The request, sent and completion interfaces of one DMA port.
class DmaPort {
 public:
  DmaPort(BridgeParts& parts, const DmaPins& pins, unsigned index);

  void drive();
  void sample(bool is_running);
  [[nodiscard]] bool has_work_due() const;
  /// Whether each transfer only waits for the model.
  [[nodiscard]] bool is_idle() const;

 private:
  static constexpr unsigned kMostBytes = 512;

  struct Transfer {
    std::uint16_t utag = 0;
    std::uint16_t itag = 0;
    unsigned size = 0;
    bool writes = false;     ///< Or is an atomic.
    bool completes = false;  ///< Its last completion beat is still to come.
    bool is_sent = false;
    bool little_endian = false;
    unsigned lacking = 0;     ///< The bytes of a write that the AFU has yet to give.
    unsigned delivered = 0;   ///< The bytes of its finished completions.
    Cycle due = psl::kNever;  ///< Of its next completion, once it has its data.
    Translation target{};
    Progress progress{};
    std::optional<Atomic> atomic{};
    /// The lines that it touches.
    std::array<std::byte, kMostBytes + kLineBytes> lines{};

    std::byte* bytes() { return &lines[psl::offset_in_line(target.address)]; }
    [[nodiscard]] bool has_failed() const { return progress.outcome != Response::Done; }
  };

  void begin(bool is_running);
  const Rule* check(Transfer& transfer, bool is_running);
  void take_beat(Transfer& write);
  void request(Transfer& transfer);
  void request_atomic(Transfer& transfer, Atomic& atomic);
  void drive_sent();
  Transfer* next_to_complete();
  void drive_completion(Transfer& transfer);
  void show_data(const std::byte* bytes, unsigned count);
  Cycle after_delay();
  void violate(const Rule& rule);

  BridgeParts& parts_;
  DmaPins pins_;
  unsigned index_;
  psl::Random random_;
  std::list<Transfer> transfers_;
  /// The read whose completion has a second beat, which goes next.
  Transfer* continued_ = nullptr;
};

}  // namespace caper::rtl::capi2
