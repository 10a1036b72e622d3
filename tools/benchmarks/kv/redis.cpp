// caper-kv beside redis-server, under redis-benchmark.
#include "tools/benchmarks/child.hpp"
#include "tools/benchmarks/kv/parts.hpp"
#include "tools/benchmarks/table.hpp"

namespace caper::bench {
namespace {

using Command = std::vector<std::string>;

struct Scenario {
  const char* name;
  const char* test;
  bool durable;
  unsigned pipeline;
  unsigned requests;
  bool has_target = true;
};

double requests_a_second(const std::string& port, const std::string& test, unsigned pipeline,
                         unsigned requests) {
  const Child benchmark(Command{"redis-benchmark", "-h", "127.0.0.1", "-p", port, "--csv", "-r",
                                "100000", "-t", test, "-P", std::to_string(pipeline), "-n",
                                std::to_string(requests)});
  static_cast<void>(benchmark.receive());
  const std::string row = benchmark.receive();
  if (row.empty()) throw std::runtime_error("redis-benchmark has failed");
  return std::stod(row.substr(row.find(",\"") + 2));
}

double run_scenario(const Scenario& scenario, const std::string& port) {
  // So that nearly every GET finds its key.
  requests_a_second(port, "set", 64, 500'000);
  return requests_a_second(port, scenario.test, scenario.pipeline, scenario.requests);
}

/// Ours, and then theirs on the port that the system chose for ours.
std::pair<double, double> run_both(const Scenario& scenario, const std::filesystem::path& folder) {
  std::filesystem::create_directory(folder);
  Command command{CAPER_KV, "--port", "0", "--speed", "fast"};
  if (scenario.durable) command.insert(command.end(), {"--data", folder / "data.kv"});
  Child ours(command);
  const std::string greeting = ours.receive();
  if (greeting.empty()) throw std::runtime_error("caper-kv has failed");
  const std::string port = greeting.substr(greeting.rfind(' ') + 1);
  const double our_rate = run_scenario(scenario, port);
  ours.end(SIGTERM);

  Child theirs(Command{"redis-server", "--bind", "127.0.0.1", "--port", port, "--dir", folder,
                       "--save", "", "--appendonly", scenario.durable ? "yes" : "no",
                       "--appendfsync", "always"});
  for (std::string line; line.find("Ready to accept") == std::string::npos;) {
    line = theirs.receive();
    if (line.empty()) throw std::runtime_error("redis-server has failed");
  }
  const double their_rate = run_scenario(scenario, port);
  theirs.end(SIGTERM);
  std::filesystem::remove_all(folder);
  return {our_rate, their_rate};
}

}  // namespace

bool race_redis(const std::filesystem::path& folder) {
  constexpr int kRounds = 7;
  fmt::print(
      "Wall clock: thousand requests a second, as caper-kv / redis-server, and their ratio.\n");
  Table table;
  for (const Scenario& scenario :
       {Scenario{"GET, 16 to a pipeline", "get", false, 16, 1'000'000},
        {"SET, 16 to a pipeline", "set", false, 16, 1'000'000},
        {"Durable SET, 16 to a pipeline", "set", true, 16, 400'000},
        {"Durable SET, no pipeline", "set", true, 1, 40'000},
        {"GET, no pipeline", "get", false, 1, 80'000, false},
        {"GET, 128 to a pipeline", "get", false, 128, 1'500'000, false}}) {
    Samples ours;
    Samples theirs;
    Samples ratio;
    for (int round = 0; round < kRounds; ++round) {
      const auto [our_rate, their_rate] = run_both(scenario, folder / "race");
      ours.add(our_rate / 1e3);
      theirs.add(their_rate / 1e3);
      ratio.add(our_rate / their_rate);
    }
    const std::string name =
        fmt::format("{}: {:.0f} / {:.0f}", scenario.name, ours.median(), theirs.median());
    scenario.has_target
        ? table.row(name.c_str(), ratio.text(), "0.7 or more", ratio.median() >= 0.7)
        : Table::row(name.c_str(), ratio.text());
  }
  return table.all_met();
}

}  // namespace caper::bench
