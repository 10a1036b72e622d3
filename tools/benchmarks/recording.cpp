// What --record, --trace and --stats cost, beside the same run without them.
#include <sys/resource.h>

#include "build/cache.hpp"
#include "child.hpp"
#include "system/commands.hpp"
#include "table.hpp"
#include "timing.hpp"

namespace caper::bench {
namespace {

using tool::Arguments;
namespace fs = std::filesystem;

constexpr int kRounds = 7;
constexpr double kMostSlowdown = 4.0 / 3;

struct Workload {
  const char* name;
  Arguments flags;
  Arguments program;
};

/// Of the whole command, until its files are written.
double seconds_with(const Workload& workload, const Arguments& flags) {
  Arguments command{CAPER_COMMAND, "run", "-q"};
  for (const Arguments& part : {workload.flags, flags, Arguments{"--"}, workload.program}) {
    tool::append(command, part);
  }
  return seconds_of([&] {
    if (!tool::run_command(command).ok) throw std::runtime_error("a workload has failed");
  });
}

void measure(Table& table, const Workload& workload, const fs::path& folder) {
  const fs::path recording = folder / "recording";
  Samples plain;
  Samples recorded;
  Samples surveyed;
  Samples replayed;
  for (int round = 0; round < kRounds; ++round) {
    // Freeing the last one's pages is no part of this run.
    fs::remove(recording);
    const double seconds = seconds_with(workload, {});
    plain.add(seconds);
    recorded.add(seconds_with(workload, {"--record", recording}) / seconds);
    surveyed.add(seconds_with(workload, {"--stats", folder / "statistics"}) / seconds);
    replayed.add(seconds_of([&] {
                   if (!tool::run_command({CAPER_COMMAND, "replay", recording}).ok)
                     throw std::runtime_error("a replay has failed");
                 }) /
                 seconds);
  }
  fmt::print("{}\n", workload.name);
  Table::row("plain, s", plain.text());
  table.row("--record / plain", recorded.text(), "1.33 or less",
            recorded.median() <= kMostSlowdown);
  Table::row("its file, MB",
             fmt::format("{:.1f}", static_cast<double>(fs::file_size(recording)) / 1e6));
  Table::row("replay / plain", replayed.text());
  Table::row("--stats / plain", surveyed.text());
}

/// The largest process's, among `caper`, the program and the collector.
void measure_trace(std::size_t nodes) {
  const Workload walk{"", {"--afu", "walk"}, {WORKLOADS, "laps", std::to_string(nodes)}};
  Child measurer([&] {
    const double seconds = seconds_with(walk, {"--trace", "/dev/null"});
    rusage usage{};
    ::getrusage(RUSAGE_CHILDREN, &usage);
    Child::tell_parent(fmt::format("{:.1f} million a second, in {} MiB",
                                   static_cast<double>(nodes) / seconds / 1e6,
                                   usage.ru_maxrss / 1024));
    return 0;
  });
  Table::row(fmt::format("{} commands", nodes).c_str(), measurer.hear());
}

}  // namespace
}  // namespace caper::bench

int main() try {
  using namespace caper::bench;
  const caper::tool::ScratchDirectory scratch;
  const auto copy = [](std::size_t mib) {
    return Arguments{WORKLOADS, "noise", std::to_string(mib << 20)};
  };
  const auto walk = [](const char* nodes) { return Arguments{WORKLOADS, "walk", nodes}; };
  fmt::print("Wall-clock time of whole commands: median (range) of {} rounds\n\n", kRounds);
  Table table;
  for (const Workload& workload :
       {Workload{"RTL, copying 32 MiB of random bytes", {"--afu", "memcopy-rtl"}, copy(32)},
        Workload{"RTL, the same with 4 MiB under chaos",
                 {"--afu", "memcopy-rtl", "--chaos", "--seed", "1"},
                 copy(4)},
        Workload{"RTL, walking 30,000 nodes", {"--afu", "walk-rtl"}, walk("30000")},
        Workload{"RTL, polled by MMIO", {"--afu", "memcopy-rtl"}, {WORKLOADS, "mmio", "2"}},
        Workload{"Timed, copying 128 MiB", {"--afu", "memcopy"}, copy(128)},
        Workload{"Timed, walking 2 million nodes", {"--afu", "walk"}, walk("2000000")},
        Workload{"Fast, copying 128 MiB", {"--afu", "memcopy", "--speed", "fast"}, copy(128)},
        Workload{"Fast, walking 2 million nodes",
                 {"--afu", "walk", "--speed", "fast"},
                 walk("2000000")}}) {
    measure(table, workload, scratch.path());
  }
  fmt::print("--trace, to /dev/null\n");
  for (const std::size_t nodes : {1'000'000U, 10'000'000U}) measure_trace(nodes);
  return table.all_met() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "recording: %s\n", error.what());
  return 2;
}
