#pragma once

#include <cstdint>

#include "psl/control.hpp"
#include "psl/memory_path.hpp"
#include "psl/pipeline.hpp"

namespace caper::psl {

/// The service layer of one card in dedicated mode. It has no thread or wall clock: what it does
/// follows from the calls made to it and from what the AFU and the memory answer.
class Psl {
 public:
  Psl(const Parameters& parameters, AfuPort& afu, Observer& observer, Statistics& statistics);
  Psl(const Psl&) = delete;
  Psl& operator=(const Psl&) = delete;
  ~Psl() = default;

  // Host operations. Begin one only while !busy(), then run() until !busy() again.

  /// From this call on, the attached memory is not touched.
  void reset();
  /// For an AFU that is Stopped.
  void start(const Attachment& attachment);
  void access(const MmioAccess& access);

  [[nodiscard]] bool busy() const { return control_.busy(); }
  [[nodiscard]] std::uint64_t mmio_data() const { return control_.mmio_data(); }

  /// Runs `cycles` cycles, or fewer if a host operation finishes or the AFU halts.
  void run(Cycle cycles);

  [[nodiscard]] Cycle now() const { return now_; }
  [[nodiscard]] JobState state() const { return control_.state(); }
  [[nodiscard]] bool afu_running() const { return from_afu_.running; }
  [[nodiscard]] unsigned in_flight() const { return pipeline_.in_flight(); }
  [[nodiscard]] const PollDetector& polls() const { return memory_.polls(); }

 private:
  void observe(Cycle cycle);
  void take_command(Cycle cycle);

  Parameters parameters_;
  AfuPort& afu_;
  Statistics& statistics_;
  Cycle now_ = 0;
  ToAfu to_afu_;
  FromAfu from_afu_;
  Control control_;
  MemoryPath memory_;
  Pipeline pipeline_;
};

}  // namespace caper::psl
