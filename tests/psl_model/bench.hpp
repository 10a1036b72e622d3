// A PSL between a scripted AFU and a small flat memory.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "psl/psl.hpp"

namespace caper::psl::test {

/// Two pages at kBase: the first writable, the second read-only. Byte n starts as n mod 251.
struct FlatMemory final : AddressSpace {
  static constexpr Address kBase = 0x10000;
  static constexpr Address kReadOnly = kBase + 4096;
  static constexpr Address kUnmapped = kBase + 8192;

  FlatMemory() {
    for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(i % 251);
  }
  bool read(Address address, std::span<std::byte> into) override {
    if (address < kBase || address >= kUnmapped) return false;
    std::copy_n(&at(address), into.size(), into.begin());
    return true;
  }
  bool write(Address address, std::span<const std::byte> from) override {
    if (address < kBase || address >= kReadOnly) return false;
    std::ranges::copy(from, &at(address));
    return true;
  }
  std::byte& at(Address address) { return bytes.at(address - kBase); }

  std::array<std::byte, 8192> bytes{};
};

struct Reports final : Observer {
  void on_interrupt(unsigned number) override { interrupts.push_back(number); }
  void on_fault(const Fault& fault) override { faults.push_back(fault); }
  void on_afu_error(std::uint64_t code, Cycle /*cycle*/) override { errors.push_back(code); }
  void on_violation(const std::string& message) override { violations.push_back(message); }
  void on_halt(const std::string& reason) override { halt = reason; }

  std::vector<unsigned> interrupts;
  std::vector<Fault> faults;
  std::vector<std::uint64_t> errors;
  std::vector<std::string> violations;
  std::string halt;
};

/// Answers job commands and MMIO after a cycle, and plays one step of its script in each cycle.
struct ScriptedAfu final : AfuPort {
  using Step = std::function<void(FromAfu&)>;

  Cycle advance(const ToAfu& in, FromAfu& out, Cycle /*limit*/) noexcept override {
    out.signals = 0;
    out.bad_command_parity = 0;
    out.read_latency = read_latency;
    if (!script.empty()) {
      script.front()(out);
      script.pop_front();
    }
    if (in.signals != 0) seen.emplace(now, in);
    if ((in.signals & ToAfu::kJob) != 0 && answers) answer_job(in.job);
    if ((in.signals & ToAfu::kMmio) != 0 && answers) {
      script.emplace_back([](FromAfu& bus) {
        bus.signals |= FromAfu::kMmioAck;
        bus.mmio_data = 0x1111'2222'3333'4444;
      });
    }
    if ((in.signals & ToAfu::kDeliver) != 0)
      copy_half(*in.delivered_line, in.deliver, lines[in.deliver.tag]);
    if ((in.signals & ToAfu::kCollect) != 0) {
      copy_half(lines[in.collect.tag], in.collect, *in.collected_line);
      out.bad_data_parity = (bad_doublewords >> (8 * in.collect.half)) & 0xFF;
      if (out.bad_data_parity != 0) out.signals |= FromAfu::kBadDataParity;
    }
    if ((in.signals & ToAfu::kResponse) != 0) responses.emplace_back(in.response_tag, in.response);
    ++now;
    return 1;
  }
  [[nodiscard]] const char* halt_reason() const noexcept override { return "out of cheese"; }
  [[nodiscard]] std::span<const std::byte> state() const noexcept override { return {}; }

  static void copy_half(const Line& from, Beat beat, Line& to) {
    std::copy_n(&from[beat.half * kHalfLineBytes], kHalfLineBytes, &to[beat.half * kHalfLineBytes]);
  }

  void answer_job(JobOpcode opcode) {
    if (opcode == JobOpcode::Timebase) return;
    script.emplace_back([opcode](FromAfu& bus) {
      bus.running = opcode == JobOpcode::Start;
      bus.job_error = 0;
      bus.signals |= bus.running ? FromAfu::kRunningChanged : FromAfu::kJobDone;
    });
  }

  /// The cycles in which the PSL raised a signal.
  [[nodiscard]] std::vector<Cycle> cycles_of(unsigned signal) const {
    std::vector<Cycle> cycles;
    for (const auto& [cycle, in] : seen) {
      if ((in.signals & signal) != 0) cycles.push_back(cycle);
    }
    return cycles;
  }

  Cycle now = 0;
  bool answers = true;
  unsigned read_latency = 1;
  unsigned bad_doublewords = 0;
  std::deque<Step> script;
  std::map<Cycle, ToAfu> seen;
  std::array<Line, kTagCount> lines{};
  std::vector<std::pair<Tag, Response>> responses;
};

class Bench : public testing::Test {
 protected:
  static constexpr Address kBase = FlatMemory::kBase;
  static constexpr Cycle kLatency = Parameters{}.latency;
  static constexpr Cycle kLimit = 500;
  static constexpr std::uint64_t kWed = 0x0102'0304'0506'0708;

  void SetUp() override {
    reset();
    start();
    afu.seen.clear();
  }

  void finish() {
    while (psl.busy()) psl.run(1000);
  }
  void reset() {
    psl.reset();
    finish();
  }
  void start() {
    psl.start({.memory = &memory, .wed = kWed, .interrupts = 3});
    finish();
  }

  void issue(const Command& command, unsigned bad_parity = 0) {
    afu.script.emplace_back([=](FromAfu& bus) {
      bus.signals |= FromAfu::kCommand;
      bus.command = command;
      bus.bad_command_parity = bad_parity;
    });
  }
  void signal(unsigned signals) {
    afu.script.emplace_back([=](FromAfu& bus) { bus.signals |= signals; });
  }
  void end_job(std::uint64_t error) {
    afu.script.emplace_back([=](FromAfu& bus) {
      bus.signals |= FromAfu::kJobDone | FromAfu::kRunningChanged;
      bus.running = false;
      bus.job_error = error;
    });
  }

  /// Runs until all is quiet, and gives the responses since the last call.
  std::vector<Response> drain() {
    while ((!afu.script.empty() || psl.in_flight() != 0) && psl.state() != JobState::Halted) {
      psl.run(16);
    }
    std::vector<Response> codes;
    for (const auto& response : std::exchange(afu.responses, {})) codes.push_back(response.second);
    return codes;
  }

  Response perform(Opcode opcode, Address address, std::uint16_t size = kLineBytes,
                   Ordering ordering = Ordering::Strict) {
    issue({.address = address, .opcode = opcode, .size = size, .ordering = ordering});
    return drain().at(0);
  }

  FlatMemory memory;
  Reports reports;
  ScriptedAfu afu;
  Statistics statistics;
  Psl psl{{.handshake_limit = kLimit}, afu, reports, statistics};
};

}  // namespace caper::psl::test
