// The cost of each key, as the store grows.
#include <sys/resource.h>

#include <caper/kv.hpp>
#include <random>
#include <sstream>

#include "tools/benchmarks/child.hpp"
#include "tools/benchmarks/kv/parts.hpp"
#include "tools/benchmarks/table.hpp"
#include "tools/benchmarks/timing.hpp"

namespace caper::bench {
namespace {

constexpr std::size_t kBatch = 1000;

/// Its value is the key twice.
std::string entry_of(std::size_t number) { return fmt::format("{0:016}{0:016}", number); }

double nanoseconds_to_put(kv::Store& store, std::size_t keys) {
  std::vector<std::string> entries(kBatch);
  std::vector<kv::Change> changes(kBatch);
  double seconds = 0;
  for (std::size_t done = 0; done < keys; done += kBatch) {
    for (std::size_t i = 0; i < kBatch; ++i) {
      const std::string_view entry = entries[i] = entry_of(done + i);
      changes[i] = kv::Change::put(entry.substr(16), entry);
    }
    seconds += seconds_of([&] { store.write(changes); });
  }
  return seconds * 1e9 / static_cast<double>(keys);
}

double nanoseconds_to_get(const kv::Store& store, std::size_t batches) {
  std::mt19937_64 random(1);
  std::vector<std::string> entries(kBatch);
  std::vector<std::array<char, 32>> buffers(kBatch);
  std::vector<kv::Lookup> lookups(kBatch);
  const std::size_t keys = store.count();
  Samples seconds;
  for (; batches != 0; --batches) {
    for (std::size_t i = 0; i < kBatch; ++i) {
      entries[i] = entry_of(random() % keys);
      lookups[i] = kv::Lookup(std::string_view(entries[i]).substr(16), buffers[i]);
    }
    seconds.add(seconds_of([&] { store.look_up(lookups); }));
    if (!std::ranges::equal(lookups, entries, {},
                            [](const kv::Lookup& one) { return one.value().value_or(""); }))
      throw std::runtime_error("a value is wrong");
  }
  return seconds.median() * 1e9 / kBatch;
}

double peak_bytes_for_each(std::size_t keys) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return 1024 * static_cast<double>(usage.ru_maxrss) / static_cast<double>(keys);
}

/// In a process of its own, for its peak of memory. With a full file it opens; otherwise it puts.
std::array<double, 3> measure(std::size_t keys, const std::filesystem::path& file) {
  const Child child([&] {
    std::optional<kv::Store> store;
    const double opening = seconds_of([&] {
      store.emplace(
          kv::Options{.card = {.speed = Speed::Fast}, .file = file, .cache_bytes = 1 << 20});
    });
    if (!store) return 1;
    const double filling = store->count() == 0 ? nanoseconds_to_put(*store, keys)
                                               : opening * 1e9 / static_cast<double>(keys);
    const double getting = nanoseconds_to_get(*store, file.empty() ? 300 : 20);
    if (store->count() != keys) return 1;
    Child::send_to_parent(fmt::format("{} {} {}", filling, getting, peak_bytes_for_each(keys)));
    return 0;
  });
  std::array<double, 3> figures{};
  if (!(std::istringstream(child.receive()) >> figures[0] >> figures[1] >> figures[2]))
    throw std::runtime_error("a store has failed");
  return figures;
}

}  // namespace

bool scale_keys(const std::filesystem::path& folder) {
  constexpr std::array<std::size_t, 4> kMillions{1, 2, 5, 10};
  constexpr std::array kNames{"In memory: put, ns",          "In memory: get, ns",
                              "In memory: peak bytes",       "Durable: put, ns",
                              "Durable: get from flash, ns", "Durable: peak bytes",
                              "Durable: recovery, ns"};
  std::array<std::array<Samples, kMillions.size()>, kNames.size()> samples;
  for (int round = 0; round < 3; ++round) {
    for (std::size_t column = 0; column < kMillions.size(); ++column) {
      const std::size_t keys = kMillions[column] * 1'000'000;
      std::size_t row = 0;
      for (const double figure : measure(keys, {})) samples[row++][column].add(figure);
      for (const double figure : measure(keys, folder / "scale.kv"))
        samples[row++][column].add(figure);
      samples[row][column].add(measure(keys, folder / "scale.kv")[0]);
      std::filesystem::remove(folder / "scale.kv");
    }
  }
  fmt::print("Wall clock, for each key, with 1, 2, 5 and 10 million keys.\n");
  Table table;
  for (std::size_t row = 0; row < kNames.size(); ++row) {
    std::string cells;
    for (const Samples& figures : samples[row]) cells += fmt::format("{:<7.0f}", figures.median());
    table.row(kNames[row], cells, "within 1.5x",
              samples[row].back().median() <= 1.5 * samples[row].front().median());
  }
  return table.all_met();
}

}  // namespace caper::bench
