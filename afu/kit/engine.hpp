#pragma once

#include <caper/afu/unit.hpp>
#include <memory>

#include "kit/command_port.hpp"
#include "kit/register_file.hpp"
#include "psl/module.hpp"

namespace caper::afu::detail {

/// Runs a C++ AFU behind the PSL's port. What its code does in one cycle shows in the next.
class Engine final : public psl::AfuPort {
 public:
  Engine(const Blueprint& blueprint, const psl::AfuOptions& options)
      : blueprint_(blueprint),
        port(scheduler, options.credits, blueprint.tags),
        registers(blueprint.descriptor) {}
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() override;

  /// The one whose AFU's code is running. Throws if there is none.
  static Engine& current();
  static Engine* current_or_null() noexcept;

  psl::Cycle advance(const psl::ToAfu& in, psl::FromAfu& out, psl::Cycle limit) noexcept override;
  [[nodiscard]] psl::Cycle next_event() const noexcept override;
  void use(psl::RangePath& path) noexcept override { port.use(path); }
  [[nodiscard]] const char* halt_reason() const noexcept override {
    return "the AFU has run out of memory";
  }
  [[nodiscard]] std::span<const std::byte> state() const noexcept override { return {}; }

  [[nodiscard]] psl::Cycle now() const { return now_; }
  [[nodiscard]] bool running() const { return running_; }

  /// Ends the AFU's job, with an error unless the code is 0. No task is resumed after this.
  void stop(std::uint64_t code, std::uint64_t address, std::string cause);
  void stop_for(const std::exception_ptr& error, const char* whose);
  /// A task has ended with an exception, and nobody awaits it yet.
  void note_unseen(Frame& frame) { unseen_.append(frame); }
  /// Only the first in a cycle is shown.
  void warn(std::string text);

  /// While a task is being cancelled, or an exception is under way, it is normal to drop work.
  [[nodiscard]] bool is_giving_up() const {
    return cancelling != 0 || std::uncaught_exceptions() != 0;
  }

 private:
  Task<> live(HostPtr<void> wed);
  void run_cycle(const psl::ToAfu& in, psl::FromAfu& out);
  void show(psl::FromAfu& out);
  void reset();

  Blueprint blueprint_;

 public:
  Scheduler scheduler;
  CommandPort port;
  RegisterFile registers;
  unsigned cancelling = 0;

 private:
  psl::Cycle now_ = 0;
  bool running_ = false;
  /// The FromAfu signals of the next cycle, and what goes with them.
  unsigned signals_ = 0;
  std::uint64_t mmio_data_ = 0;
  std::uint64_t error_ = 0;
  std::string cause_;
  std::string warning_;
  std::string shown_warning_;
  Link unseen_;
  std::unique_ptr<Afu> afu_;
  Task<> life_;
};

}  // namespace caper::afu::detail
