#include "runtime/card.hpp"

#include <cerrno>
#include <csignal>

#include "psl/negotiation.hpp"
#include "runtime/error.hpp"
#include "runtime/threads.hpp"

namespace caper::runtime {
namespace {

// Time to finish a waveform. RTL that loops without end inside one cycle never stops at all.
constexpr std::chrono::seconds kStopLimit{10};

// Verilated code keeps wide temporaries on the stack. Pages that aren't used cost nothing.
constexpr std::size_t kStackBytes = std::size_t{64} << 20;

}  // namespace

Card::Card(CardConfig config) : config_(std::move(config)) {
  // The program's signals go to the program's threads. Faults can't be blocked.
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP}) sigdelset(&blocked, fault);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  const int error = pthread_create(&thread_, &attributes, simulate, this);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_attr_destroy(&attributes);
  if (error != 0) throw Error(error, "can't start the card's thread: " + errno_text(error));
}

Card::~Card() {
  stop();
  join();
}

void* Card::simulate(void* card) {
  auto& self = *static_cast<Card*>(card);
  pthread_setname_np(pthread_self(), kCardThreadName);
  self.simulation_.run();
  self.mailbox_.announce_stop();
  return nullptr;
}

void Card::stop() noexcept {
  if (abandoned()) return;
  mailbox_.ask_to_stop();
  if (pthread_equal(pthread_self(), thread_) == 0) mailbox_.await_stop(kStopLimit);
}

bool Card::join() noexcept {
  if (abandoned() || !mailbox_.await_stop({})) return false;
  if (!joined_.exchange(true)) pthread_join(thread_, nullptr);
  return true;
}

void Card::require_own_process() const {
  if (abandoned()) throw Error(EIO);
}

std::uint64_t Card::call(const Request& request) {
  require_own_process();
  if (mailbox_.called_by_this_thread()) {
    throw Error(EIO, name() + ": a signal handler has interrupted or jumped out of a call to it");
  }
  const Reply reply = mailbox_.call(request);
  if (!reply.ok) throw Error(EIO);
  return reply.data;
}

psl::Descriptor Card::descriptor() {
  require_own_process();
  const std::lock_guard lock(discovery_);
  if (!descriptor_) {
    const std::string mismatch = psl::negotiation_failure(config_.parameters);
    if (!mismatch.empty()) throw Error(ENODEV, name() + ": " + mismatch);
    call({.kind = Request::Kind::PowerOn});
    descriptor_ =
        psl::read_descriptor([this](std::uint32_t offset) { return read_descriptor_word(offset); });
  }
  return *descriptor_;
}

std::optional<psl::ConfigurationRecord> Card::record(std::uint64_t index) {
  const psl::Descriptor layout = descriptor();
  if (!layout.has_record(index)) return std::nullopt;
  return psl::read_record(layout, index,
                          [this](std::uint32_t offset) { return read_descriptor_word(offset); });
}

std::uint64_t Card::read_descriptor_word(std::uint32_t offset) {
  return access({.offset = offset, .descriptor = true});
}

void Card::claim() {
  require_own_process();
  if (claimed_.exchange(true)) throw Error(EBUSY);
  try {
    call({.kind = Request::Kind::PowerOn});
  } catch (...) {
    release();
    throw;
  }
}

void Card::attach(const Attach& attach) {
  call({.kind = Request::Kind::Attach, .attach = &attach});
}

void Card::detach() noexcept {
  if (abandoned()) return;
  // A halted AFU touches no memory. One that can't be reached, from a signal handler, is stopped.
  if (mailbox_.called_by_this_thread()) return stop();
  mailbox_.call({.kind = Request::Kind::Detach});
}

std::uint64_t Card::access(const psl::MmioAccess& access, const Events* asker) {
  return call({.mmio = access, .asker = asker});
}

psl::Statistics Card::statistics(const Events* asker) {
  psl::Statistics counts;
  call({.kind = Request::Kind::Statistics, .statistics = &counts, .asker = asker});
  return counts;
}

psl::Cycle Card::advance(psl::Cycle deadline) {
  return call({.kind = Request::Kind::Advance, .deadline = deadline});
}

}  // namespace caper::runtime
