#pragma once

#include <verilated.h>

#include "psl/module.hpp"

#if VM_TRACE_FST
#include <verilated_fst_c.h>

#include <cerrno>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <system_error>
#endif

namespace caper::rtl {

#if VM_TRACE_FST

/// An FST file of the cycles in a window. It is whole once the window ends, or at finish().
class Wave {
 public:
  static constexpr bool kRecords = true;

  Wave() = default;
  Wave(const Wave&) = delete;
  Wave& operator=(const Wave&) = delete;
  ~Wave() {
    if (file_.isOpen()) close();
  }

  static void prepare(VerilatedContext& context) { context.traceEverOn(true); }

  template <typename Top>
  void open(Top& top, const psl::AfuOptions& options) {
    if (options.wave_path == nullptr) return;
    constexpr int kAllLevels = 99;
    top.trace(&file_, kAllLevels);
    path_ = options.wave_path;
    // A new file at the end of any links, as the old one may have another name too.
    if (std::error_code ignored; std::filesystem::is_regular_file(path_, ignored)) {
      path_ = std::filesystem::canonical(path_);
      std::filesystem::remove(path_, ignored);
    } else if (std::filesystem::exists(path_, ignored)) {
      // Some of Verilator's writers would delete it, and all of them seek.
      throw std::runtime_error("can't write " + path_ + ": a waveform needs a regular file");
    }
    checked([&] { file_.open(path_.c_str()); });
    if (!file_.isOpen()) throw std::runtime_error("can't write " + path_);
    from_ = options.wave_from;
    to_ = options.wave_to;
  }

  bool wants(psl::Cycle cycle) {
    if (cycle > to_ && file_.isOpen()) close();
    return cycle >= from_ && cycle <= to_ && error_ == 0;
  }

  void dump(std::uint64_t time) {
    is_empty_ = false;
    checked([&] { file_.dump(time); });
  }

  /// Throws if any of it was lost.
  void finish() {
    if (file_.isOpen()) close();
    if (error_ != 0)
      throw std::system_error(error_, std::generic_category(), "can't write " + path_);
  }

 private:
  /// Verilator's writers ignore a failed write, so errno is all that tells of one.
  template <typename Write>
  void checked(Write write) {
    errno = 0;
    write();
    if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO || errno == EPIPE) {
      error_ = errno;
    }
  }

  void close() {
    // Verilator 5.052 leaves a file without any values unreadable.
    if (is_empty_) dump(Verilated::threadContextp()->time());
    checked([&] { file_.close(); });
  }

  VerilatedFstC file_;
  std::string path_;
  int error_ = 0;
  bool is_empty_ = true;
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
  static void finish() {}
};

#endif

}  // namespace caper::rtl
