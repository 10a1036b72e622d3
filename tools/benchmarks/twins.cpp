// Runs the same jobs on an RTL AFU and on its C++ twin at both speeds.
//
//   twins cycles [PROFILE]   their modelled cycles, as in docs/results/simulator-speed.md
//   twins speed              their wall-clock speed, beside each other and memcpy
#include <fmt/core.h>

#include <caper/caper.hpp>
#include <cmath>

#include "tools/benchmarks/copy_job.hpp"
#include "tools/benchmarks/list_job.hpp"
#include "tools/benchmarks/table.hpp"
#include "tools/benchmarks/timing.hpp"

namespace caper::bench {
namespace {

constexpr std::size_t kKib = 1024;
constexpr int kRounds = 21;

class Twin {
 public:
  Twin(const std::string& afu, Speed speed, const std::string& profile = "capi1")
      : context_(Card(afu, {.speed = speed, .profile = profile}).attach()) {}

  /// Returns the wall-clock seconds.
  double run(CopyJob& copy) {
    copy.spoil();
    const double seconds = seconds_of([&] { queue_.submit(copy.job).get(); });
    if (!copy.copied()) throw std::runtime_error("a copy is wrong");
    return seconds;
  }

  double run(ListJob& list) {
    caper_walk_job finished{};
    const double seconds = seconds_of([&] { finished = queue_.submit(list.job).get(); });
    if (!list.is_right(finished)) throw std::runtime_error("a walk is wrong");
    return seconds;
  }

  [[nodiscard]] std::uint64_t cycles() const { return context_.statistics().cycles; }

