// An AFU under Verilator alone, with the least responder that lets it work: no checks, parity, byte
// order, guards or threads. It keeps the latency and bandwidth of the profile capi1, so that the
// AFU does the same work in a cycle.
//
//   bare_loop_AFU copy BYTES | walk NODES
#include <Vafu.h>
#include <verilated.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <string>

#include "tools/benchmarks/copy_job.hpp"
#include "tools/benchmarks/list_job.hpp"
#include "tools/benchmarks/timing.hpp"

#ifndef BARE_LOOP_THREADS
#define BARE_LOOP_THREADS 1
#endif

namespace {

constexpr std::uint64_t kLatency = 220;
// Cycles for a line, in 64ths.
constexpr std::uint64_t kReadSpacing = 621;
constexpr std::uint64_t kWriteSpacing = 488;
constexpr std::size_t kHalf = 64;
constexpr unsigned kReadOpcode = 0x0A00;

/// What the responder does in one future cycle.
struct Slot {
  const char* deliver = nullptr;
  char* collect = nullptr;
  std::uint8_t deliver_tag = 0, deliver_half = 0;
  std::uint8_t request = 0, request_tag = 0, request_half = 0;
  std::uint8_t respond = 0, response_tag = 0;
};

class BareLoop {
 public:
  BareLoop() : top_(with_threads(context_)) {
    top_.ha_croom = 64;
    top_.ha_rcredits = 1;
  }

  void send(std::uint8_t command) {
    top_.ha_jval = 1;
    top_.ha_jcom = command;
    cycle();
    top_.ha_jval = 0;
    for (int i = 0; i < 8; ++i) cycle();
  }

  void ring_doorbell(const void* job) {
    top_.ha_mmval = top_.ha_mmdw = 1;
    top_.ha_mmdata = reinterpret_cast<std::uintptr_t>(job);
    cycle();
    top_.ha_mmval = 0;
  }

  void cycle() {
    Slot& slot = at(now_);
    top_.ha_bwvalid = slot.deliver != nullptr;
    if (slot.deliver != nullptr) {
      top_.ha_bwtag = slot.deliver_tag;
      top_.ha_bwad = slot.deliver_half;
      std::memcpy(top_.ha_bwdata.data(), slot.deliver, kHalf);
    }
    top_.ha_brvalid = slot.request;
    top_.ha_brtag = slot.request_tag;
    top_.ha_brad = slot.request_half;
    top_.ha_rvalid = slot.respond;
    top_.ha_rtag = slot.response_tag;
    top_.ha_pclock = 0;
    top_.eval();
    if (slot.collect != nullptr) std::memcpy(slot.collect, top_.ah_brdata.data(), kHalf);
    slot = {};
    if (top_.ah_cvalid != 0) schedule();
    top_.ha_pclock = 1;
    top_.eval();
    ++now_;
  }

  [[nodiscard]] std::uint64_t now() const { return now_; }

 private:
  static VerilatedContext* with_threads(VerilatedContext& context) {
    context.threads(BARE_LOOP_THREADS);
    return &context;
  }

  Slot& at(std::uint64_t cycle) { return slots_[cycle % slots_.size()]; }

  void schedule() {
    char* line = reinterpret_cast<char*>(top_.ah_cea & ~std::uint64_t{127});
    __builtin_prefetch(line);
    __builtin_prefetch(line + kHalf);
    const bool read = top_.ah_com == kReadOpcode;
    const std::uint64_t sent = std::max({64 * now_, to_host_free_, read ? to_card_free_ : 0});
    (read ? to_card_free_ : to_host_free_) = sent + (read ? kReadSpacing : kWriteSpacing);
    const std::uint64_t start = sent / 64 + kLatency - (read ? 5 : 11);
    for (std::uint8_t half = 0; half < 2; ++half) {
      Slot& slot = at(start + half);
      if (read) {
        slot.deliver = line + half * kHalf;
        slot.deliver_tag = top_.ah_ctag;
        slot.deliver_half = half;
      } else {
        slot.request = 1;
        slot.request_tag = top_.ah_ctag;
        slot.request_half = half;
        at(start + half + top_.ah_brlat + 1).collect = line + half * kHalf;
      }
    }
    std::uint64_t answer = sent / 64 + kLatency;
    while (at(answer).respond != 0) ++answer;
    at(answer).respond = 1;
    at(answer).response_tag = top_.ah_ctag;
  }

  VerilatedContext context_;
  Vafu top_;
  std::uint64_t now_ = 0, to_card_free_ = 0, to_host_free_ = 0;
  std::array<Slot, 1024> slots_{};
};

/// Halves pass unswapped, so what the AFU reads as numbers is given to it in the bus's order.
void reverse_halves(std::span<std::byte> bytes) {
  for (std::size_t at = 0; at + kHalf <= bytes.size(); at += kHalf)
    std::ranges::reverse(bytes.subspan(at, kHalf));
}

template <typename Job>
void perform(Job& job) {
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(&job, 1));
  const Job given = job;
  reverse_halves(bytes);
  const volatile std::byte& status = bytes[kHalf + 7];
  const auto loop = std::make_unique<BareLoop>();
  loop->send(0x80);
  loop->send(0x90);
  const double seconds = caper::bench::seconds_of([&] {
    loop->ring_doorbell(&job);
    while (status == std::byte{CAPER_JOB_PENDING}) loop->cycle();
  });
  std::printf("{\"seconds\": %f, \"cycles\": %lu}\n", seconds, loop->now());
  reverse_halves(bytes);
  // Every write here is of a whole line, and so spoils the arguments.
  std::memcpy(&job, &given, kHalf);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  if (std::string_view(argv[1]) == "walk") {
    caper::bench::ListJob list(std::stoull(argv[2]));
    reverse_halves(list.bytes());
    perform(list.job);
    return list.is_right(list.job) ? 0 : 1;
  }
  caper::bench::CopyJob copy(std::stoull(argv[2]));
  perform(copy.job);
  return copy.copied() ? 0 : 1;
}
