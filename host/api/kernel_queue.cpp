#include "host/api/kernel_queue.hpp"

#include <fmt/format.h>

#include <cstring>

#include "host/api/attachment.hpp"
#include "host/base/blocked_signals.hpp"
#include "host/memory/low_memory.hpp"
#include "host/runtime/ap_ctrl.hpp"

namespace caper {
namespace detail {
namespace {

namespace ap_ctrl = runtime::ap_ctrl;

constexpr Cycles kSettlingLimit{1'000'000};
constexpr std::chrono::microseconds kDriverPeriod{200};

std::size_t whole_words(std::size_t bytes) { return (bytes + 3) / 4; }

const AxiDesign& design_with_kernel(const Attachment& attachment) {
  const AxiDesign& design = attachment.axi("kernel to start");
  if (design.control != AxiDesign::Control::None) return design;
  throw OpenError(attachment.name(),
                  fmt::format("{} is not known to follow ap_ctrl_hs or ap_ctrl_chain: start it "
                              "through its registers, or build it with a kernel.xml or a TOML file "
                              "that gives its protocol and its arguments' offsets",
                              design.top));
}

void require_count(const AxiDesign& design, std::span<const AxiDesign::Argument* const> wanted,
                   std::size_t given) {
  if (given == wanted.size()) return;
  if (design.arguments.empty()) {
    throw std::invalid_argument(
        fmt::format("the offsets of {}'s arguments are not known: build it with a kernel.xml or a "
                    "TOML file that gives them",
                    design.kernel));
  }
  std::vector<std::string_view> names;
  for (const AxiDesign::Argument* argument : wanted) names.emplace_back(argument->name);
  throw std::invalid_argument(fmt::format("{}({}) takes {} arguments, not {}", design.kernel,
                                          fmt::join(names, ", "), names.size(), given));
}

}  // namespace

KernelQueue::~KernelQueue() {
  if (!driver_.joinable()) return;
  // The context is detached by now, which ends the thread. A forked child has none.
  attachment_.is_inherited() ? driver_.detach() : driver_.join();
}

std::vector<std::byte> KernelQueue::encode(const AxiDesign::Argument& argument,
                                           const KernelValue& value) const {
  using Kind = KernelValue::Kind;
  if (value.kind_ == Kind::Bytes) {
    if (whole_words(value.bytes_.size()) == whole_words(argument.bytes)) return value.bytes_;
    throw std::invalid_argument(fmt::format("argument {} has {} bytes, but its value has {}",
                                            argument.name, argument.bytes, value.bytes_.size()));
  }
  const unsigned bits = 8 * std::min(argument.bytes, 8U);
  const bool is_negative = value.kind_ == Kind::Signed && value.word_ >> 63 != 0;
  if (value.kind_ == Kind::Memory) {
    if (argument.kind == AxiDesign::Argument::Kind::Scalar &&
        (argument.bytes > 8 || !memory::fits_in(bits, value.word_, value.extent_))) {
      throw std::invalid_argument(fmt::format("argument {} is a number of {} bytes, not a pointer",
                                              argument.name, argument.bytes));
    }
    const unsigned reach =
        std::min(bits, argument.port.empty() ? attachment_.card().address_bits
                                             : attachment_.axi().port(argument.port).address_bits);
    if (!memory::fits_in(reach, value.word_, value.extent_)) {
      throw std::invalid_argument(
          fmt::format("argument {} points to {:#x}, which the design can't reach with {} address "
                      "bits: get the memory from the card's allocate()",
                      argument.name, value.word_, reach));
    }
  } else if (is_negative ? !memory::fits_in(bits - 1, ~value.word_, 0)
                         : !memory::fits_in(bits, value.word_, 0)) {
    throw std::invalid_argument(fmt::format("argument {} has {} bytes, in which {}{} does not fit",
                                            argument.name, argument.bytes, is_negative ? "-" : "",
                                            is_negative ? 0 - value.word_ : value.word_));
  }
  std::vector<std::byte> bytes(argument.bytes, is_negative ? std::byte{0xFF} : std::byte{0});
  std::memcpy(bytes.data(), &value.word_, bits / 8);
  return bytes;
}

std::shared_ptr<KernelCall> KernelQueue::prepare(std::span<const KernelValue> values) const {
  const AxiDesign& design = design_with_kernel(attachment_);
  std::vector<const AxiDesign::Argument*> wanted;
  for (const AxiDesign::Argument& argument : design.arguments) {
    if (argument.kind != AxiDesign::Argument::Kind::Stream) wanted.push_back(&argument);
  }
  require_count(design, wanted, values.size());
  auto call = std::make_shared<KernelCall>();
  for (std::size_t index = 0; index < values.size(); ++index) {
    std::vector<std::byte> bytes = encode(*wanted[index], values[index]);
    bytes.resize(4 * whole_words(bytes.size()));
    for (std::uint32_t at = 0; at < bytes.size(); at += 4) {
      KernelCall::Write& write = call->writes.emplace_back();
      write.offset = wanted[index]->offset + at;
      std::memcpy(&write.value, &bytes[at], sizeof write.value);
    }
    if (values[index].owner_) call->owners.push_back(values[index].owner_);
  }
  return call;
}

std::shared_ptr<KernelCall> KernelQueue::submit(std::span<const KernelValue> values) {
  std::shared_ptr<KernelCall> call = prepare(values);
  const timeline::Call timed;
  if (timed.clock() != nullptr) call->submitted = timed.clock()->now();
  attachment_.throw_if_failed();
  const std::lock_guard lock(mutex_);
  if (stuck_) std::rethrow_exception(stuck_);
  waiting_.push_back(call);
  step();
  if (call->failure) std::rethrow_exception(call->failure);
  if (!waiting_.empty() && !is_driven_) {
    if (driver_.joinable()) driver_.join();
    const BlockedSignals for_the_thread;
    driver_ = std::thread([this] { drive(); });
    is_driven_ = true;
  }
  return call;
}

bool KernelQueue::is_over(const KernelCall& call) {
  const timeline::Call timed(timeline::Call::Purpose::Wait);
  if (!call.over) {
    attachment_.require_own_process();
    const std::lock_guard lock(mutex_);
    if (!call.over) step();
  }
  const bool over = call.over;
  if (timeline::ThreadClock* clock = timed.clock()) {
    over ? static_cast<void>(clock->wait_until(call.seen_over)) : clock->note_fruitless_poll(0);
  }
  return over;
}

void KernelQueue::drive() {
  const timeline::Call timed;
  const auto pause = [&timed] {
    if (!timed.pass_time()) std::this_thread::sleep_for(kDriverPeriod);
  };
  for (;; pause()) {
    const std::lock_guard lock(mutex_);
    if (!waiting_.empty()) step();
    is_driven_ = !waiting_.empty();
    if (!is_driven_) return;
  }
}

void KernelQueue::step() {
  try {
    // With nothing running, this clears a done that the program's own start has left.
    const bool finished = poll() && !running_.empty();
    try {
      attachment_.check();
    } catch (const FaultError&) {
      const std::exception_ptr fault = std::current_exception();
      if (finished) {
        waiting_.push_front(running_.front());
        running_.pop_front();
      }
      return settle_after(fault);
    }
    if (finished) {
      running_.front()->owners.clear();
      if (const auto* clock = timeline::ThreadClock::current())
        running_.front()->seen_over = clock->now();
      running_.front()->over = true;
      running_.pop_front();
    }
    start_next();
  } catch (const Error&) {
    stuck_ = std::current_exception();
    fail_all(stuck_);
  }
}

bool KernelQueue::poll() {
  const bool is_handshake = attachment_.axi().control == AxiDesign::Control::Handshake;
  return ap_ctrl::poll(is_handshake, [this](const psl::MmioAccess& access) {
    const std::uint64_t data = attachment_.access(access, runtime::Writer::Kernel);
    if (access.read) start_is_pending_ = (data & ap_ctrl::kStart) != 0;
    return data;
  });
}

void KernelQueue::start_next() {
  const bool overlaps = attachment_.axi().control == AxiDesign::Control::Chain;
  if (waiting_.empty() || start_is_pending_ || (!overlaps && !running_.empty())) return;
  running_.push_back(waiting_.front());
  waiting_.pop_front();
  if (auto* clock = timeline::ThreadClock::current()) clock->wait_until(running_.back()->submitted);
  running_.back()->writes.push_back({ap_ctrl::kControl, ap_ctrl::kStart});
  for (const auto [offset, value] : std::exchange(running_.back()->writes, {})) {
    attachment_.access({.data = value, .offset = offset, .read = false, .doubleword = false},
                       runtime::Writer::Kernel);
  }
}

void KernelQueue::settle_after(const std::exception_ptr& fault) {
  std::size_t left = running_.size();
  Deadline deadline{kSettlingLimit};
  const auto is_settled = [&] {
    if (left != 0 && poll()) --left;
    return left == 0;
  };
  if (attachment_.await(is_settled, deadline, Attachment::Watch::Memory)) {
    for (const auto& call : running_) call->owners.clear();
  } else {
    stuck_ = std::make_exception_ptr(
        FaultError(attachment_.name(),
                   "the kernel did not finish the run in which it met a bad address: detach and "
                   "attach again"));
  }
  attachment_.events().take_fault();
  fail_all(fault);
  if (!stuck_) running_.clear();
}

// The runs under way stay, with their memory, as the design may still be at work.
void KernelQueue::fail_all(const std::exception_ptr& failure) {
  for (const Calls* calls : {&running_, &waiting_}) {
    for (const auto& call : *calls) {
      if (call->over) continue;
      call->failure = failure;
      call->over = true;
    }
  }
  waiting_.clear();
}

}  // namespace detail

KernelRun Context::start_with(std::span<const KernelValue> arguments) {
  return {attachment_, attachment().kernel().submit(arguments)};
}

bool KernelRun::ready() const { return attachment_->kernel().is_over(*call_); }

void KernelRun::wait(Limit limit) const {
  detail::Deadline deadline{limit};
  if (!ready()) {
    attachment_->require([this] { return ready(); }, deadline, detail::Attachment::Watch::Memory,
                         "the kernel did not finish");
  }
  if (call_->failure) std::rethrow_exception(call_->failure);
}

}  // namespace caper
