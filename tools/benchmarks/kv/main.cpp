// The figures of docs/results/kv.md.
//
//   kv_bench model|redis|scale FOLDER
#include <fmt/core.h>

#include "tools/benchmarks/kv/parts.hpp"

int main(int argc, char** argv) try {
  using namespace caper::bench;
  const std::string_view part = argc == 3 ? argv[1] : "";
  if (part == "redis") return race_redis(argv[2]) ? 0 : 1;
  if (part == "scale") return scale_keys(argv[2]) ? 0 : 1;
  if (part != "model") throw std::invalid_argument("usage: kv_bench model|redis|scale FOLDER");
  const bool lookups_agree = model_lookups();
  return model_flash(argv[2]) && lookups_agree ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "kv_bench: {}\n", error.what());
  return 2;
}
