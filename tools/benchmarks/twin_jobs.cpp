// twin_jobs WORKLOAD SEED runs a long series of random jobs, for twin_estimates.py.
#include <caper/afu/memcopy.h>
#include <caper/afu/walk.h>

#include <caper/caper.hpp>
#include <caper/kv.hpp>
#include <future>
#include <iostream>
#include <numeric>
#include <random>

namespace {

constexpr int kJobs = 2000;

/// Most are short, and a few are 30 times as long.
std::size_t random_length(std::mt19937_64& random, double median, std::size_t most) {
  const double length = std::lognormal_distribution<>(std::log(median), 1.2)(random);
  return std::clamp<std::size_t>(static_cast<std::size_t>(length), 1, most);
}

/// In a table that outgrows the ERAT, one batch at a time.
void look_up_in(caper::kv::Store& store, std::mt19937_64& random) {
  std::vector<std::string> keys(50'000);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    keys[i] = "key " + std::to_string(i);
    store.put(keys[i], std::string(random_length(random, 60, 250), 'v'));
  }
  for (int job = 0; job < kJobs; ++job) {
    std::vector<std::string_view> batch(random_length(random, 8, 300));
    for (std::string_view& key : batch) key = keys[random() % keys.size()];
    std::ignore = store.get_all(batch);
  }
}

void look_up(std::mt19937_64& random) {
  caper::kv::Store store({.hash_seed = random()});
  // A new thread's heap lies the same way in its lines, whichever AFUs have been loaded.
  std::async(std::launch::async, look_up_in, std::ref(store), std::ref(random)).get();
}

/// At any alignment, 50 jobs at once.
void copy(std::mt19937_64& random) {
  constexpr std::size_t kLongest = 64 << 10;
  std::vector<char> from(8 << 20, 'x');
  std::vector<char> to(from.size());
  caper::Context afu = caper::Card::chosen().attach();
  caper::Queue queue(afu);
  std::vector<caper_memcopy_job> batch(50);
  for (std::size_t done = 0; done < kJobs; done += batch.size()) {
    for (caper_memcopy_job& job : batch) {
      job.source = &from[random() % (from.size() - kLongest)];
      job.destination = &to[random() % (to.size() - kLongest)];
      job.length = random_length(random, 2000, kLongest);
    }
    for (auto& future : queue.submit_all(batch)) future.get();
  }
}

/// Along a shuffled list, one job at a time.
void walk(std::mt19937_64& random) {
  struct Node {
    const Node* next;
    std::uint64_t value;
  };
  std::vector<Node> nodes(500'000);
  std::vector<std::size_t> order(nodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  for (std::size_t i = 1; i < order.size(); ++i) nodes[order[i - 1]] = {&nodes[order[i]], i};
  caper::Context afu = caper::Card::chosen().attach();
  caper::Queue queue(afu);
  for (int i = 0; i < kJobs; ++i) {
    caper_walk_job job{};
    job.head = &nodes[random() % nodes.size()];
    job.value_offset = offsetof(Node, value);
    job.value_size = sizeof(Node::value);
    job.node_limit = random_length(random, 4, 200);
    queue.submit(job).get();
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string workload = argc == 3 ? argv[1] : "";
  const auto run = workload == "kv" ? look_up : workload == "memcopy" ? copy : walk;
  if (run == walk && workload != "walk")
    throw std::invalid_argument("usage: twin_jobs kv|memcopy|walk SEED");
  std::mt19937_64 random(std::stoull(argv[2]));
  run(random);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
