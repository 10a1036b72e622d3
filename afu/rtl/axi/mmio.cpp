#include "afu/rtl/axi/mmio.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "afu/abi/stream.h"

namespace caper::rtl::axi {
namespace {

/// One process in dedicated mode, registers, and a configuration record with Caper's vendor ID.
std::uint64_t descriptor_word(std::uint32_t offset, std::uint64_t interrupts) {
  constexpr std::uint32_t kRecord = 0x100;
  constexpr std::uint64_t kVendorAndDevice = 0x00A4'CA9E;
  switch (offset) {
    case 0x00:
      return interrupts << 48 | 0x0001'0001'8010;
    case 0x20:
      return 1;
    case 0x28:
      return kRecord;
    case 0x30:
      return std::uint64_t{1} << 56;
    case kRecord:
      return __builtin_bswap64(kVendorAndDevice);
    default:
      return 0;
  }
}

}  // namespace

void Mmio::begin(const psl::MmioAccess& access) {
  access_ = access;
  began_ = parts_.schedule.now;
  result_ = bytes_done_ = 0;
  if (access.descriptor) {
    result_ = descriptor_word(access.offset, parts_.layout.interrupts.size());
    step_ = Step::Answer;
  } else if (!access.read && !clocks_.are_the_cards() && parts_.monitor.open_bursts() == 0 &&
             parts_.requester.is_idle()) {
    // Or a job's cycles would depend on the clocks' phases when the host happened to start it.
    clocks_.pause();
    step_ = Step::Align;
  } else {
    route();
  }
}

void Mmio::route() {
  if (access_.offset >= CAPER_STREAM(0)) return access_stream();
  slave_ = nullptr;
  for (const Slave& slave : slaves_) {
    if (slave.port->offset <= access_.offset &&
        (slave_ == nullptr || slave.port->offset > slave_->port->offset)) {
      slave_ = &slave;
    }
  }
  if (slave_ == nullptr) return refuse("the design has no registers there");
  const psl::AxiPort& port = *slave_->port;
  const Address last = port.first_address + (access_.offset - port.offset) + bytes() - 1;
  if (std::bit_width(last) > std::max<unsigned>(port.address_bits, 2)) {
    return refuse(fmt::format("{} has only {} address bits", port.name.view(), port.address_bits));
  }
  if (!(access_.read ? port.reads : port.writes)) {
    return refuse(fmt::format("{} has no channels for that", port.name.view()));
  }
  begin_part();
}

void Mmio::access_stream() {
  constexpr std::uint32_t kStride = CAPER_STREAM(1) - CAPER_STREAM(0);
  const std::uint32_t offset = access_.offset - CAPER_STREAM(0);
  if (offset / kStride >= streams_.size()) return refuse("the design has no such stream");
  if (!access_.doubleword || offset % 8 != 0) return refuse("a stream's registers have 64 bits");
  Stream& stream = *streams_[offset / kStride];
  if (access_.read) {
    result_ = stream.read_register(offset % kStride);
  } else {
    stream.write_register(offset % kStride, access_.data);
  }
  step_ = Step::Answer;
}

void Mmio::refuse(const std::string& why) {
  parts_.monitor.warn(fmt::format("the {} at offset {:#x} {}: {}", access_.read ? "read" : "write",
                                  access_.offset, access_.read ? "gives all ones" : "is dropped",
                                  why));
  result_ = ~std::uint64_t{0};
  step_ = Step::Answer;
}

void Mmio::begin_part() {
  const psl::AxiPort& port = *slave_->port;
  const Address address = port.first_address + (access_.offset - port.offset) + bytes_done_;
  part_bytes_ = std::min(
      {bytes() - bytes_done_, slave_->registers->bus_bytes(), 1U << std::countr_zero(address | 8)});
  part_bytes_ = std::bit_floor(part_bytes_);
  slave_->registers->begin({address, access_.data >> 8 * bytes_done_, part_bytes_, access_.read});
  step_ = Step::Access;
}

void Mmio::await_part() {
  const std::optional<std::uint64_t> part = slave_->registers->result();
  if (!part) {
    // In cycles of the slowest clock, if that is slower than the card's.
    if ((parts_.schedule.now - began_) / clocks_.cycles_for(1) < limit_) return;
    throw std::runtime_error(fmt::format(
        "{}, and has been for {} cycles. If the design is held in reset, `caper build --reset` "
        "sets the reset's sense [no-answer]",
        slave_->registers->why_waiting(), limit_));
  }
  if (access_.read) result_ |= *part << 8 * bytes_done_;
  bytes_done_ += part_bytes_;
  if (bytes_done_ < bytes()) return begin_part();
  // As on PCIe, what a read returns doesn't overtake the design's earlier writes.
  const bool waits = access_.read && !parts_.chaos.has(psl::ChaosKind::Rules);
  fence_ = parts_.requester.fence();
  step_ = waits ? Step::Fence : Step::Answer;
}

bool Mmio::send(psl::FromAfu& out) {
  const Cycle waited = parts_.schedule.now - began_;
  if (step_ == Step::Align && waited >= clocks_.cycles_for(1)) {
    clocks_.resume();
    route();
  }
  if (step_ == Step::Access) await_part();
  if (step_ == Step::Fence && (parts_.requester.has_passed(fence_) || waited >= limit_))
    step_ = Step::Answer;
  if (step_ != Step::Answer) return false;
  step_ = Step::None;
  out.mmio_data = result_;
  return true;
}

}  // namespace caper::rtl::axi