 private:
  Context context_;
  Queue queue_{context_, {.completion = Completion::Interrupt}};
};

template <typename Work>
bool compare_cycles(const std::string& label, const std::string& afu, const std::string& profile,
                    Work work) {
  const auto cycles = [&](const std::string& name, Speed speed) {
    Twin twin(name, speed, profile);
    twin.run(work);
    return static_cast<double>(twin.cycles());
  };
  const double rtl = cycles(afu + "-rtl", Speed::Timed);
  const double timed = cycles(afu, Speed::Timed);
  const double fast = cycles(afu, Speed::Fast);
  const bool met = std::abs(timed / rtl - 1) <= 0.10 && std::abs(fast / timed - 1) <= 0.15;
  fmt::print("| {} | {:.0f} | {:.0f} | {:.0f} | {:+.1f}% | {:+.1f}% |{}\n", label, rtl, timed, fast,
             100 * (timed / rtl - 1), 100 * (fast / timed - 1), met ? "" : " MISSED");
  std::fflush(stdout);
  return met;
}

bool compare_all_cycles(const std::string& profile) {
  fmt::print(
      "Modelled cycles under {}. Targets: timed within 10% of RTL, and fast within 15% of "
      "timed.\n\n"
      "| Job | RTL | Timed | Fast | Timed / RTL | Fast / timed |\n|---|---|---|---|---|---|\n",
      profile);
  bool met = true;
  for (const bool aligned : {true, false}) {
    for (std::size_t kib = 4; kib <= 64 * kKib; kib *= aligned ? 4 : 128) {
      const std::string size =
          kib < kKib ? fmt::format("{} KiB", kib) : fmt::format("{} MiB", kib / kKib);
      met &= compare_cycles("Copy " + size + (aligned ? "" : ", misaligned"), "memcopy", profile,
                            CopyJob(kib * kKib, aligned ? 0 : 3, aligned ? 0 : 77));
    }
  }
  for (std::size_t nodes = 1000; nodes <= 1'000'000; nodes *= 10) {
    met &= compare_cycles(fmt::format("Walk {} nodes", nodes), "walk", profile, ListJob(nodes));
  }
  return met;
}

void compare_walks(Table& table) {
  constexpr double kNodes = 10'000;
  ListJob list(kNodes);
  Twin rtl("walk-rtl", Speed::Timed);
  Twin timed("walk", Speed::Timed);
  Twin fast("walk", Speed::Fast);
  std::array<Samples, 3> rates;
  Samples share;
  for (int round = 0; round < kRounds; ++round) {
    const std::array seconds{rtl.run(list), timed.run(list), fast.run(list)};
    for (std::size_t i = 0; i < rates.size(); ++i) rates[i].add(kNodes / seconds[i]);
    share.add(seconds[0] / seconds[1]);
  }
  fmt::print("Walking 10,000 nodes\n");
  Table::row("RTL, thousand hops/s", rates[0].text(1e-3));
  Table::row("timed, thousand hops/s", rates[1].text(1e-3));
  Table::row("fast, thousand hops/s", rates[2].text(1e-3));
  table.row("timed / RTL, round by round", share.text(), "5 or more", share.median() >= 5);
}

/// The target is for copies that leave the processor's caches.
void compare_copies(Table& table, std::size_t mib, bool has_target) {
  const auto bytes = static_cast<double>(mib * kKib * kKib);
  CopyJob copy(mib * kKib * kKib);
  Twin timed("memcopy", Speed::Timed);
  Twin fast("memcopy", Speed::Fast);
  std::array<Samples, 3> rates;
  Samples share;
  for (int round = 0; round < kRounds; ++round) {
    copy.spoil();
    const std::array seconds{
        seconds_of([&] { std::memcpy(copy.job.destination, copy.job.source, copy.job.length); }),
        fast.run(copy), timed.run(copy)};
    for (std::size_t i = 0; i < rates.size(); ++i) rates[i].add(bytes / seconds[i]);
    share.add(seconds[0] / seconds[1]);
  }
  fmt::print("Copying {} MiB\n", mib);
  Table::row("memcpy, GB/s", rates[0].text(1e-9));
  Table::row("fast, GB/s", rates[1].text(1e-9));
  Table::row("timed, GB/s", rates[2].text(1e-9));
  if (!has_target) return Table::row("fast / memcpy, round by round", share.text());
  table.row("fast / memcpy, round by round", share.text(), "0.4 or more", share.median() >= 0.4);
}

void measure_overheads() {
  constexpr int kTimes = 1000;
  const std::vector<caper_walk_job> jobs(kTimes, ListJob(0).job);
  Samples attach;
  Samples one_by_one;
  Samples together;
  for (int round = 0; round < kRounds; ++round) {
    attach.add(seconds_of([] { Card("walk").attach().detach(); }));
    Context context = Card("walk", {.speed = Speed::Fast}).attach();
    Queue queue(context);
    one_by_one.add(seconds_of([&] {
                     for (const caper_walk_job& job : jobs) queue.submit(job).get();
                   }) /
                   kTimes);
    together.add(seconds_of([&] { queue.submit_all(jobs).back().get(); }) / kTimes);
  }
  fmt::print("Overheads, in microseconds\n");
  Table::row("open, attach, detach and close", attach.text(1e6));
  Table::row("an empty job at fast speed, one by one", one_by_one.text(1e6));
  Table::row("the same, 1,000 submitted together", together.text(1e6));
}

bool compare_speeds() {
  fmt::print("Wall-clock speed of the twins: median (range) of {} rounds\n\n", kRounds);
  Table table;
  compare_walks(table);
  for (const std::size_t mib : {1U, 16U, 64U}) compare_copies(table, mib, mib > 1);
  measure_overheads();
  return table.all_met();
}

}  // namespace
}  // namespace caper::bench

int main(int argc, char** argv) try {
  const std::string part = argc > 1 ? argv[1] : "";
  if (part == "speed") return caper::bench::compare_speeds() ? 0 : 1;
  if (part == "cycles")
    return caper::bench::compare_all_cycles(argc > 2 ? argv[2] : "capi1") ? 0 : 1;
  throw std::invalid_argument("the parts are cycles and speed");
} catch (const std::exception& error) {
  std::fprintf(stderr, "twins: %s\n", error.what());
  return 2;
}
