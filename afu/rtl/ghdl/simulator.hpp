#pragma once

#include <memory>

#include "afu/rtl/ghdl/description.hpp"
#include "afu/rtl/instant.hpp"
#include "psl_model/interface/module.hpp"

namespace caper::rtl::ghdl {

/// One simulation of a design by GHDL. Any call may throw the reason why it can't go on.
class Simulator {
 public:
  Simulator() = default;
  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;
  virtual ~Simulator() = default;

  /// `pins` have the design's Shape.
  static std::unique_ptr<Simulator> start(const Description& design, void* pins,
                                          const psl::AfuOptions& options);

  virtual void apply(Instant now) = 0;
  virtual void settle(Instant now) = 0;
  virtual void end_first_reset() = 0;
  /// Takes what the last steps have printed.
  virtual void drain() = 0;
  virtual void close_wave() = 0;
};

}  // namespace caper::rtl::ghdl
