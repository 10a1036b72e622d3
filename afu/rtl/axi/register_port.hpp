#pragma once

#include <optional>

#include "afu/rtl/axi/handshake.hpp"

namespace caper::rtl::axi {

/// A slave of the design, with AXI4-Lite, AXI4 or APB. It gets one access at a time.
class RegisterPort final : public Channels {
 public:
  struct Access {
    Address address = 0;
    std::uint64_t data = 0;
    unsigned bytes = 0;  ///< A power of two, which the address is a multiple of.
    bool is_read = false;
  };

  RegisterPort(BridgeParts& parts, unsigned port);

  [[nodiscard]] unsigned bus_bytes() const { return bus_bytes_; }
  void begin(const Access& access);
  /// What was read, once the access is over.
  [[nodiscard]] std::optional<std::uint64_t> result() const {
    return is_busy_ ? std::nullopt : std::optional(access_.data);
  }

  template <typename Port>
  [[gnu::always_inline]] void sample(const auto& pins) {
    if (needs_edge_ || (Port::bvalid.get(pins) | Port::rvalid.get(pins)) != 0) [[unlikely]] {
      sample_all<Port>(pins);
    }
  }

  template <typename Port>
  [[gnu::always_inline]] void drive(auto& pins) {
    if (has_changed_) [[unlikely]] {
      drive_all<Port>(pins);
    }
  }

  template <typename Port>
  [[nodiscard]] bool is_idle(const auto& pins) const {
    return !needs_edge_ && !has_changed_ && (Port::bvalid.get(pins) | Port::rvalid.get(pins)) == 0;
  }
  static void skip(Cycle /*edges*/) {}

  [[nodiscard]] std::string why_waiting() const override;

 private:
  /// B or R, or APB's answer.
  struct Response {
    bool valid = false;
    bool is_last = true;
    std::uint64_t id = 0;
    std::uint64_t code = 0;
    psl::Line data{};
  };

  struct Outputs {
    bool awready, wready, arready, has_ids;
    Response b, r;
  };

  struct Inputs {
    bool awvalid = false, wvalid = false, arvalid = false, psel = false, penable = false;
    Address address = 0;
    std::uint64_t id = 0;
    ByteMask strobes = 0;
    psl::Line data{};
  };

  template <typename Port>
  [[gnu::noinline]] void sample_all(const auto& pins) {
    Outputs out{Port::awready.get(pins) != 0,
                Port::wready.get(pins) != 0,
                Port::arready.get(pins) != 0,
                access_.is_read ? Port::arid.kExists && Port::rid.kExists
                                : Port::awid.kExists && Port::bid.kExists,
                {Port::bvalid.get(pins) != 0, true, Port::bid.get(pins), Port::bresp.get(pins)},
                {Port::rvalid.get(pins) != 0, Port::rlast.get(pins) != 0, Port::rid.get(pins),
                 Port::rresp.get(pins)}};
    Port::rdata.get_bytes(pins, out.r.data.data());
    if constexpr (Port::psel.kExists) {
      out.r = {.valid = Port::pready.get(pins) != 0, .code = 2 * Port::pslverr.get(pins)};
      Port::prdata.get_bytes(pins, out.r.data.data());
    }
    take(out);
  }

  template <typename Port>
  [[gnu::noinline]] void drive_all(auto& pins) {
    has_changed_ = false;
    const unsigned size = std::bit_width(access_.bytes / 2);
    Port::awvalid.set(pins, in_.awvalid);
    Port::awaddr.set(pins, in_.address);
    Port::awid.set(pins, in_.id);
    Port::awsize.set(pins, size);
    Port::awburst.set(pins, 1);
    Port::wvalid.set(pins, in_.wvalid);
    Port::wdata.set_bytes(pins, in_.data.data());
    Port::wstrb.set_mask(pins, in_.strobes);
    Port::wid.set(pins, in_.id);
    Port::wlast.set(pins, 1);
    Port::bready.set(pins, b_.ready());
    Port::arvalid.set(pins, in_.arvalid);
    Port::araddr.set(pins, in_.address);
    Port::arid.set(pins, in_.id);
    Port::arsize.set(pins, size);
    Port::arburst.set(pins, 1);
    Port::rready.set(pins, r_.ready());
    Port::psel.set(pins, in_.psel);
    Port::penable.set(pins, in_.penable);
    Port::pwrite.set(pins, !access_.is_read);
    Port::paddr.set(pins, in_.address);
    Port::pwdata.set_bytes(pins, in_.data.data());
    Port::pstrb.set_mask(pins, in_.strobes);
  }

  void take(const Outputs& out);
  void take_axi(const Outputs& out);
  void take_response(bool is_read, const Outputs& out, bool was_requested);
  void present();
  void conclude(const Response& response);
  [[nodiscard]] bool is_requested() const;
  [[nodiscard]] std::string describe_access() const;

  bool needs_edge_ = true;
  bool has_changed_ = false;
  bool is_busy_ = false;
  BridgeParts& parts_;
  unsigned port_;
  unsigned bus_bytes_;
  bool is_apb_;
  Access access_;
  Inputs in_;
  /// The edges until each VALID rises, plus one. 0 once it has.
  unsigned address_delay_ = 0;
  unsigned data_delay_ = 0;
  Receiver b_;
  Receiver r_;
  std::array<Response, 2> waiting_{};
  /// For writes and for reads, of which there are as many as the host has time for.
  std::array<psl::Random, 2> randoms_;
};

}  // namespace caper::rtl::axi
