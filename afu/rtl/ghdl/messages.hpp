#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "afu/rtl/printing.hpp"

namespace caper::rtl::ghdl {

/// Passes on what GHDL prints, and picks out what fails the simulation.
class Messages {
 public:
  Messages() = default;
  Messages(const Messages&) = delete;
  Messages& operator=(const Messages&) = delete;
  ~Messages() { end_repeats(repeats_); }

  /// Throws at an assertion that counts.
  void take(std::string_view text);
  void end_first_reset() { is_reset_ = true; }

  /// Why GHDL has ended, from all that it printed last.
  std::string reason_for_end(std::string_view text);

 private:
  void take_line(std::string_view line);

  bool is_reset_ = false;
  std::string last_;
  std::uint64_t repeats_ = 0;
  std::map<std::string, unsigned, std::less<>> warnings_;  ///< How many came from each place.
};

}  // namespace caper::rtl::ghdl
