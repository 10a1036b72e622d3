#include "host/profile/builtin.hpp"

#include <array>

namespace caper::profile {
namespace {

constexpr const char* kAssumed = "assumed";
constexpr const char* kOneRead = "assumed: as long as one read";
constexpr const char* kHalfARead = "assumed: half as long as a read";
constexpr const char* kFullPins = "assumed, so that the 512-bit pins can carry the bandwidth";
constexpr const char* kFullLink = "assumed, so that enough lines are in flight to fill the link";
constexpr const char* kOnlyCredits = "assumed: only the credits limit them";
constexpr const char* kHiddenWalk =
    "assumed, and short enough for a stream to hide: the rates above include translation";
constexpr const char* kFx609 = "measured on an FX609 card: IBM, SNAP's hls_memcopy howto 2.3";
constexpr const char* kOcAccel = "measured on an OC-AD9H3 card: OC-Accel's hdl_single_engine";
constexpr const char* kAc922 = "second-hand: an AC922 with three links, in The Next Platform, 2017";

// clang-format off
constexpr auto kCapi2 = std::to_array<BuiltinValue>({
  {"psl.read_machines", "255", kOnlyCredits},
  {"psl.write_machines", "255", kOnlyCredits},
  {"psl.overlap_buffer_reads", "true", kFullPins},
  {"link.read_ns", "387", "assumed: capi1's, scaled by the round trips of 1.096 and 2.496 us in "
                          "IBM's SNAP hls_latency_eval howto 2.0"},
  {"link.write_ns", "387", kOneRead},
  {"link.read_gb_per_s", "12.321", kFx609},
  {"link.write_gb_per_s", "14.201", kFx609},
  {"cache.snoop_ns", "387", kOneRead},
  {"translation.walk_ns", "150", kHiddenWalk},
  {"host.mmio_read_ns", "387", kOneRead},
  {"host.mmio_write_ns", "194", kHalfARead},
  {"host.interrupt_ns", "387", kOneRead},
  {"card.protocols", "capi2", kAssumed},
  {"card.lanes", "16", "PCIe Gen3 x16: SNAP's table of boards"},
  {"slot.protocols", "capi2", kAssumed},
  {"slot.lanes", "16", kAssumed},
});

constexpr auto kOpenCapi = std::to_array<BuiltinValue>({
  {"psl.clock_mhz", "400", "assumed: the measured card moves 1024 bits at 200 MHz"},
  {"psl.credits", "128", kFullLink},
  {"psl.read_machines", "255", kOnlyCredits},
  {"psl.write_machines", "255", kOnlyCredits},
  {"psl.overlap_buffer_reads", "true", kFullPins},
  {"link.read_ns", "485", kOcAccel},
  {"link.write_ns", "545", kOcAccel},
  {"link.read_gb_per_s", "20.3", kOcAccel},
  {"link.write_gb_per_s", "21.6", kOcAccel},
  {"cache.snoop_ns", "485", kOneRead},
  {"translation.walk_ns", "150", kHiddenWalk},
  {"host.mmio_read_ns", "485", kOneRead},
  {"host.mmio_write_ns", "243", kHalfARead},
  {"host.interrupt_ns", "485", kOneRead},
  {"card.protocols", "opencapi", kAssumed},
  {"slot.protocols", "opencapi", kAssumed},
});

constexpr auto kNvlink = std::to_array<BuiltinValue>({
  {"psl.clock_mhz", "1200", kFullPins},
  {"psl.credits", "255", kFullLink},
  {"psl.read_machines", "255", kOnlyCredits},
  {"psl.write_machines", "255", kOnlyCredits},
  {"psl.overlap_buffer_reads", "true", kFullPins},
  {"link.read_ns", "434", kAssumed},
  {"link.write_ns", "434", kOneRead},
  {"link.read_gb_per_s", "68", kAc922},
  {"link.write_gb_per_s", "68", "assumed equal to the other direction"},
  {"cache.snoop_ns", "434", kOneRead},
  {"translation.walk_ns", "150", kHiddenWalk},
  {"host.mmio_read_ns", "434", kOneRead},
  {"host.mmio_write_ns", "217", kHalfARead},
  {"host.interrupt_ns", "434", kOneRead},
  {"card.protocols", "nvlink", kAssumed},
  {"card.lanes", "24", "assumed: three links of eight"},
  {"slot.protocols", "nvlink", kAssumed},
  {"slot.lanes", "24", kAssumed},
});

constexpr auto kOnChip = std::to_array<BuiltinValue>({
  {"psl.clock_mhz", "2000", kFullPins},
  {"psl.read_machines", "255", kOnlyCredits},
  {"psl.write_machines", "255", kOnlyCredits},
  {"psl.overlap_buffer_reads", "true", kFullPins},
  {"link.read_ns", "20", "assumed: the data is in a cache on the same chip"},
  {"link.write_ns", "20", kOneRead},
  {"link.read_gb_per_s", "120", "assumed: a share of the 200 reported for Telum's accelerator"},
  {"link.write_gb_per_s", "80", "assumed: the rest of it"},
  {"cache.snoop_ns", "20", kOneRead},
  {"translation.walk_ns", "100", "assumed: one read of main memory"},
  {"host.mmio_read_ns", "20", kOneRead},
  {"host.mmio_write_ns", "10", kHalfARead},
  {"host.interrupt_ns", "20", kOneRead},
  {"card.protocols", "on-chip", kAssumed},
  {"slot.protocols", "on-chip", kAssumed},
});

constexpr auto kProfiles = std::to_array<BuiltinProfile>({
  {"capi1", "POWER8 with a CAPI 1.0 card (the default)", {}},
  {"capi2", "POWER9 with a CAPI 2.0 card; timing only", kCapi2},
  {"opencapi", "POWER9 with an OpenCAPI 3.0 card; timing only", kOpenCapi},
  {"nvlink", "POWER9 with NVLink 2.0; timing only, and mostly assumed", kNvlink},
  {"on-chip", "An accelerator on the processor's fabric, like Telum's; timing only, and assumed", kOnChip},
});
// clang-format on

}  // namespace

std::span<const BuiltinProfile> builtin_profiles() { return kProfiles; }

}  // namespace caper::profile
