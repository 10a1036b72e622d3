// Modelled times of the twins, beside a core of this machine; and of the flash drive.
#include <caper/flash.hpp>
#include <cmath>

#include "tools/benchmarks/kv/hand_table.hpp"
#include "tools/benchmarks/kv/parts.hpp"
#include "tools/benchmarks/table.hpp"
#include "tools/benchmarks/timing.hpp"

namespace caper::bench {
namespace {

constexpr unsigned kSmallTable = 14;
constexpr unsigned kLargeTable = 22;
constexpr std::size_t kLookups = 4096;

/// Gives the furthest that the C++ twin is from the RTL.
double print_row(EvenChains& chains, const std::string& label, const std::string& profile) {
  double worst = 0;
  std::string cells;
  for (const std::size_t batch : {1U, 32U, 1024U}) {
    const std::size_t jobs = std::min<std::size_t>(kLookups / batch, 64);
    const double rtl = chains.seconds_on("kv-rtl", {.profile = profile}, batch, jobs);
    const double timed = chains.seconds_on("kv", {.profile = profile}, batch, jobs);
    const double fast =
        chains.seconds_on("kv", {.speed = Speed::Fast, .profile = profile}, batch, jobs);
    worst = std::max({worst, std::abs(timed / rtl - 1), std::abs(fast / rtl - 1)});
    cells += fmt::format(" {:.2f} / {:.2f} |", rtl * 1e6, timed * 1e6);
    if (batch != 1) {
      const double millions = static_cast<double>(batch) / 1e6;
      cells += fmt::format(" {:.2f} / {:.2f} |", millions / rtl, millions / timed);
    }
  }
  fmt::print("| `{}` | {} |{} {:.1f}% |\n", profile, label, cells, 100 * worst);
  std::fflush(stdout);
  return worst;
}

void print_core(const char* name, unsigned bucket_bits, unsigned length) {
  constexpr std::size_t kMany = 1 << 18;
  const EvenChains chains(bucket_bits, length, kMany);
  Samples rate;
  for (int round = 0; round < 9; ++round)
    rate.add(kMany / seconds_of([&] { chains.look_up_here(); }));
  Table::row(name, rate.text(1e-6));
}

}  // namespace

bool model_lookups() {
  fmt::print(
      "Modelled, as RTL / timed C++: microseconds for a batch, and million lookups a second.\n\n"
      "| Profile | Chain | 1: us | 32: us | 32: M/s | 1,024: us | 1,024: M/s | Furthest from RTL "
      "|\n"
      "|---|---|---|---|---|---|---|---|\n");
  double worst = 0;
  for (const char* profile : {"capi1", "capi2", "opencapi", "nvlink", "on-chip"}) {
    for (const unsigned length : {1U, 4U, 16U}) {
      EvenChains chains(kSmallTable, length, kLookups);
      worst = std::max(worst, print_row(chains, std::to_string(length), profile));
    }
  }
  EvenChains large(kLargeTable, 1, 16 * kLookups);
  for (const char* profile : {"capi1", "on-chip"})
    worst = std::max(worst, print_row(large, "1, large", profile));

  fmt::print("\n");
  Table table;
  table.row("Timed or fast C++, at its furthest from the RTL", fmt::format("{:.1f}%", 100 * worst),
            "15% or less", worst <= 0.15);
  fmt::print("\nWall clock: plain code on one core of this machine, million lookups a second.\n");
  print_core("Chains of 1", kSmallTable, 1);
  print_core("Chains of 4", kSmallTable, 4);
  print_core("Chains of 16", kSmallTable, 16);
  print_core("Chains of 1, large", kLargeTable, 1);
  return table.all_met();
}

bool model_flash(const std::filesystem::path& folder) {
  constexpr std::size_t kRequests = 4096;
  struct alignas(Flash::kBlockBytes) Block {
    std::array<std::byte, Flash::kBlockBytes> bytes;
  };
  struct Published {
    const char* name;
    bool writes;
    std::size_t in_flight;
    double rate;
  };
  fmt::print(
      "\nModelled: the flash drive under capi1, blocks a second, beside IBM's sample output.\n");
  Table table;
  for (const auto& [name, writes, in_flight, published] :
       {Published{"Reads, 1 in flight", false, 1, 37'888},
        {"Writes, 1 in flight", true, 1, 50'834},
        {"Reads, 128 in flight", false, 128, 323'000},
        {"Writes, 128 in flight", true, 128, 186'000}}) {
    std::vector<Block> buffers(in_flight);
    Flash flash(folder / "flash");
    flash.resize(kRequests);
    const Statistics before = flash.statistics();
    std::vector<std::optional<FlashRequest>> requests(in_flight);
    for (std::size_t i = 0; i < kRequests; ++i) {
      requests[i % in_flight].reset();
      auto& buffer = buffers[i % in_flight].bytes;
      requests[i % in_flight] = writes ? flash.write(i, buffer) : flash.read(i, buffer);
    }
    requests.clear();
    const double rate = kRequests / (flash.statistics() - before).seconds;
    table.row(name, fmt::format("{:.0f} ({:.0f})", rate, published), "within 10%",
              std::abs(rate / published - 1) <= 0.1);
  }
  return table.all_met();
}

}  // namespace caper::bench
