#include "kit/engine.hpp"

#include "kit/hex.hpp"

namespace caper::afu::detail {
namespace {

using psl::FromAfu;
using psl::ToAfu;

thread_local Engine* current_engine = nullptr;

class MakeCurrent {
 public:
  explicit MakeCurrent(Engine& engine) : before_(std::exchange(current_engine, &engine)) {}
  MakeCurrent(const MakeCurrent&) = delete;
  MakeCurrent& operator=(const MakeCurrent&) = delete;
  ~MakeCurrent() { current_engine = before_; }

 private:
  Engine* before_;
};

}  // namespace

Engine* Engine::current_or_null() noexcept { return current_engine; }

Engine& Engine::current() {
  if (current_engine == nullptr) {
    throw std::logic_error("caper::afu works only in an attached AFU, on its card's thread");
  }
  return *current_engine;
}

Engine::~Engine() {
  const MakeCurrent scope(*this);
  reset();
}

psl::Cycle Engine::advance(const ToAfu& in, FromAfu& out, psl::Cycle limit) noexcept {
  static constexpr ToAfu kNothing;
  const MakeCurrent scope(*this);
  const psl::Cycle first = now_;
  const psl::Cycle end = first + limit;
  out.signals = 0;
  try {
    for (const ToAfu* inputs = &in; out.signals == 0 && now_ < end; inputs = &kNothing) {
      run_cycle(*inputs, out);
      ++now_;
      if (out.signals == 0) now_ = std::clamp(next_event(), now_, end);
    }
  } catch (const std::exception&) {
    out.signals = FromAfu::kHalted;
    ++now_;
  }
  return now_ - first;
}

psl::Cycle Engine::next_event() const noexcept {
  if (signals_ != 0 || (running_ && port.has_command())) return now_;
  return running_ ? scheduler.next_timer() : psl::kNever;
}

void Engine::run_cycle(const ToAfu& in, FromAfu& out) {
  if (signals_ != 0) show(out);
  if (running_ && port.has_command()) port.send(now_, out);

  if ((in.signals & ToAfu::kJob) != 0 && in.job == psl::JobOpcode::Reset) {
    reset();
    signals_ |= FromAfu::kJobDone;
  } else if ((in.signals & ToAfu::kJob) != 0 && in.job == psl::JobOpcode::Start) {
    running_ = true;
    signals_ |= FromAfu::kRunningChanged;
    registers.set_error(0, 0, {});
    life_ = live(HostPtr<void>::at(in.job_operand));
  }
  if ((in.signals & ToAfu::kMmio) != 0) {
    mmio_data_ = registers.access(in.mmio);
    signals_ |= FromAfu::kMmioAck;
  }
  if (in.signals != 0) port.move_data(in);
  if (!running_) return;

  if ((in.signals & ToAfu::kResponse) != 0) port.take_response(in);
  while (scheduler.next_timer() <= now_) {
    Operation& due = scheduler.pop_timer();
    due.kind == Progress::Kind::Compute ? scheduler.finish(due) : port.complete(due);
  }
  while (running_ && scheduler.has_ready()) scheduler.resume_one();
  // With nothing left to happen, whoever might have awaited it is waiting for something else.
  if (!unseen_.alone() && running_ && port.idle() && scheduler.next_timer() == psl::kNever) {
    stop_for(static_cast<Frame&>(unseen_.next()).error, "a task that nothing awaits");
  }
}

void Engine::show(FromAfu& out) {
  out.signals = std::exchange(signals_, 0);
  out.running = running_;
  out.mmio_data = mmio_data_;
  out.job_error = error_;
  out.error_cause = cause_.c_str();
  // The AFU may warn again before the PSL has read this.
  if ((out.signals & FromAfu::kWarning) != 0) shown_warning_.swap(warning_);
  out.warning = shown_warning_.c_str();
}

Task<> Engine::live(HostPtr<void> wed) {
  try {
    afu_.reset(blueprint_.make());
    co_await afu_->main(wed);
    while (scheduler.has_strays()) co_await scheduler.strays_gone();
    stop(0, 0, {});
  } catch (...) {
    stop_for(std::current_exception(), "the AFU");
  }
}

void Engine::stop(std::uint64_t code, std::uint64_t address, std::string cause) {
  if (!std::exchange(running_, false)) return;
  signals_ |= FromAfu::kJobDone;
  error_ = code;
  cause_ = std::move(cause);
  registers.set_error(code, address, cause_);
}

void Engine::stop_for(const std::exception_ptr& error, const char* whose) {
  const std::string escaped = std::string("an exception escaped ") + whose;
  try {
    std::rethrow_exception(error);
  } catch (const Failure& failure) {
    stop(failure.code() != 0 ? failure.code() : kExceptionError, 0, failure.what());
  } catch (const BadAddress& bad) {
    stop(kExceptionError, bad.address(), escaped + ": " + bad.what());
  } catch (const std::exception& other) {
    stop(kExceptionError, 0, escaped + ": " + other.what());
  } catch (...) {
    stop(kExceptionError, 0, escaped);
  }
}

void Engine::warn(std::string text) {
  if ((signals_ & FromAfu::kWarning) != 0) return;
  signals_ |= FromAfu::kWarning;
  warning_ = std::move(text);
}

void Engine::reset() {
  running_ = false;
  error_ = 0;
  ++cancelling;
  life_ = {};
  afu_.reset();
  --cancelling;
  port.clear();
  scheduler.clear();
}

const void* describe_module(const Blueprint& blueprint) {
  static const Blueprint kept = blueprint;
  static const psl::Module module{.abi = CAPER_MODULE_ABI,
                                  .class_name = kept.name,
                                  .records_waves = false,
                                  .recipe = "",
                                  .recipe_bytes = 0,
                                  .create = [](const psl::AfuOptions& options) -> psl::AfuPort* {
                                    return new Engine(kept, options);
                                  }};
  return &module;
}

}  // namespace caper::afu::detail
