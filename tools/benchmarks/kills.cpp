// 64 clients share a card while 1,000 of them are killed at random moments, and replaced.
#include <caper/afu/walk.h>
#include <poll.h>
#include <sys/mman.h>

#include <atomic>
#include <caper/caper.hpp>
#include <filesystem>
#include <fstream>
#include <optional>
#include <random>
#include <thread>

#include "tools/benchmarks/child.hpp"
#include "tools/benchmarks/table.hpp"

namespace caper::bench {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kClients = 64;
constexpr unsigned kKills = 1000;
// By then every buffer of the server has been in use.
constexpr unsigned kWarmUpKills = 200;

struct Link {
  const Link* next;
  std::uint64_t value;
};

/// At one address in every client.
std::array<Link, 64> links;

/// Until its input ends. Now and then it detaches, so that a kill can come in any phase.
int use_card(const std::string& afu, const std::string& socket, std::uint64_t seed,
             std::atomic<std::uint64_t>& right) {
  std::mt19937_64 random(seed);
  const Card card(afu, {.server = socket});
  for (pollfd input{STDIN_FILENO, POLLIN, 0}; input.revents == 0; poll(&input, 1, 0)) {
    Context context = card.attach();
    Queue queue(context, {.depth = 2,
                          .completion = seed % 2 != 0 ? Completion::Interrupt : Completion::Poll});
    for (std::uint64_t jobs = 1 + random() % 16; jobs != 0; --jobs) {
      caper_walk_job job{};
      job.value_offset = offsetof(Link, value);
      job.value_size = sizeof(Link::value);
      std::uint64_t sum = 0;
      const std::span used = std::span(links).first(random() % links.size());
      for (Link& link : used) {
        link = {static_cast<const Link*>(std::exchange(job.head, &link)), random()};
        sum += link.value;
      }
      job = queue.submit(job).get(std::chrono::minutes(1));
      if (job.sum != sum || job.count != used.size()) return 1;
      ++right;
    }
  }
  return 0;
}

/// Of the heap and the stacks. Segments come and go with their clients.
long private_kib(pid_t process) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  long kib = 0;
  for (std::string word; status >> word && !(word == "RssAnon:" && status >> kib);) continue;
  return kib;
}

/// Its descriptors and its mapped segments.
long handles_of(pid_t process) {
  long count = std::distance(fs::directory_iterator(fmt::format("/proc/{}/fd", process)), {});
  std::ifstream maps(fmt::format("/proc/{}/maps", process));
  for (std::string line; std::getline(maps, line);)
    count += line.find("caper-segment") != std::string::npos;
  return count;
}

void soak(Table& table, const std::string& afu, const std::string& socket,
          std::atomic<std::uint64_t>& right) {
  Child server(
      std::vector<std::string>{CAPER_COMMAND, "serve", "-q", "--afu", afu, "--socket", socket});
  if (server.receive().empty()) throw std::runtime_error("the server has not started");
  const long handles_before = handles_of(server.pid());
  std::mt19937_64 random(1);
  std::array<std::optional<Child>, kClients> clients;
  unsigned failures = 0;
  const auto replace = [&](std::optional<Child>& client) {
    if (client) failures += client->end(SIGKILL) != 128 + SIGKILL;
    client.emplace([&, seed = random()] { return use_card(afu, socket, seed, right); });
  };
  std::ranges::for_each(clients, replace);
  long warm_kib = 0;
  for (unsigned kills = 0, last = 0; kills < kKills; ++kills) {
    if (kills == kWarmUpKills) warm_kib = private_kib(server.pid());
    // One in four dies young, while it connects or attaches.
    const bool young = random() % 4 == 0;
    std::this_thread::sleep_for(std::chrono::microseconds(random() % (young ? 2'000 : 40'000)));
    if (!young) last = static_cast<unsigned>(random() % kClients);
    replace(clients[last]);
  }
  const long last_kib = private_kib(server.pid());
  for (std::optional<Child>& client : clients) failures += !client || client->end() != 0;
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  const long left = handles_of(server.pid()) - handles_before;
  const int status = server.end(SIGTERM);

  fmt::print("{}: {} clients, {} kills\n", afu, kClients, kKills);
  const std::uint64_t results = right.exchange(0);
  table.row("right results; clients that failed", fmt::format("{}; {}", results, failures),
            "none fails", failures == 0 && results > kKills);
  table.row("server's own memory, KiB, from kill 200 to the last",
            fmt::format("{} to {}", warm_kib, last_kib), "within 1 MiB",
            warm_kib > 0 && last_kib - warm_kib < 1024);
  table.row("descriptors and segments left; server's status", fmt::format("{}; {}", left, status),
            "0; 0", left == 0 && status == 0);
}

}  // namespace
}  // namespace caper::bench

int main() try {
  using namespace caper::bench;
  const std::string socket = fs::temp_directory_path() / fmt::format("caper-kills-{}", getpid());
  void* shared = mmap(nullptr, sizeof(std::uint64_t), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw std::bad_alloc();
  Table table;
  for (const char* afu : {"walk-directed", "walk-directed-rtl"})
    soak(table, afu, socket, *new (shared) std::atomic<std::uint64_t>(0));
  return table.all_met() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "kills: %s\n", error.what());
  return 2;
}
