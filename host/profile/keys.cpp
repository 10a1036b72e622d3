#include "host/profile/keys.hpp"

namespace caper::profile {
namespace {

using P = psl::Parameters;

constexpr Key::Range kLatency{1, 1e6};
constexpr Key::Range kCost{0, 1e6};
constexpr Key::Range kTimeLimit{0, 1e9};
constexpr Key::Range kRate{0.001, 10'000};
constexpr Key::Range kEntries{4, 1 << 20, true};
constexpr Key::Range kLanes{1, 64};

// clang-format off
constexpr auto kKeys = std::to_array<Key>({
  {"psl.clock_mhz", &P::clock_mhz, {1, 10'000},
   "The clock of the PSL and the AFU.",
   "IBM, CAPI User's Manual 1.2"},
  {"psl.credits", &P::credits, {1, 255},
   "ha_croom: how many commands may be in flight.",
   "the usual value in IBM's simulator PSLSE"},
  {"psl.read_machines", &P::read_machines, {1, 255},
   "How many reads and touches that miss the cache may be on the link at once.",
   "IBM, CAPI User's Manual 1.2, 7.3.2: 32, of which one is kept for interrupts"},
  {"psl.write_machines", &P::write_machines, {1, 255},
   "The same for writes.",
   "IBM, CAPI User's Manual 1.2, 7.3.2: 32, of which three are kept against deadlock"},
  {"psl.overlap_buffer_reads", &P::overlap_buffer_reads, {},
   "Whether a buffer read may begin before the last one's data has come. Some AFUs can't cope.",
   "as in IBM's simulator PSLSE"},

  {"link.read_ns", &P::read_ns, kLatency,
   "From a read that misses the cache to its response, with all else idle.",
   "measured: Choi et al., ACM TRETS 12(1), 2019, table 5"},
  {"link.write_ns", &P::write_ns, kLatency,
   "The same for a write.",
   "assumed equal to a read; Choi et al. call it similar"},
  {"link.read_gb_per_s", &P::read_gb_per_s, kRate,
   "Data from the host to the card, in units of 10^9 bytes.",
   "measured: Choi et al., figure 4"},
  {"link.write_gb_per_s", &P::write_gb_per_s, kRate,
   "Data from the card to the host.",
   "measured: Choi et al., figure 4"},

  {"cache.kib", &P::cache_kib, {1, 65'536},
   "The size of the PSL's cache. Its lines are 128 bytes.",
   "IBM's CAPI features page; Choi et al. report 128 on their card"},
  {"cache.ways", &P::cache_ways, {1, 64},
   "Lines in a set. The number of sets must come out as a power of two.",
   "assumed"},
  {"cache.hit_cycles", &P::hit_cycles, {1, 100'000},
   "From a command that hits to its response. The buses alone take 6, or up to 12 for a write.",
   "assumed, from a read hit on Intel's Xeon+FPGA in Choi et al."},
  {"cache.snoop_ns", &P::snoop_ns, kCost,
   "Added when another card holds the line.",
   "assumed: one more round trip"},
  {"cache.lock_timeout_ns", &P::lock_timeout_ns, kTimeLimit,
   "How long a lock lasts; 0 for no limit.",
   "assumed"},
  {"cache.reservation_timeout_ns", &P::reservation_timeout_ns, kTimeLimit,
   "How long a reservation lasts; 0 for no limit.",
   "assumed"},

  {"translation.page_kib", &P::page_kib, {4, 1 << 24, true},
   "The modelled page, whatever the host's is: 4, 64, or a huge one such as 2048 or 16384.",
   "assumed: the usual page of Linux on POWER"},
  {"translation.erat_entries", &P::erat_entries, kEntries,
   "Pages in the ERAT, which keeps those most recently used.",
   "assumed"},
  {"translation.tlb_entries", &P::tlb_entries, kEntries,
   "Pages in the TLB behind it, which does the same.",
   "assumed"},
  {"translation.erat_miss_cycles", &P::erat_miss_cycles, {0, 100'000},
   "Added by a look in the TLB.",
   "assumed"},
  {"translation.walk_ns", &P::walk_ns, kCost,
   "Added by a miss there. One walk runs at a time.",
   "assumed: one read"},
  {"translation.fault_ns", &P::fault_ns, {0, 1e8},
   "Added when the operating system must see to a page.",
   "assumed"},
  {"translation.resident", &P::resident, {},
   "Which pages need no fault: \"all\", those that the AFU has \"touched\", or the \"real\" ones.",
   "assumed"},
  {"translation.paged_percent", &P::paged_percent, {0, 50},
   "Injected faults: the share of translations that end in PAGED, or FAULT.",
   "assumed; Linux 6.1 never answers a fault with PAGED"},

  {"host.mmio_read_ns", &P::mmio_read_ns, kCost,
   "The cost of an MMIO read. It is counted, but is no part of a burst.",
   "assumed: one round trip"},
  {"host.mmio_write_ns", &P::mmio_write_ns, kCost,
   "From an MMIO write or a Start to the AFU. A burst begins with this.",
   "assumed: half a round trip"},
  {"host.interrupt_ns", &P::interrupt_ns, kCost,
   "From intreq to its response and the event.",
   "assumed: one round trip"},

  {"card.protocols", &P::card_protocols, {},
   "Any of \"capi1\", \"capi2\", \"opencapi\", \"nvlink\" and \"on-chip\".",
   "assumed: the profile's own"},
  {"card.lanes", &P::card_lanes, kLanes,
   "The width at which the card has the bandwidth above.",
   "PCIe Gen3 x8: Choi et al."},

  {"slot.protocols", &P::slot_protocols, {},
   "With none in common with the card, the card stays a plain PCIe device and can't be opened.",
   "assumed: the profile's own"},
  {"slot.lanes", &P::slot_lanes, kLanes,
   "A slot that is narrower than the card cuts the bandwidth in proportion.",
   "assumed as wide as the card"},
});
// clang-format on

}  // namespace

std::span<const Key> profile_keys() { return kKeys; }

}  // namespace caper::profile
