#pragma once

#include "afu/rtl/axi/clocks.hpp"
#include "afu/rtl/axi/register_port.hpp"
#include "afu/rtl/axi/streams.hpp"

namespace caper::rtl::axi {

/// Takes the host's accesses to the design's slaves, the streams' registers and the descriptor.
class Mmio {
 public:
  Mmio(BridgeParts& parts, Clocks& clocks, Cycle limit)
      : parts_(parts), clocks_(clocks), limit_(limit) {}

  void add(const psl::AxiPort& port, RegisterPort& slave) { slaves_.push_back({&port, &slave}); }
  void add(Stream& stream) { streams_.push_back(&stream); }

  void begin(const psl::MmioAccess& access);
  [[nodiscard]] bool is_busy() const { return step_ != Step::None; }
  /// True if it has put the answer into `out`. Throws if a slave takes too long.
  bool send(psl::FromAfu& out);

 private:
  enum class Step : std::uint8_t { None, Align, Access, Fence, Answer };

  struct Slave {
    const psl::AxiPort* port;
    RegisterPort* registers;
  };

  [[nodiscard]] unsigned bytes() const { return access_.doubleword ? 8 : 4; }
  void route();
  void access_stream();
  void begin_part();
  void await_part();
  void refuse(const std::string& why);

  BridgeParts& parts_;
  Clocks& clocks_;
  Cycle limit_;
  std::vector<Slave> slaves_;
  std::vector<Stream*> streams_;

  Step step_ = Step::None;
  psl::MmioAccess access_;
  Cycle began_ = 0;
  const Slave* slave_ = nullptr;
  unsigned bytes_done_ = 0;
  unsigned part_bytes_ = 0;
  std::uint64_t result_ = 0;
  std::uint64_t fence_ = 0;
};

}  // namespace caper::rtl::axi
