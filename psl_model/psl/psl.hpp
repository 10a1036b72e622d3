#pragma once

#include <cstdint>

#include "psl/control.hpp"
#include "psl/fast_path.hpp"
#include "psl/pipeline.hpp"

namespace caper::psl {

/// The service layer of one card in dedicated mode. It has no thread or wall clock: what it does
/// follows from its seed, the calls made to it, and what the AFU, memory and other cards answer.
class Psl {
 public:
  /// How long an AFU must have had nothing in flight for its burst to count as over.
  static constexpr Cycle kQuietCycles = 16;

  Psl(const Parameters& parameters, AfuPort& afu, Fabric& fabric, Observer& observer,
      Statistics& statistics);
  Psl(const Psl&) = delete;
  Psl& operator=(const Psl&) = delete;
  ~Psl() = default;

  // Host operations. Begin one only while !busy(), then run() until !busy() again.

  /// From this call on, the attached memory is not touched.
  void reset();
  /// For an AFU that is Stopped.
  void start(const Attachment& attachment);
  void access(const MmioAccess& access);

  /// The host sees a job's last store before the AFU has had its response, or sent its interrupt.
  /// Called before a reset or an MMIO write, this runs such a tail to its end, so that the host's
  /// pace changes no count. It returns as soon as the AFU turns out to have more to do in memory.
  void let_burst_end();

  [[nodiscard]] bool busy() const { return control_.busy(); }
  [[nodiscard]] std::uint64_t mmio_data() const { return control_.mmio_data(); }

  /// Runs `cycles` cycles, or fewer if a host operation finishes or the AFU halts.
  void run(Cycle cycles);
  /// The cycles from now in which neither side will do anything: kNever if that is all of them,
  /// and 0 for an AFU that needs every clock edge.
  [[nodiscard]] Cycle quiet_cycles() const;

  [[nodiscard]] Cycle now() const { return now_; }
  [[nodiscard]] JobState state() const { return control_.state(); }
  [[nodiscard]] bool afu_running() const { return from_afu_.running; }
  [[nodiscard]] unsigned in_flight() const { return pipeline_.in_flight() + fast_.in_flight(); }
  /// The failed command that the AFU has still to send a restart for, or null.
  [[nodiscard]] const Progress* unrestarted() const { return pipeline_.unrestarted(); }
  /// Whether the PSL will do anything more if the AFU doesn't.
  [[nodiscard]] bool has_work_due() const {
    return pipeline_.due() != kNever || fast_.in_flight() != 0;
  }
  [[nodiscard]] const PollDetector& polls() const { return pipeline_.polls(); }

 private:
  void begin_burst(Cycle arrival);
  [[nodiscard]] bool in_burst() const;
  void forget_commands();
  void observe(Cycle cycle);
  void take_command(Cycle cycle);

  SharedParts shared_;
  AfuPort& afu_;
  Cycle now_ = 0;
  Cycle last_write_ = 0;
  ToAfu to_afu_;
  FromAfu from_afu_;
  Control control_{shared_};
  Pipeline pipeline_;
  FastPath fast_{shared_, pipeline_};
};

}  // namespace caper::psl
