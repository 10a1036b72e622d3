#pragma once

#include <string>

#include "afu/rtl/ghdl/description.hpp"
#include "afu/rtl/ghdl/descriptor.hpp"

namespace caper::rtl::ghdl {

/// GHDL, running a design's bench. It is no child of the program, whose wait() and SIGCHLD it
/// would disturb, but it ends with this object or with the program.
class Process {
 public:
  /// All that it prints goes to `log`. `wave` is an FST file to write, or empty.
  Process(const Description& design, int channel, int log, const std::string& wave);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] bool ends_within(int milliseconds) const;

  /// Where the copies of the sources are. GHDL needs them only until its first step.
  [[nodiscard]] const std::string& directory() const { return directory_; }
  void remove_directory() const;

 private:
  std::string directory_;
  Descriptor lifeline_ = Descriptor::in_memory();
  Descriptor presence_;
};

}  // namespace caper::rtl::ghdl
