// copy_afu.sv under Verilator alone, with the least memory that lets it copy: no checks, strobes,
// IDs, guards or threads. It keeps the latency and bandwidth of the profile capi1, so that the
// design does the same work in a cycle.
//
//   axi_bare_loop_BITS BYTES
#include <Vcopy.h>
#include <verilated.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <string>

#include "tools/benchmarks/axi/copy_buffers.hpp"
#include "tools/benchmarks/timing.hpp"

namespace {

constexpr std::uint64_t kLatency = 220;
// Cycles for a line, in 64ths.
constexpr std::uint64_t kReadSpacing = 621;
constexpr std::uint64_t kWriteSpacing = 488;
constexpr std::size_t kLine = 128;
constexpr std::size_t kBurstBytes = sizeof(caper::bench::CopyBuffers::Burst);

class BareLoop {
 public:
  BareLoop() : top_(single_threaded(context_)) {
    for (int i = 0; i < 4; ++i) cycle();
    top_.aresetn = top_.s_axil_bready = 1;
    top_.m_axi_arready = top_.m_axi_awready = top_.m_axi_wready = 1;
  }

  void write(std::uint8_t offset, std::uint64_t value) {
    top_.s_axil_awaddr = offset;
    top_.s_axil_wdata = static_cast<std::uint32_t>(value);
    top_.s_axil_awvalid = top_.s_axil_wvalid = 1;
    cycle();
    top_.s_axil_awvalid = top_.s_axil_wvalid = 0;
    cycle();
  }

  void cycle() {
    constexpr std::size_t kBeat = sizeof top_.m_axi_rdata;
    const Line& line = lines_[lines_read_ % lines_.size()];
    top_.m_axi_rvalid = lines_read_ != lines_asked_ && line.due <= now_;
    if (top_.m_axi_rvalid != 0) {
      std::memcpy(&top_.m_axi_rdata, line.data + read_ % kLine, kBeat);
      read_ += kBeat;
      top_.m_axi_rlast = read_ % kBurstBytes == 0;
      lines_read_ += read_ % kLine == 0;
    }
    top_.m_axi_bvalid = answered_ != written_ / kBurstBytes && answers_[answered_ % kOpen] <= now_;
    answered_ += top_.m_axi_bvalid;
    top_.aclk = 0;
    top_.eval();
    if (top_.m_axi_arvalid != 0 && top_.aresetn != 0) ask();
    if (top_.m_axi_awvalid != 0 && top_.aresetn != 0)
      targets_[addressed_++ % kOpen] = reinterpret_cast<char*>(top_.m_axi_awaddr);
    if (top_.m_axi_wvalid != 0 && top_.aresetn != 0) {
      const std::size_t burst = written_ / kBurstBytes % kOpen;
      std::memcpy(targets_[burst] + written_ % kBurstBytes, &top_.m_axi_wdata, kBeat);
      written_ += kBeat;
      if (written_ % kLine == 0) {
        to_host_free_ = std::max(to_host_free_, 64 * now_) + kWriteSpacing;
        answers_[burst] = to_host_free_ / 64 + kLatency;
      }
    }
    top_.aclk = 1;
    top_.eval();
    ++now_;
  }

  [[nodiscard]] bool is_done() const { return top_.irq != 0; }
  [[nodiscard]] std::uint64_t now() const { return now_; }

 private:
  static constexpr std::size_t kOpen = 64;

  struct Line {
    const char* data;
    std::uint64_t due;
  };

  static VerilatedContext* single_threaded(VerilatedContext& context) {
    context.threads(1);
    return &context;
  }

  void ask() {
    for (std::size_t at = 0; at < kBurstBytes; at += kLine) {
      const char* data = reinterpret_cast<const char*>(top_.m_axi_araddr) + at;
      __builtin_prefetch(data);
      __builtin_prefetch(data + kLine / 2);
      const std::uint64_t sent = std::max({64 * now_, to_card_free_, to_host_free_});
      to_card_free_ = sent + kReadSpacing;
      lines_[lines_asked_++ % lines_.size()] = {data, sent / 64 + kLatency};
    }
  }

  VerilatedContext context_;
  Vcopy top_;
  std::uint64_t now_ = 0, to_card_free_ = 0, to_host_free_ = 0;
  std::uint64_t lines_asked_ = 0, lines_read_ = 0, read_ = 0;
  std::uint64_t addressed_ = 0, written_ = 0, answered_ = 0;
  std::array<Line, 256> lines_{};
  std::array<char*, kOpen> targets_{};
  std::array<std::uint64_t, kOpen> answers_{};
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  caper::bench::CopyBuffers buffers(std::stoull(argv[1]));
  const auto loop = std::make_unique<BareLoop>();
  std::uint8_t offset = 0;
  for (const auto* pointer : {buffers.source.data(), buffers.target.data()}) {
    for (const int shift : {0, 32}) {
      loop->write(offset, reinterpret_cast<std::uintptr_t>(pointer) >> shift);
      offset += 4;
    }
  }
  const double seconds = caper::bench::seconds_of([&] {
    loop->write(offset, buffers.source.size());
    while (!loop->is_done()) loop->cycle();
  });
  std::printf("{\"seconds\": %f, \"cycles\": %lu}\n", seconds, loop->now());
  return buffers.copied() ? 0 : 1;
}
