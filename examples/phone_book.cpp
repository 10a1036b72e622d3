// A key-value store whose lookups the AFU does. With a file, it is still there on the next run.
//
//   ./phone_book [FILE]
#include <caper/kv.hpp>
#include <cstdio>

int main(int argc, char** argv) try {
  caper::kv::Store book({.file = argc > 1 ? argv[1] : ""});
  if (argc > 1) std::printf("%s has %lu entries\n", argv[1], book.count());

  std::vector<std::string> names;
  std::vector<std::string> numbers;
  for (int i = 0; i < 1000; ++i) {
    names.push_back("person " + std::to_string(i));
    numbers.push_back(std::to_string(55'500'000 + 7 * i));
  }
  std::vector<caper::kv::Change> changes(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    changes[i] = caper::kv::Change::put(names[i], numbers[i]);
  }
  book.write(changes);

  // One at a time, each lookup waits for every trip over the link.
  bool right = book.get("person 3") == "55500021" && !book.exists("nobody");
  const caper::Statistics before = book.statistics().card;

  // In a batch, the trips overlap.
  const std::vector<std::string_view> keys(names.begin(), names.end());
  const std::vector<std::optional<std::string>> found = book.get_all(keys);
  const caper::Statistics batch = book.statistics().card - before;

  for (std::size_t i = 0; i < names.size(); ++i) right &= found[i] == numbers[i];
  std::printf("the AFU looked up %zu keys in a modelled %.0f us: %s\n", keys.size(),
              batch.seconds * 1e6, right ? "correct" : "WRONG");
  return right ? 0 : 1;
} catch (const caper::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
