// A directed AFU that issues whichever command a context writes to its window.
#pragma once

#include <deque>
#include <map>

#include "psl_model/interface/module.hpp"

namespace caper::test {

class MmioDrivenAfu final : public psl::AfuPort {
 public:
  static constexpr Register<std::uint64_t> kAddress{0x0};
  /// The opcode, plus these flags.
  static constexpr Register<std::uint64_t> kCommand{0x8};
  static constexpr std::uint64_t kAsHandleZero = 1 << 16, kForEver = 1 << 17;
  /// 0x100 plus the code, once the last command is answered.
  static constexpr Register<const std::uint64_t> kResponse{0x10};
  /// The first word of the line, to write or as read.
  static constexpr Register<std::uint64_t> kData{0x18};

  static psl::AfuPort* create(const psl::AfuOptions& /*options*/) { return new MmioDrivenAfu; }
  static constexpr psl::Module kModule{CAPER_MODULE_ABI, nullptr, false, "", 0, create};

  psl::Cycle advance(const psl::ToAfu& in, psl::FromAfu& out,
                     psl::Cycle /*limit*/) noexcept override {
    using psl::FromAfu;
    using psl::ToAfu;
    out.signals = std::exchange(signals_, 0);
    out.running = running_;
    out.mmio_data = mmio_data_;
    out.read_latency = 1;
    if (!commands_.empty()) {
      out.signals |= FromAfu::kCommand;
      out.command = commands_.front();
      commands_.pop_front();
    }
    if ((in.signals & ToAfu::kJob) != 0) take_job(in);
    if ((in.signals & ToAfu::kMmio) != 0) take_mmio(in.mmio);
    if ((in.signals & ToAfu::kDeliver) != 0)
      std::memcpy(&windows_[in.deliver.tag][3], in.delivered_line, 8);
    if ((in.signals & ToAfu::kCollect) != 0)
      std::memcpy(in.collected_line, &windows_[in.collect.tag][3], 8);
    if ((in.signals & ToAfu::kResponse) != 0) {
      windows_[in.response_tag][2] = 0x100 + static_cast<unsigned>(in.response);
      if ((windows_[in.response_tag][1] & kForEver) != 0) issue(in.response_tag);
    }
    return 1;
  }
  [[nodiscard]] const char* halt_reason() const noexcept override { return ""; }
  [[nodiscard]] std::span<const std::byte> state() const noexcept override {
    return std::as_bytes(std::span(windows_));
  }

 private:
  void take_job(const psl::ToAfu& in) {
    if (in.job == psl::JobOpcode::Llcmd) {
      windows_[in.job_operand & 3] = {};
      signals_ |= psl::FromAfu::kJobAck;
      return;
    }
    running_ = in.job == psl::JobOpcode::Start;
    signals_ |= running_ ? psl::FromAfu::kRunningChanged : psl::FromAfu::kJobDone;
  }

  void take_mmio(const psl::MmioAccess& access) {
    signals_ |= psl::FromAfu::kMmioAck;
    if (access.descriptor) {
      // One interrupt, four contexts, both modes, and a page for each window.
      mmio_data_ = access.offset == 0 ? 0x0001'0004'0000'8014
                                      : (access.offset == 0x30 ? 0x0300'0000'0000'0001 : 0);
      return;
    }
    const auto handle = static_cast<psl::Tag>(access.offset / 4096 % 4);
    std::uint64_t& word = windows_[handle][access.offset / 8 % 4];
    if (!access.read) word = access.data;
    mmio_data_ = word;
    if (access.read || access.offset % 4096 != kCommand.offset) return;
    windows_[handle][2] = 0;
    issue(handle);
  }

  void issue(psl::Tag handle) {
    const std::uint64_t command = windows_[handle][1];
    const auto opcode = static_cast<psl::Opcode>(command & 0xFFFF);
    commands_.push_back(
        {.address = windows_[handle][0],
         .opcode = opcode,
         .size = static_cast<std::uint16_t>((command & 0xF00) == 0xD00 ? 8 : 128),
         .context = static_cast<std::uint16_t>((command & kAsHandleZero) != 0 ? 0 : handle),
         .tag = handle,
         .ordering = psl::Ordering::Page});
  }

  std::array<std::array<std::uint64_t, 4>, 4> windows_{};
  std::deque<psl::Command> commands_;
  unsigned signals_ = 0;
  bool running_ = false;
  std::uint64_t mmio_data_ = 0;
};

}  // namespace caper::test
