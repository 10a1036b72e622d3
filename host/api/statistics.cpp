#include <caper/card.hpp>

namespace caper {
namespace {

template <typename Combine>
Statistics combined(const Statistics& a, const Statistics& b, Combine combine) {
  return {.cycles = combine(a.cycles, b.cycles),
          .seconds = combine(a.seconds, b.seconds),
          .bursts = combine(a.bursts, b.bursts),
          .host_dependent_bursts = combine(a.host_dependent_bursts, b.host_dependent_bursts),
          .commands = combine(a.commands, b.commands),
          .bytes_read = combine(a.bytes_read, b.bytes_read),
          .bytes_written = combine(a.bytes_written, b.bytes_written),
          .cache_hits = combine(a.cache_hits, b.cache_hits),
          .cache_misses = combine(a.cache_misses, b.cache_misses),
          .tlb_misses = combine(a.tlb_misses, b.tlb_misses),
          .interrupts = combine(a.interrupts, b.interrupts),
          .faults = combine(a.faults, b.faults)};
}

}  // namespace

Statistics Statistics::operator+(const Statistics& other) const {
  return combined(*this, other, std::plus());
}

Statistics Statistics::operator-(const Statistics& earlier) const {
  return combined(*this, earlier, std::minus());
}

}  // namespace caper
