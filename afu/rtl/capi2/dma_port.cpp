#include "afu/rtl/capi2/dma_port.hpp"

#include "psl_model/interface/range.hpp"

namespace caper::rtl::capi2 {
namespace {

using psl::ChaosKind;

enum RequestType : std::uint8_t { kRead, kFirstBeat, kLaterBeat, kAtomic };
enum SentStatus : std::uint8_t { kReadSent, kWriteSent, kFailed };
enum CompletionType : std::uint8_t { kFirstData, kLaterData, kError, kAtomicResult = 4 };

// A card has translated by now, so no page miss may let one write pass another.
constexpr auto kOrdering = psl::Ordering::Strict;
constexpr long kCredits = 8;
constexpr Address kPageBytes = 4096;
constexpr unsigned kBeatBytes = kLineBytes;

/// Of an atomic's first operand, among the first 16 bytes of the bus.
std::size_t lane_of(const Atomic& atomic) { return atomic.address & 0xC; }

}  // namespace

DmaPort::DmaPort(BridgeParts& parts, const DmaPins& pins, unsigned index)
    : parts_(parts), pins_(pins), index_(index), random_(parts.new_random()) {}

bool DmaPort::has_work_due() const {
  return std::ranges::count(transfers_, 0U, &Transfer::lacking) != 0;
}

bool DmaPort::is_idle() const {
  if (pins_.dvalid == nullptr) return true;
  return (*pins_.dvalid | *pins_.cpl_valid | *pins_.sent_utag_valid) == 0 &&
         std::ranges::all_of(transfers_, [](const Transfer& each) {
           return each.progress.unanswered != 0 && each.due == psl::kNever &&
                  (each.is_sent || each.writes);
         });
}

void DmaPort::violate(const Rule& rule) {
  parts_.violate(rule, fmt::format("port {}, type {}, {} bytes, utag {}, itag {}", index_,
                                   *pins_.dtype, *pins_.dsize, *pins_.req_utag, *pins_.req_itag));
}

void DmaPort::sample(bool is_running) {
  if (pins_.dvalid == nullptr || *pins_.dvalid == 0) return;
  if (*pins_.dtype != kLaterBeat) return begin(is_running);
  const auto write = std::ranges::find_if(transfers_, [&](const Transfer& transfer) {
    return transfer.lacking != 0 && transfer.itag == *pins_.req_itag;
  });
  if (write == transfers_.end()) return violate(rules::kStrayBeat);
  if (!is_running) {
    violate(rules::kDmaStopped);
    write->progress.outcome = Response::Failed;
  }
  take_beat(*write);
}

void DmaPort::begin(bool is_running) {
  Transfer begun{.utag = *pins_.req_utag,
                 .itag = *pins_.req_itag,
                 .size = *pins_.dsize,
                 .writes = *pins_.dtype != kRead,
                 .little_endian = *pins_.datomic_le != 0};
  if (const Rule* broken = check(begun, is_running)) {
    violate(*broken);
    begun.progress.outcome = Response::Failed;
    begun.completes = false;
    // A valid that is stuck high must not fill the memory.
    if (transfers_.size() > 2 * std::size_t{1024}) return;
  }
  Transfer& transfer = transfers_.emplace_back(begun);
  if (*pins_.dtype == kFirstBeat && transfer.size <= kMostBytes) {
    transfer.lacking = transfer.size;
    take_beat(transfer);
  } else if (!transfer.has_failed()) {
    transfer.atomic ? request_atomic(transfer, *transfer.atomic) : request(transfer);
  }
}

const Rule* DmaPort::check(Transfer& transfer, bool is_running) {
  if (!is_running) return &rules::kDmaStopped;
  if (*pins_.dtype > kAtomic) return &rules::kDmaType;
  const std::optional<Translation> target = parts_.itags.find(transfer.itag);
  if (!target || target->writes != transfer.writes || target->port != index_) return &rules::kItag;
  parts_.itags.remove(transfer.itag);
  transfer.target = *target;
  transfer.completes = !transfer.writes;
  if (*pins_.dtype == kAtomic) {
    transfer.atomic = {
        .address = target->address, .size = transfer.size, .code = *pins_.datomic_op};
    if (!transfer.atomic->is_valid()) return &rules::kAtomic;
    transfer.completes = transfer.atomic->fetches();
  }
  if (transfer.size == 0 || transfer.size > kMostBytes) return &rules::kDmaSize;
  if (target->address % kPageBytes + transfer.size > kPageBytes) return &rules::kBoundary;
  long unsent = 0;
  for (const Transfer& other : transfers_) {
    if (transfer.completes && other.completes && other.utag == transfer.utag)
      return &rules::kUtagReused;
    unsent += !other.is_sent && other.writes == transfer.writes;
  }
  return unsent >= kCredits ? &rules::kDmaCredit : nullptr;
}

void DmaPort::take_beat(Transfer& write) {
  psl::Line beat;
  copy_line(beat.data(), pins_.ddata);
  const unsigned count = std::min(write.lacking, kBeatBytes);
  std::copy_n(beat.begin(), count, write.bytes() + (write.size - write.lacking));
  write.lacking -= count;
  if (write.lacking == 0 && !write.has_failed()) request(write);
}

// A read takes whole lines, and a write as few aligned powers of two as cover exactly its bytes.
void DmaPort::request(Transfer& transfer) {
  const Address base = psl::line_of(transfer.target.address);
  const std::size_t first = psl::offset_in_line(transfer.target.address);
  const std::size_t end = first + transfer.size;
  for (std::size_t at = transfer.writes ? first : 0; at < end;) {
    const std::size_t size = transfer.writes ? psl::write_size(at, end - at) : kLineBytes;
    parts_.requester.push(
        {.command = {.address = base + at,
                     .opcode = transfer.writes ? Opcode::WriteNa : Opcode::ReadClNa,
                     .size = static_cast<std::uint16_t>(size),
                     .context = transfer.target.context,
                     .ordering = kOrdering},
         .progress = &transfer.progress,
         .line = &transfer.lines[psl::line_of(at)]});
    at += size;
  }
}

void DmaPort::request_atomic(Transfer& transfer, Atomic& atomic) {
  psl::Line beat;
  copy_line(beat.data(), pins_.ddata);
  atomic.first = load(&beat[lane_of(atomic)], atomic.size, transfer.little_endian);
  atomic.second = load(&beat[lane_of(atomic) ^ 8], atomic.size, transfer.little_endian);
  Request request{.command = {.context = transfer.target.context, .ordering = kOrdering},
                  .progress = &transfer.progress,
                  .line = transfer.lines.data(),
                  .update = [&atomic, line = transfer.lines.data()] { return atomic.apply(line); }};
  atomic.aim(request.command);
  parts_.requester.push(std::move(request));
}

void DmaPort::drive() {
  if (pins_.dvalid == nullptr) return;
  const bool was_valid = std::exchange(*pins_.cpl_valid, 0) != 0;
  *pins_.sent_utag_valid = 0;
  if (!transfers_.empty()) {
    if (Transfer* transfer = next_to_complete()) drive_completion(*transfer);
    drive_sent();
    if ((*pins_.cpl_valid | *pins_.sent_utag_valid) != 0)
      transfers_.remove_if([](const Transfer& each) { return each.is_sent && !each.completes; });
  }
  if (was_valid && *pins_.cpl_valid == 0 && parts_.chaos.has(ChaosKind::IdleBuses)) {
    *pins_.cpl_utag = static_cast<std::uint16_t>(random_.below(1024));
    show_data(nullptr, 0);
  }
}

// A write counts as sent only once it is in memory, as nothing else could tell the AFU that.
void DmaPort::drive_sent() {
  std::array<bool, 2> is_behind{};
  for (Transfer& transfer : transfers_) {
    if (transfer.is_sent || std::exchange(is_behind[transfer.writes], true)) continue;
    const Progress& progress = transfer.progress;
    if (transfer.lacking + (transfer.writes ? progress.unanswered : progress.unsent) != 0) continue;
    transfer.is_sent = true;
    *pins_.sent_utag_valid = 1;
    *pins_.sent_utag = transfer.utag;
    *pins_.sent_utag_sts = transfer.has_failed() && !transfer.completes
                               ? kFailed
                               : (transfer.writes ? kWriteSent : kReadSent);
    return;
  }
}

Cycle DmaPort::after_delay() {
  if (!parts_.chaos.has(ChaosKind::Reordering)) return parts_.now;
  return parts_.now + random_.below(random_.below(8) == 0 ? 512 : 16);
}

DmaPort::Transfer* DmaPort::next_to_complete() {
  if (continued_ != nullptr) return continued_;
  Transfer* next = nullptr;
  for (Transfer& transfer : transfers_) {
    if (!transfer.completes) continue;
    if (transfer.due == psl::kNever && transfer.is_sent && transfer.progress.unanswered == 0)
      transfer.due = after_delay();
    if (transfer.due <= parts_.now && (next == nullptr || transfer.due < next->due))
      next = &transfer;
    if (!parts_.chaos.has(ChaosKind::Reordering)) break;
  }
  return next;
}

void DmaPort::drive_completion(Transfer& transfer) {
  const unsigned left = transfer.size - transfer.delivered;
  const auto offset =
      static_cast<unsigned>(psl::offset_in_line(transfer.target.address + transfer.delivered));
  unsigned size =
      offset == 0 && left >= 2 * kBeatBytes ? 2 * kBeatBytes : std::min(left, kBeatBytes - offset);
  *pins_.cpl_valid = 1;
  *pins_.cpl_utag = transfer.utag;
  *pins_.cpl_laddr = static_cast<std::uint8_t>(offset);
  *pins_.cpl_byte_count = static_cast<std::uint16_t>(left);
  if (transfer.has_failed()) {
    size = left;
    *pins_.cpl_type = kError;
    show_data(nullptr, 0);
  } else if (const std::optional<Atomic>& atomic = transfer.atomic) {
    std::array<std::byte, 16> result{};
    // In every lane, as IBM's simulator uses the first whatever the address.
    for (std::size_t at = 0; at < result.size(); at += size)
      store(&result[at], size, atomic->fetched, transfer.little_endian);
    *pins_.cpl_type = kAtomicResult;
    *pins_.cpl_laddr = static_cast<std::uint8_t>(lane_of(*atomic));
    show_data(result.data(), result.size());
  } else {
    const bool is_later = continued_ != nullptr;
    *pins_.cpl_type = is_later ? kLaterData : kFirstData;
    show_data(transfer.bytes() + transfer.delivered + (is_later ? kBeatBytes : 0),
              std::min(size, kBeatBytes));
    continued_ = size > kBeatBytes && !is_later ? &transfer : nullptr;
  }
  *pins_.cpl_size = static_cast<std::uint16_t>(size);
  if (continued_ != nullptr) return;
  transfer.delivered += size;
  transfer.completes = size != left;
  if (transfer.completes) transfer.due = after_delay();
}

void DmaPort::show_data(const std::byte* bytes, unsigned count) {
  psl::Line beat{};
  if (count < kBeatBytes && parts_.chaos.has(ChaosKind::IdleBuses)) random_.fill(beat);
  std::copy_n(bytes, count, beat.begin());
  copy_line(pins_.cpl_data, beat.data());
}

}  // namespace caper::rtl::capi2
