// Modelled cycles: tensor-rtl, the C++ AFU at both speeds, and the cost model.
#include <cmath>

#include "tools/benchmarks/tensor/parts.hpp"
#include "tools/benchmarks/tensor/workloads.hpp"
#include "tools/benchmarks/timing.hpp"

namespace caper::bench {
namespace {

std::vector<Workload> all_workloads() {
  using enum tensor::DataType;
  std::vector<Workload> all = small_workloads();
  for (const MatmulShape& shape :
       std::initializer_list<MatmulShape>{{128, 384, 384, Float32},
                                          {128, 1536, 384, Float32, true},
                                          {500, 300, 260, Int8, false, 5},
                                          {1, 512, 1000, Float32, true},
                                          {2000, 16, 300},
                                          {128, 32, 128, BFloat16, true, 0, 12}}) {
    all.push_back(workload_of(shape));
  }
  for (const ConvolutionShape& shape : std::initializer_list<ConvolutionShape>{
           {56, 64, 32, 3}, {56, 64, 128, 1, 2, false}, {7, 256, 256, 3, 1, false}}) {
    all.push_back(workload_of(shape));
  }
  all.push_back(embedding_workload(256, 40, 64, true));
  return all;
}

void compare_on(const char* profile, Table& table) {
  using namespace tensor;
  fmt::print("{}: tensor-rtl's cycles, and how far from them timed, fast and estimate() are.\n",
             profile);
  Accelerator rtl({.afu = "tensor-rtl", .card = {.profile = profile}});
  Accelerator timed({.card = {.profile = profile}});
  Accelerator fast({.card = {.speed = Speed::Fast, .profile = profile}});
  std::array<Samples, 3> errors;
  double worst = 0;
  for (const Workload& workload : all_workloads()) {
    // The cost model leaves out page walks, so a first run fills each card's TLB.
    for (Accelerator* card : {&rtl, &timed, &fast}) card->run(workload.job);
    const auto cycles = [&](Accelerator& card) {
      return static_cast<double>(card.run(workload.job).cycles);
    };
    const double real = cycles(rtl);
    std::array off{cycles(timed), cycles(fast), fast.estimate(workload.job).cycles};
    for (std::size_t i = 0; i < off.size(); ++i)
      errors[i].add(std::abs(off[i] = 100 * (off[i] / real - 1)));
    worst = std::max(worst, std::abs(off[0]));
    Table::row(workload.name.c_str(),
               fmt::format("{:9.0f} {:+6.1f}% {:+6.1f}% {:+6.1f}%", real, off[0], off[1], off[2]));
  }
  table.row("timed, % off: median (least to most)", errors[0].text(), "<= 10", worst <= 10);
  Table::row("fast", errors[1].text());
  Table::row("estimate()", errors[2].text());

  std::array<Samples, 2> others;
  for (const Workload& workload : vector_workloads()) {
    for (Accelerator* card : {&timed, &fast}) card->run(workload.job);
    const auto cycles = static_cast<double>(timed.run(workload.job).cycles);
    others[0].add(100 * std::abs(static_cast<double>(fast.run(workload.job).cycles) / cycles - 1));
    others[1].add(100 * std::abs(fast.estimate(workload.job).cycles / cycles - 1));
  }
  Table::row("what the RTL lacks, % off timed: fast", others[0].text());
  Table::row("  estimate()", others[1].text());
}

}  // namespace

bool compare_cycles() {
  Table table;
  for (const char* profile : {"capi1", "opencapi", "on-chip"}) compare_on(profile, table);
  fmt::print("The RTL array on 512x512x512 in bfloat16.\n");
  const Workload large = workload_of(MatmulShape{512, 512, 512});
  for (const char* profile : {"capi1", "on-chip"}) {
    tensor::Accelerator rtl({.afu = "tensor-rtl", .card = {.profile = profile}});
    tensor::Report report;
    const double wall = seconds_of([&] { report = rtl.run(large.job); });
    const auto cycles = static_cast<double>(report.cycles);
    const double busy = 100 * static_cast<double>(report.array_busy_cycles) / cycles;
    table.row(fmt::format("{}, % of cycles busy", profile).c_str(), fmt::format("{:.1f}", busy),
              ">= 80", busy >= 80);
    Table::row("  simulated cycles a second, wall clock", fmt::format("{:.0f}", cycles / wall));
  }
  return table.all_met();
}

}  // namespace caper::bench
