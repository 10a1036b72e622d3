// Does every job of the study in every way, and prints what it measured as CSV. The DMA's own time,
// and whether the ways agree, are for the Python package that runs this.
#include <fmt/core.h>

#include <atomic>
#include <ctime>
#include <map>

#include "tools/benchmarks/study/measure/ways.hpp"

namespace caper::study {
namespace {

struct Scale {
  std::size_t rounds;
  std::size_t cached_keys;
  std::size_t many_keys;
  std::size_t most_lookups;
  std::size_t table_bytes;
  std::size_t most_rows;
  std::size_t rows_of_each_width;
  std::size_t widest_row;
  std::size_t longest_copy;
  /// A sample holds jobs of about this many bytes together, or one.
  std::size_t sample_bytes;
};
constexpr Scale kFull{15,       16'000, 2'000'000, 16384,    256 << 20,
                      64 << 10, 4096,   16 << 10,  64 << 20, 1 << 20};
constexpr Scale kQuick{3, 100, 4000, 128, 1 << 20, 64, 32, 256, 16 << 10, 4 << 10};

double thread_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

/// The host's CPU time for one job. Work too short for the clock is repeated.
double host_seconds(const Way& way, std::size_t jobs) {
  constexpr double kShortestSample = 20e-6;
  for (std::size_t passes = 1;; passes *= 8) {
    const double start = thread_seconds();
    for (std::size_t pass = 0; pass < passes; ++pass) {
      for (std::size_t job = 0; job < jobs; ++job) {
        way.run(job, Parts::HostAlone);
        // Or one job's misses would overlap the next one's.
        std::atomic_thread_fence(std::memory_order_seq_cst);
      }
    }
    const double seconds = thread_seconds() - start;
    if (seconds >= kShortestSample) return seconds / static_cast<double>(passes * jobs);
  }
}

struct Outcome {
  Traffic traffic;
  std::size_t digest = 0;
};

/// The first job in full, over results that are first spoilt.
Outcome run_in_full(Workload& workload, const Way& way) {
  for (const Bytes part : workload.results()) std::ranges::fill(part, std::byte{0xFF});
  Outcome outcome{way.run(0, Parts::All)};
  for (const Bytes part : workload.results()) {
    const std::string_view text(reinterpret_cast<const char*>(part.data()), part.size());
    outcome.digest = outcome.digest * 31 + std::hash<std::string_view>()(text);
  }
  return outcome;
}

class Series {
 public:
  /// A `label` is printed in place of the size.
  Series(const Scale& scale, const char* name, std::unique_ptr<Workload> workload,
         std::size_t label = 0)
      : scale_(scale), name_(name), workload_(std::move(workload)), label_(label) {}

  /// From the largest size down, so that buffers stay where they are.
  void measure(std::size_t smallest, std::size_t largest, std::size_t factor) {
    workload_->attach({});
    for (std::size_t size = largest; size >= smallest; size /= factor) measure_host(size);
    for (const char* profile : {"capi1", "capi2"}) {
      for (const unsigned page_kib : {2048U, 64U}) {
        workload_->attach(
            {.profile = profile, .settings = {fmt::format("translation.page_kib={}", page_kib)}});
        // To warm the card's translations.
        draw(largest, 0);
        coherent_way(*workload_).run(0, Parts::All);
        for (std::size_t size = largest; size >= smallest; size /= factor)
          print(size, "coherent", measure_card(size), fmt::format("{},{}", profile, page_kib));
      }
    }
  }

 private:
  std::size_t draw(std::size_t size, std::uint64_t seed) {
    const std::size_t jobs =
        std::max<std::size_t>(scale_.sample_bytes / workload_->resize(size), 1);
    workload_->draw(jobs, seed);
    return jobs;
  }

  /// The ways take turns, and each sample has inputs that no other has brought into the caches.
  void measure_host(std::size_t size) {
    draw(size, size);
    std::vector<Way> ways = other_ways(*workload_);
    std::vector<Outcome> outcomes;
    outcomes.reserve(ways.size());
    for (const Way& way : ways) outcomes.push_back(run_in_full(*workload_, way));
    ways.push_back(coherent_way(*workload_));
    for (std::size_t round = 0; round < scale_.rounds; ++round) {
      for (const Way& way : ways) {
        // Its code and its buffers are to be warm, as in a program that does such jobs all day.
        draw(size, ++seed_);
        way.run(0, Parts::HostAlone);
        samples_[{size, way.name}].push_back(host_seconds(way, draw(size, ++seed_)));
      }
    }
    for (std::size_t i = 0; i < outcomes.size(); ++i) print(size, ways[i].name, outcomes[i], ",");
  }

  /// Short jobs differ with their inputs, so it takes the mean of several.
  Outcome measure_card(std::size_t size) {
    const std::size_t jobs = std::min<std::size_t>(draw(size, size), 32);
    const Way way = coherent_way(*workload_);
    Outcome outcome = run_in_full(*workload_, way);
    double& seconds = outcome.traffic.card_seconds;
    for (std::size_t job = 1; job < jobs; ++job) seconds += way.run(job, Parts::All).card_seconds;
    seconds /= static_cast<double>(jobs);
    return outcome;
  }

  void print(std::size_t size, const std::string& way, const Outcome& outcome,
             const std::string& card) {
    std::vector<double>& samples = samples_.at({size, way});
    std::ranges::sort(samples);
    const auto quartile = [&](std::size_t n) { return samples[samples.size() * n / 4] * 1e6; };
    const Traffic& traffic = outcome.traffic;
    fmt::print("{},{},{},{:.4f},{:.4f},{:.4f},{},{},{},{},{:.4f},{:016x}\n", name_,
               label_ != 0 ? label_ : size, way, quartile(2), quartile(1), quartile(3),
               traffic.bytes_to_card, traffic.bytes_to_host, traffic.descriptors, card,
               traffic.card_seconds * 1e6, outcome.digest);
  }

  const Scale& scale_;
  const char* name_;
  std::unique_ptr<Workload> workload_;
  std::size_t label_;
  /// Above any size, which is the seed of the jobs that are compared.
  std::uint64_t seed_ = std::uint64_t{1} << 32;
  std::map<std::pair<std::size_t, std::string>, std::vector<double>> samples_;
};

void measure_all(const Scale& scale) {
  fmt::print(
      "series,size,way,host_us,host_lower_quartile_us,host_upper_quartile_us,bytes_to_card,"
      "bytes_to_host,descriptors,profile,page_kib,card_us,digest\n");
  Series(scale, "kv-small", kv_batch(scale.cached_keys)).measure(1, scale.most_lookups, 2);
  Series(scale, "kv-large", kv_batch(scale.many_keys)).measure(1, scale.most_lookups, 2);
  Series(scale, "gather-rows", gather(scale.table_bytes, 256)).measure(16, scale.most_rows, 2);
  for (std::size_t width = 64; width <= scale.widest_row; width *= 2) {
    Series(scale, "gather-width", gather(scale.table_bytes, width), width)
        .measure(scale.rows_of_each_width, scale.rows_of_each_width, 2);
  }
  Series(scale, "copy", bulk_copy()).measure(64, scale.longest_copy, 4);
}

}  // namespace
}  // namespace caper::study

int main(int argc, char** argv) {
  using namespace caper::study;
  const bool quick = argc == 2 && std::string_view(argv[1]) == "--quick";
  if (argc > 1 && !quick) {
    std::fputs("usage: study_measure [--quick]\n", stderr);
    return 2;
  }
  try {
    measure_all(quick ? kQuick : kFull);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "study_measure: %s\n", error.what());
    return 2;
  }
}
