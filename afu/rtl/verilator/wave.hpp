#pragma once

#include <verilated.h>

#include "psl_model/interface/module.hpp"

#if VM_TRACE_FST
#include <verilated_fst_c.h>

#include <cerrno>
#include <csetjmp>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>
#include <tuple>
#endif

namespace caper::rtl {

#if VM_TRACE_FST

/// Set while the writer of a waveform runs.
inline thread_local sigjmp_buf* after_failed_write = nullptr;

inline bool is_write_error(int error) {
  return error == ENOSPC || error == EDQUOT || error == EFBIG || error == EIO || error == EPIPE;
}

// Verilator 5.052's writer aborts when it finds that a write has failed, which would end the user's
// program. A module with waves is linked with --wrap for that.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[noreturn]] void __real_abort();
extern "C" [[noreturn, gnu::used]] inline void __wrap_abort() {
  if (after_failed_write != nullptr && is_write_error(errno)) siglongjmp(*after_failed_write, 1);
  __real_abort();
}
// NOLINTEND(bugprone-reserved-identifier)

/// An FST file of the cycles in a window. It is whole once the window ends, or at finish().
class Wave {
 public:
  static constexpr bool kRecords = true;

  Wave() = default;
  Wave(const Wave&) = delete;
  Wave& operator=(const Wave&) = delete;
  ~Wave() {
    if (is_open()) close();
  }

  static void prepare(VerilatedContext& context) { context.traceEverOn(true); }

  template <typename Top>
  void open(Top& top, const psl::AfuOptions& options) {
    if (options.wave_path == nullptr) return;
    constexpr int kAllLevels = 99;
    top.trace(file_.get(), kAllLevels);
    path_ = options.wave_path;
    // A new file at the end of any links, as the old one may have another name too.
    if (std::error_code ignored; std::filesystem::is_regular_file(path_, ignored)) {
      path_ = std::filesystem::canonical(path_);
      std::filesystem::remove(path_, ignored);
    } else if (std::filesystem::exists(path_, ignored)) {
      // Some of Verilator's writers would delete it, and all of them seek.
      throw std::runtime_error("can't write " + path_ + ": a waveform needs a regular file");
    }
    checked([&] { file_->open(path_.c_str()); });
    if (!is_open()) throw std::runtime_error("can't write " + path_);
    from_ = options.wave_from;
    to_ = options.wave_to;
  }

  bool wants(psl::Cycle cycle) {
    if (cycle > to_ && is_open()) close();
    return cycle >= from_ && cycle <= to_ && error_ == 0;
  }

  [[nodiscard]] psl::Cycle next_wanted(psl::Cycle cycle) const {
    return cycle > to_ ? psl::kNever : std::max(cycle, from_);
  }

  void dump(std::uint64_t time) {
    is_empty_ = false;
    checked([&] { file_->dump(time); });
  }

  /// Throws if any of it was lost.
  void finish() {
    if (is_open()) close();
    if (error_ != 0)
      throw std::system_error(error_, std::generic_category(), "can't write " + path_);
  }

 private:
  [[nodiscard]] bool is_open() const { return file_ != nullptr && file_->isOpen(); }

  /// Verilator's writers return nothing, so errno is all that tells of a failed write.
  template <typename Write>
  void checked(Write write) {
    if (file_ == nullptr) return;
    sigjmp_buf back;
    errno = 0;
    if (sigsetjmp(back, 0) == 0) {
      after_failed_write = &back;
      write();
    } else {
      // It was left in the middle of a call, so it can't even be destroyed.
      std::ignore = file_.release();
    }
    after_failed_write = nullptr;
    if (is_write_error(errno)) error_ = errno;
  }

  void close() {
    // Verilator 5.052 leaves a file without any values unreadable.
    if (is_empty_) dump(Verilated::threadContextp()->time());
    checked([&] { file_->close(); });
  }

  std::unique_ptr<VerilatedFstC> file_ = std::make_unique<VerilatedFstC>();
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
  static psl::Cycle next_wanted(psl::Cycle /*cycle*/) { return psl::kNever; }
  static void dump(std::uint64_t /*time*/) {}
  static void finish() {}
};

#endif

}  // namespace caper::rtl
