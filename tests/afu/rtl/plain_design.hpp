#pragma once

#include "psl_model/interface/module.hpp"

namespace caper::rtl::test {

/// All of a Design but what evaluates it, for one that has no simulator.
template <typename Pins>
class PlainDesign {
 public:
  explicit PlainDesign(const psl::AfuOptions& /*options*/) {}
  static void open(const psl::AfuOptions& /*options*/) {}
  Pins& pins() { return pins_; }
  static bool traces(psl::Cycle /*cycle*/) { return false; }
  static void dump() {}
  static void end_first_reset() {}
  static void note_halt(psl::Cycle /*cycle*/) {}
  static void finish(bool /*run_final*/, auto /*guarded*/) {}
  static void read_through(psl::InputFiles& /*files*/) {}
  static std::span<const std::byte> state() { return {}; }

 protected:
  Pins pins_{};
};

}  // namespace caper::rtl::test
