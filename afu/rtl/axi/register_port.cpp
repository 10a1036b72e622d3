#include "afu/rtl/axi/register_port.hpp"

#include <fmt/format.h>

namespace caper::rtl::axi {

RegisterPort::RegisterPort(BridgeParts& parts, unsigned port)
    : parts_(parts),
      port_(port),
      bus_bytes_(parts.layout.ports[port].data_bits / 8U),
      is_apb_(parts.layout.ports[port].protocol == psl::AxiPort::Protocol::Apb),
      b_(parts, port, "bvalid", "bready"),
      r_(parts, port, "rvalid", "rready"),
      randoms_{parts.new_random(), parts.new_random()} {}

void RegisterPort::begin(const Access& access) {
  constexpr std::uint64_t kLongestSkew = 8;
  access_ = access;
  is_busy_ = needs_edge_ = true;
  address_delay_ = 1;
  data_delay_ = access.is_read ? 0 : 1;
  psl::Random& random = randoms_[access.is_read];
  if (!access.is_read && !is_apb_ && parts_.chaos.has(psl::ChaosKind::Handshakes)) {
    const std::uint64_t later = random.below(3);
    if (later != 0)
      (later == 1 ? address_delay_ : data_delay_) +=
          1 + static_cast<unsigned>(random.below(kLongestSkew));
  }
  // A port's IDs may be a single bit wide.
  in_.id = parts_.chaos.has(psl::ChaosKind::Reordering) ? random.below(2) : 0;
}

void RegisterPort::take(const Outputs& out) {
  if (!is_apb_) {
    take_axi(out);
  } else if (in_.penable && out.r.valid) {
    in_.psel = in_.penable = false;
    conclude(out.r);
  } else {
    in_.penable = in_.psel;
  }
  present();
  has_changed_ = true;
  needs_edge_ = is_busy_ || b_.is_waiting() || r_.is_waiting();
}

bool RegisterPort::is_requested() const {
  return is_busy_ && address_delay_ + data_delay_ == 0 && !in_.awvalid && !in_.wvalid &&
         !in_.arvalid;
}

void RegisterPort::take_axi(const Outputs& out) {
  const bool was_requested = is_requested();
  const bool makes_junk = parts_.chaos.has(psl::ChaosKind::IdleBuses);
  psl::Random& random = randoms_[access_.is_read];
  if ((in_.awvalid && out.awready) || (in_.arvalid && out.arready)) {
    in_.awvalid = in_.arvalid = false;
    if (makes_junk) in_.address = random.next();
  }
  if (in_.wvalid && out.wready) {
    in_.wvalid = false;
    if (makes_junk) {
      random.fill(in_.data);
      in_.strobes = random.next();
    }
  }
  take_response(false, out, was_requested);
  take_response(true, out, was_requested);
}

void RegisterPort::take_response(bool is_read, const Outputs& out, bool was_requested) {
  Receiver& receiver = is_read ? r_ : b_;
  const Response& response = is_read ? out.r : out.b;
  const auto violate = [&](const char* field, const Rule& rule) {
    parts_.monitor.violate(port_, std::string(is_read ? "r" : "b") + field, rule,
                           access_.bytes != 0 ? describe_access() : "");
  };
  const bool is_ours = is_busy_ && access_.is_read == is_read;
  if (response.valid && receiver.is_waiting()) {
    const Response& before = waiting_[is_read];
    const std::size_t at = access_.address % bus_bytes_;
    if (std::memcmp(&response.data[at], &before.data[at], access_.bytes) != 0)
      violate("data", rules::kUnstable);
    if (response.code != before.code) violate("resp", rules::kUnstable);
    if (response.id != before.id) violate("id", rules::kUnstable);
  }
  waiting_[is_read] = response;
  const bool is_due = is_ours && is_requested();
  if (response.valid && !(is_due && was_requested))
    violate("valid", is_due ? rules::kResponseWithRequest : rules::kStrayResponse);
  // Chaos counts only the edges at which a response is awaited.
  if ((is_ours || response.valid || receiver.is_waiting()) && receiver.sample(response.valid) &&
      is_due) {
    if (!response.is_last) violate("last", rules::kLastMissing);
    if (out.has_ids && response.id != in_.id) violate("id", rules::kResponseId);
    if (response.code == 1) violate("resp", rules::kStrayExclusive);
    conclude(response);
  }
  receiver.allow(true);
}

void RegisterPort::present() {
  const auto expires = [](unsigned& delay) {
    return std::exchange(delay, std::max(delay, 1U) - 1) == 1;
  };
  if (expires(address_delay_)) {
    in_.address = access_.address;
    (is_apb_ ? in_.psel : (access_.is_read ? in_.arvalid : in_.awvalid)) = true;
    if (access_.is_read) in_.strobes = 0;
  }
  if (expires(data_delay_)) {
    in_.strobes = first_bytes(access_.bytes) << access_.address % bus_bytes_;
    // On every lane, for a slave that has no strobes.
    for (unsigned at = 0; at < bus_bytes_; at += access_.bytes)
      std::memcpy(&in_.data[at], &access_.data, access_.bytes);
    in_.wvalid = !is_apb_;
  }
}

void RegisterPort::conclude(const Response& response) {
  is_busy_ = false;
  if (response.code >= static_cast<unsigned>(AxiResponse::SlaveError)) {
    parts_.monitor.warn(fmt::format(
        "{} has answered {} with {}", parts_.layout.ports[port_].name.view(), describe_access(),
        is_apb_ ? "PSLVERR" : psl::kAxiResponseNames[response.code % 4]));
  }
  if (!access_.is_read) return;
  access_.data = 0;
  std::memcpy(&access_.data, &response.data[access_.address % bus_bytes_], access_.bytes);
}

std::string RegisterPort::describe_access() const {
  return fmt::format("the {} of address {:#x}", access_.is_read ? "read" : "write",
                     access_.address);
}

std::string RegisterPort::why_waiting() const {
  if (!is_busy_) return {};
  const char* signal = access_.is_read ? "rvalid" : "bvalid";
  if (in_.wvalid) signal = "wready";
  if (in_.awvalid || in_.arvalid) signal = access_.is_read ? "arready" : "awready";
  return fmt::format("{} is low for {}", parts_.monitor.name_of(port_, is_apb_ ? "pready" : signal),
                     describe_access());
}

}  // namespace caper::rtl::axi
