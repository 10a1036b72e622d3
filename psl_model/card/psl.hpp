#pragma once

#include <cstdint>

#include "psl_model/card/fast_path.hpp"
#include "psl_model/protocol/capi/control.hpp"
#include "psl_model/protocol/capi/pipeline.hpp"

namespace caper::psl {

/// CAPI's rules and limits are not for the bridge, which holds its design to AXI's.
inline Parameters behind_axi_bridge(Parameters parameters) {
  parameters.chaos = parameters.chaos.without(ChaosKind::Rules);
  parameters.handshake_limit = kNever;
  return parameters;
}

/// The service layer of one card. It has no thread or wall clock: what it does
/// follows from its seed, the calls made to it, and what the AFU, memory and other cards answer.
class Psl {
 public:
  /// How long an AFU must have had nothing in flight for its burst to count as over.
  static constexpr Cycle kQuietCycles = 16;

  Psl(const Parameters& parameters, AfuPort& afu, CoherenceBus& coherence_bus, Observer& observer,
      Statistics& statistics, Probe* probe = nullptr);
  Psl(const Psl&) = delete;
  Psl& operator=(const Psl&) = delete;
  ~Psl() = default;

  // Host operations. Begin one only while !busy(), then run() until !busy() again.

  /// After this call, no attached memory is touched.
  void reset();
  /// For an AFU that is Stopped: in dedicated mode with this program, or else in directed mode.
  void start(const Attachment& attachment);
  void start();
  /// On behalf of the context with this handle, if it is attached.
  void access(const MmioAccess& access, unsigned handle = 0);

  // Directed mode. A context begins with add(), and ends with the other three, in this order.

  void add(const Attachment& attachment);
  void terminate(unsigned handle);
  void remove(unsigned handle);
  /// Runs until the context's last command is answered. Its memory is then touched no more.
  void release(unsigned handle);

  /// The host sees a job's last store before the AFU has had its response, or sent its interrupt.
  /// Called before a reset or an MMIO write, this runs such a tail to its end, so that the host's
  /// pace changes no count. It returns as soon as the AFU turns out to have more to do in memory.
  void let_burst_end();

  /// For two idle cards in dedicated mode: this one's TLB becomes as warm as the other's.
  void copy_translations(const Psl& other) {
    pipeline_.context(0)->translator.copy_from(other.pipeline_.context(0)->translator);
  }

  [[nodiscard]] bool busy() const { return control_.busy() || awaited_writes_ != 0; }
  [[nodiscard]] std::uint64_t mmio_data() const { return control_.mmio_data(); }

  /// Runs `cycles` cycles, or fewer if a host operation finishes or the AFU halts.
  void run(Cycle cycles);
  /// The cycles from now in which neither side will do anything: kNever if that is all of them,
  /// and 0 for an AFU that needs every clock edge.
  [[nodiscard]] Cycle quiet_cycles() const;
  /// The same for RTL, as far as it has proven that it can skip them.
  [[nodiscard]] Cycle skippable_cycles() const {
    const Cycle next = std::min(pipeline_.due(), control_.due());
    return std::min(from_afu_.skippable, next - std::min(next, now_));
  }
  [[nodiscard]] Cycle skipped_cycles() const { return from_afu_.skipped; }

  [[nodiscard]] Cycle now() const { return now_; }
  [[nodiscard]] JobState state() const { return control_.state(); }
  [[nodiscard]] bool afu_running() const { return from_afu_.running; }
  [[nodiscard]] unsigned in_flight() const { return pipeline_.in_flight() + fast_.in_flight(); }
  /// The failed command that the AFU has still to send a restart for, or null.
  [[nodiscard]] const TransactionState* unrestarted() const { return pipeline_.unrestarted(); }
  /// Whether the PSL will do anything more if the AFU doesn't.
  [[nodiscard]] bool has_work_due() const {
    return pipeline_.due() != kNever || fast_.in_flight() != 0;
  }
  /// Whether a context has had no command for so long, and the AFU may be computing for it.
  [[nodiscard]] bool has_silent_context(Cycle cycles) const;
  [[nodiscard]] const PollDetector& polls() const { return pipeline_.polls(); }

 private:
  void send(Llcmd operation, unsigned handle);
  void begin_job(std::uint64_t wed, bool directed);
  void begin_burst(Cycle arrival);
  void note_host_action(unsigned handle);
  [[nodiscard]] bool in_burst() const;
  void forget_commands();
  /// Up to `end`, before which Control has nothing to do, or until the AFU signals to Control.
  void run_pipeline(Cycle end);
  /// False if Control may have changed its plans.
  bool observe(Cycle cycle);
  void observe_control(Cycle cycle);
  void await_held_writes();
  void take_command(Cycle cycle);
  void count_axi_events(Cycle cycle);

  ProtocolParts shared_;
  AfuPort& afu_;
  Cycle now_ = 0;
  /// Of the host's last write or the last AXI burst's end, to which the AFU may yet react.
  Cycle last_stimulus_ = 0;
  unsigned open_axi_bursts_ = 0;
  unsigned open_buffers_ = 0;  ///< Of streams, where they may wait for the design for any time.
  /// The writes under a lock that the answer to an MMIO access waits for, and until when.
  std::uint64_t awaited_writes_ = 0;
  Cycle awaited_until_ = 0;
  Cycle mmio_write_cycles_ = shared_.parameters.cycles(shared_.parameters.mmio_write_ns);
  ToAfu to_afu_;
  FromAfu from_afu_;
  Control control_{shared_};
  Pipeline pipeline_;
  FastPath fast_{shared_, pipeline_};
};

}  // namespace caper::psl
