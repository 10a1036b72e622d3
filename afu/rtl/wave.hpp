#pragma once

#include <verilated.h>

#include "psl/module.hpp"

#if VM_TRACE_FST
#include <verilated_fst_c.h>

#include <stdexcept>
#include <string>
#endif

namespace caper::rtl {

#if VM_TRACE_FST

/// An FST file of the cycles in a window. It is whole once the window or this object ends.
class Wave {
 public:
  static constexpr bool kRecords = true;

  static void prepare(VerilatedContext& context) { context.traceEverOn(true); }

  template <typename Top>
  void open(Top& top, const psl::AfuOptions& options) {
    if (options.wave_path == nullptr) return;
    constexpr int kAllLevels = 99;
    top.trace(&file_, kAllLevels);
    file_.open(options.wave_path);
    if (!file_.isOpen()) throw std::runtime_error(std::string("can't write ") + options.wave_path);
    from_ = options.wave_from;
    to_ = options.wave_to;
  }

  bool wants(psl::Cycle cycle) {
    if (cycle > to_ && file_.isOpen()) file_.close();
    return cycle >= from_ && cycle <= to_;
  }

  void dump(std::uint64_t time) { file_.dump(time); }

 private:
  VerilatedFstC file_;
  psl::Cycle from_ = psl::kNever;
  psl::Cycle to_ = psl::kNever;
};

#else

/// Tracing slows Verilated code even while it is off, so an ordinary module has none.
struct Wave {
  static constexpr bool kRecords = false;

  static void prepare(VerilatedContext& /*context*/) {}
  template <typename Top>
  static void open(Top& /*top*/, const psl::AfuOptions& /*options*/) {}
  static bool wants(psl::Cycle /*cycle*/) { return false; }
  static void dump(std::uint64_t /*time*/) {}
};

#endif

}  // namespace caper::rtl
