// Several processes use one AFU at once. Each has its own list, at the very same addresses.
//
//   caper serve --afu walk-directed-rtl --socket walk.sock &
//   caper run --server walk.sock -- ./neighbours [PROCESSES]
#include <caper/afu/walk.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <caper/caper.hpp>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>

struct Link {
  const Link* next;
  std::uint64_t value;
};

// fork() leaves it at one address in every process.
static std::array<Link, 1000> links;

static bool use_card(std::uint64_t own_value, const std::array<int, 2>& barrier) try {
  for (Link& link : links) link = {&link == &links.back() ? nullptr : &link + 1, own_value};
  caper::Context afu = caper::Card("walk-directed").attach();
  caper::Queue queue(afu);

  // The pipe ends when every process has got this far.
  close(barrier[1]);
  char nothing = 0;
  if (read(barrier[0], &nothing, 1) != 0) return false;

  caper_walk_job job{};
  job.head = links.data();
  job.value_offset = offsetof(Link, value);
  job.value_size = sizeof(Link::value);
  job = queue.submit(job).get();
  const bool right = job.sum == own_value * links.size();
  std::printf("process %d, context %u: the list at %p sums to %" PRIu64 ": %s\n", getpid(),
              afu.handle(), job.head, job.sum, right ? "correct" : "WRONG");
  return right;
} catch (const caper::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return false;
}

int main(int argc, char** argv) {
  const std::uint64_t processes = argc > 1 ? std::strtoull(argv[1], nullptr, 0) : 4;
  std::array<int, 2> barrier{};
  if (pipe(barrier.data()) != 0) return 1;
  for (std::uint64_t i = 1; i <= processes; ++i) {
    if (fork() == 0) return use_card(i, barrier) ? 0 : 1;
  }
  close(barrier[1]);
  std::uint64_t right = 0;
  for (int status = 0; wait(&status) > 0;) right += status == 0;
  return right == processes ? 0 : 1;
}
