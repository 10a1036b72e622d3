#include "psl_model/memory/range_timer.hpp"

#include "psl_model/memory/range_pages.hpp"

namespace caper::psl {
namespace {

Link::Span later_of(Link::Span one, Link::Span other) {
  return {std::max(one.first, other.first), std::max(one.last, other.last)};
}

}  // namespace

RangeTimer::RangeTimer(SharedParts& shared)
    : shared_(shared),
      least_latency_{kResponseDelay + 1, kResponseDelay + fetch_cycles(kKitReadLatency) + 1},
      latency_{std::max(shared.parameters.cycles(shared.parameters.read_ns), least_latency_[0]),
               std::max(shared.parameters.cycles(shared.parameters.write_ns), least_latency_[1])},
      bus_cycles_{shared.parameters.port_cycles(), shared.parameters.overlap_buffer_reads
                                                       ? shared.parameters.port_cycles()
                                                       : fetch_cycles(kKitReadLatency)} {}

void RangeTimer::limit_commands(unsigned tags) {
  window_ = std::min(shared_.parameters.credits, tags);
  for (const bool store : {false, true}) {
    const double window_time = static_cast<double>(latency_[store]) / static_cast<double>(window_);
    const LinkCosts::Packet& line = shared_.link.costs().line[store];
    const double pace = shared_.machines[store].pace();
    const auto parts = static_cast<double>(parts_);
    short_of_machines_[store] =
        pace > std::max(std::max(line.host, line.wire) * parts, window_time);
    paced_by_machines_[store] = pace > std::max(store ? 0 : line.wire * parts, window_time);
  }
  clear();
}

void RangeTimer::clear() {
  next_issue_ = responses_free_ = 0;
  bus_free_ = {};
  late_runs_ = {};
  backlogs_ = {};
  credits_ = CreditReturns(window_);
  lines_in_use_ = {};
}

RangePath::Booking RangeTimer::book(Context& context, const Range& range, Cycle now) {
  context_ = &context;
  store_ = range.store;
  ordering_ = range.ordering;
  booking_ = {.due = now};
  next_issue_ = next_issue(now);
  // The commonest of all, for which the compiler folds most of a run's arithmetic away.
  if (!store_ && range.is_in_one_line() && parts_ == 1) {
    book_run(line_of(range.address), 1, kLineBytes);
    return booking_;
  }
  if (range.in_bulk && range.row_bytes >= kLineBytes && parts_ == 1 && shared_.link.is_uniform()) {
    if (const CommandCount counted = count_commands(range); counted.commands >= 2 * window_) {
      book_in_bulk(range, counted);
      return booking_;
    }
  }
  if (!store_) {
    visit_reads(range, kLineBytes / parts_,
                [this](Address address, std::size_t bytes) { book_lines(address, bytes); });
    return booking_;
  }
  Address row = range.address;
  for (std::size_t at = 0; at < range.bytes; at += range.row_bytes) {
    const std::size_t head = std::min(range.row_bytes, offset_in_line(0 - row));
    const std::size_t whole = (range.row_bytes - head) / kLineBytes * kLineBytes;
    book_part_of_line(row, head);
    book_lines(row + head, whole);
    book_part_of_line(row + head + whole, range.row_bytes - head - whole);
    row += static_cast<Address>(range.pitch);
  }
  return booking_;
}

RangeTimer::CommandCount RangeTimer::count_commands(const Range& range) {
  CommandCount counted;
  // The writes of part of a line are one for each bit of its length, and wait for each other.
  const auto add_part = [&](std::size_t bytes) {
    constexpr std::uint64_t kBitsOfNibbles = 0x4332'3221'3221'2110;
    const std::size_t writes =
        (kBitsOfNibbles >> bytes % 16 * 4 & 15) + (kBitsOfNibbles >> bytes / 16 * 4 & 15);
    counted.commands += writes;
    counted.round_trips += writes * (writes + 1) / 2;
    counted.last_chain = std::max<std::size_t>(writes, 1);
  };
  // Rows that are whole lines apart, and share none, are all alike.
  Address row = range.address;
  const auto pitch = static_cast<Address>(range.pitch);
  const bool repeats =
      pitch % kLineBytes == 0 && line_of(row + pitch) != line_of(row + range.row_bytes - 1);
  const std::size_t alike = repeats ? range.bytes / range.row_bytes : 1;
  Address last_read = kNoLine;
  for (std::size_t at = 0; at < range.bytes; at += alike * range.row_bytes, row += pitch) {
    std::size_t lines = (offset_in_line(row) + range.row_bytes + kLineBytes - 1) / kLineBytes;
    if (range.store) {
      const std::size_t head = offset_in_line(0 - row);
      lines = (range.row_bytes - head) / kLineBytes;
      add_part(head);
      add_part((range.row_bytes - head) % kLineBytes);
    } else if (std::exchange(last_read, line_of(row + range.row_bytes - 1)) == line_of(row)) {
      --lines;
    }
    counted.commands += lines;
    counted.round_trips += lines;
  }
  counted.commands *= alike;
  counted.round_trips *= alike;
  return counted;
}

/// As one run, at the pace of the link, the pins or the credits, whichever is the slowest. Where
/// nothing is copied, taking the runs one by one would cost as much as the AFU's own work.
void RangeTimer::book_in_bulk(const Range& range, const CommandCount& counted) {
  const Parameters& parameters = shared_.parameters;
  const std::size_t count = counted.commands;
  const Cycle latency = latency_[store_];
  const double pace = short_of_machines_[store_] ? shared_.machines[store_].pace() : line_time();
  // For this long, what is already in flight keeps the link busy.
  const Cycle slack =
      std::max(static_cast<Cycle>(pace * static_cast<double>(window_)), latency) - latency;

  const Link::Span credits = credits_.take(window_);
  const Cycle first_issue = std::max(next_issue_, credits.first);
  const Cycle first_translated =
      context_->translator.time_translation(range.address, first_issue, ordering_, 0);
  Cycle translated = first_translated;
  Cycle lost = 0;
  // With several rows in flight, and no order between their pages, looks in the TLB overlap.
  const bool overlap = ordering_ != Ordering::Strict && range.row_bytes < window_ * kLineBytes;
  const Cycle head_start = overlap ? parameters.erat_miss_cycles : 0;
  visit_later_pages(range, Address{parameters.page_kib} * 1024, [&](Address address) {
    const Cycle start = translated - std::min(translated, head_start);
    const Cycle stall =
        std::max(translated, context_->translator.time_translation(address, start, ordering_, 0)) -
        translated;
    translated += stall;
    lost += std::max(stall, slack) - slack;
  });

  const Cycle by_credits =
      std::max(credits.last, first_translated) + counted.round_trips * latency / window_ - latency;
  const double after_first = static_cast<double>(count - 1);
  double on_link = pace * after_first;
  if (!paced_by_machines_[store_]) {
    const LinkCosts& costs = shared_.link.costs();
    on_link = std::max(on_link - costs.lead[store_], costs.line[store_].wire * after_first);
  }
  const Cycle by_link = first_translated + static_cast<Cycle>(on_link);
  const Link::Span ready{
      first_translated,
      std::max(translated, std::max({first_issue + count - 1, by_credits, by_link}) + lost)};
  Link::Span sent = shared_.link.send_range(ready, range, context_->space_key, count);
  if (paced_by_machines_[store_] && !short_of_machines_[store_]) {
    sent = later_of(sent, pace_machines(ready, count));
  }
  const Cycle first = std::max(sent.first + latency, bus_free_[store_]);
  const Cycle last = std::max(sent.last + latency, first + (count - 1) * bus_cycles_[store_]);
  bus_free_[store_] = last + bus_cycles_[store_];

  const Cycle last_window = last - (last - first) * (window_ - 1) / (count - 1);
  credits_.give(store_, {last_window, last}, window_);
  booking_ = {.due = last + (counted.last_chain - 1) * (latency - kResponseDelay),
              .commands = count};
  const Cycle last_issue = std::max(first_issue + count - 1, std::min(last_window, sent.last));
  count_run(count, {first_issue, last_issue}, first_translated, sent, (first + last) / 2,
            short_of_machines_[store_] ? kNever : 0);
}

void RangeTimer::book_lines(Address address, std::size_t bytes) {
  while (bytes != 0) {
    const std::size_t offset = offset_in_line(address);
    // A longer run would wait for credits that its own first commands have already returned.
    const std::size_t count = std::min({(offset + bytes + kLineBytes - 1) / kLineBytes,
                                        (window_ + 1) / 2, kLinesInFrame - line_in_frame(address)});
    const std::size_t run = std::min(bytes, count * kLineBytes - offset);
    // Narrow tiles have one line in each row, for which most of a run's arithmetic folds away.
    count == 1 ? book_run(address, 1, run) : book_run(address, count, run);
    address += run;
    bytes -= run;
  }
}

void RangeTimer::book_part_of_line(Address address, std::size_t bytes) {
  for (std::size_t size = 0; bytes != 0; address += size, bytes -= size) {
    size = write_size(address, bytes);
    book_run(address, 1, size);
  }
}

void RangeTimer::book_run(Address address, std::size_t count, std::size_t bytes) {
  const Address line = line_of(address);
  const Address key = address ^ context_->space_key;
  const Link::Span credits = credits_.take(count);
  const Cycle first_issue = std::max(next_issue_, credits.first);
  const Cycle last_issue = std::max(first_issue + count - 1, credits.last);
  const Cycle translated =
      context_->translator.time_translation(line, first_issue, ordering_, count);
  // The link and the buses are booked in order. So a short run that later ones would overtake books
  // them as if it had been translated at once, and is only late itself.
  const bool overtaken = translated != first_issue && ordering_ != Ordering::Strict &&
                         count < std::min<std::size_t>((window_ + 1) / 2, kLinesInFrame);
  const Cycle start = overtaken ? first_issue : translated;
  Link::Span ready{start, std::max(start, last_issue)};
  Link::Span has_machine = ready;
  if (paced_by_machines_[store_] && !shared_.link.is_on_card(key)) {
    has_machine =
        short_of_machines_[store_] ? take_machines(ready, count) : pace_machines(ready, count);
  }
  const Cycle machine_wait = (has_machine.first + has_machine.last - ready.first - ready.last) / 2;
  if (short_of_machines_[store_]) ready = has_machine;
  const Link::Request request{
      .key = key,
      .event = store_ ? coherence::Event::WriteOnce : coherence::Event::ReadOnce,
      .payload = store_ ? Link::Payload::ToHost : Link::Payload::ToCard,
      .bytes = static_cast<std::uint16_t>(bytes),
      .is_write = store_};
  const Link::Trips trips =
      shared_.link.send_run(ready, request, (bytes * parts_ + kLineBytes - 1) / kLineBytes);
  // Writes that only a burst leaves without a machine keep no reads off the link.
  Link::Span sent = later_of(trips.sent, has_machine);
  const Cycle latency = std::max(trips.answered.first - trips.sent.first, least_latency_[store_]);
  const bool is_half = parts_ == 2 && bytes <= kHalfLineBytes;
  Link::Span answered{
      sent.first + latency,
      sent.last + std::max(trips.answered.last - trips.sent.last, least_latency_[store_])};
  if (bus_cycles_[0] == 1) [[unlikely]] {
    // So wide a port is as fast as the responses, which loads and stores share.
    const Cycle turn = std::max(responses_free_, start);
    responses_free_ = turn + count;
    answered = later_of(answered, {turn + latency, turn + latency + count - 1});
  }
  if (count == 1) answered.first = answered.last;
  auto [first, last] = cross_port(answered, count, latency, is_half);
  if (overtaken && translated > sent.first) {
    sent = send_late(translated, sent.last, count);
    first = std::max(first, sent.first + latency);
    last = std::max(last, sent.last + latency);
  }

  const Cycle first_done =
      queue_for_line(is_half ? address & ~Address{kHalfLineBytes - 1} : line, first, latency);
  const Cycle last_done =
      count > 1 ? queue_for_line(line + (count - 1) * kLineBytes, last, latency) : first_done;
  if (first_done == first) [[likely]] {
    credits_.give(store_, {first, last}, count);
  } else {
    credits_.give(store_, {first, last}, count - 1);
    credits_.give(store_, {first_done, first_done}, 1);
  }
  booking_.due = std::max({booking_.due, first_done, last_done});
  booking_.commands += count;
  count_run(count, {first_issue, last_issue}, translated, sent,
            count > 1 ? (first + last) / 2 : first_done, machine_wait);
}

/// The port is booked in order, as if all answers had the link's latency, so that those from a
/// nearer memory can overtake.
Link::Span RangeTimer::cross_port(Link::Span answered, std::size_t count, Cycle latency,
                                  bool is_half) {
  const Cycle nearer = latency_[store_] - std::min(latency_[store_], latency);
  const Cycle beats = is_half && bus_cycles_[store_] == 2 ? 1 : bus_cycles_[store_];
  const Cycle first = std::max(answered.first + nearer, bus_free_[store_]);
  const Cycle last = std::max(answered.last + nearer, first + (count - 1) * beats);
  bus_free_[store_] = last + beats;
  return {first - nearer, last - nearer};
}

/// The runs that wait for walks come out of them in order, and queue for the link among themselves.
Link::Span RangeTimer::send_late(Cycle translated, Cycle not_before, std::size_t count) {
  const auto time_of = [this](std::size_t lines) {
    return static_cast<Cycle>(line_time() * static_cast<double>(lines));
  };
  LateRun& last = late_runs_[store_];
  Cycle first = translated;
  if (translated >= last.translated) {
    first = std::max(translated, last.link_free);
    last = {translated, first + time_of(count)};
  }
  return {first, std::max(not_before, first + time_of(count - 1))};
}

[[gnu::noinline]] Link::Span RangeTimer::take_machines(Link::Span ready, std::size_t count) {
  Machines& machines = shared_.machines[store_];
  Link::Span taken{};
  for (std::size_t i = 0; i < count; ++i) {
    const Cycle wanted =
        ready.first + (ready.last - ready.first) * i / std::max<std::size_t>(count - 1, 1);
    taken.last = machines.take(wanted);
    if (i == 0) taken.first = taken.last;
  }
  return taken;
}

/// In one step for a run. Misses go at once while machines are free, and beyond that at the
/// machines' steady pace.
Link::Span RangeTimer::pace_machines(Link::Span ready, std::size_t count) {
  const double pace = shared_.machines[store_].pace();
  Backlog& backlog = backlogs_[store_];
  const auto passed = static_cast<double>(static_cast<std::int64_t>(ready.first - backlog.at));
  const double before = std::max(backlog.cycles - passed, 0.0);
  backlog = {ready.first, before + pace * static_cast<double>(count)};
  const auto start_after = [&, all_busy =
                                   static_cast<double>(latency_[store_]) - pace / 2](double ahead) {
    return ready.first + (ahead > all_busy ? static_cast<Cycle>(ahead) : 0);
  };
  return {start_after(before), std::max(ready.last, start_after(backlog.cycles - pace))};
}

double RangeTimer::line_time() const {
  const LinkCosts::Packet& line = shared_.link.costs().line[store_];
  return std::max({line.host, line.wire, line.both}) * static_cast<double>(parts_);
}

/// Each command is counted as if it were the run's middle one, which is `done` then. Up to
/// `machine_wait` of its time in the queue is for a machine, and the rest for the link.
void RangeTimer::count_run(std::size_t count, Link::Span issue, Cycle translated, Link::Span sent,
                           Cycle done, Cycle machine_wait) {
  Statistics& statistics = shared_.statistics;
  const Cycle issued = (issue.first + issue.last) / 2;
  const Cycle ready = std::max(issued, translated);
  const Cycle latency = done - issued;
  const Cycle held_up = issue.last + 1 - count - std::exchange(next_issue_, issue.last + 1);
  statistics.credit_stalls += window_ == shared_.parameters.credits ? held_up : 0;
  statistics.translation_stalls += count * (ready - issued);
  const Cycle queued = std::max((sent.first + sent.last) / 2, ready) - ready;
  const Cycle for_machine = std::min(queued, machine_wait);
  (store_ ? statistics.write_machine_stalls : statistics.read_machine_stalls) +=
      count * for_machine;
  statistics.link_stalls += count * (queued - for_machine);
  statistics.total_latency += count * latency;
  statistics.latencies.counts[Histogram::bucket_of(latency)] += count;
}

Cycle RangeTimer::queue_for_line(Address line, Cycle done, Cycle latency) {
  const Address key = line ^ context_->space_key;
  LineInUse& use = lines_in_use_[(key / kHalfLineBytes * 0x9E37'79B9'7F4A'7C15 >> 32) % kTagCount];
  const Cycle behind = use.until + latency - kResponseDelay;
  if (use.line == key && behind > done && (use.store != store_ || !overlap_[store_])) {
    shared_.statistics.same_line_stalls += behind - done;
    done = behind;
  }
  use = {key, done, store_};
  return done;
}

}  // namespace caper::psl
