// caper-kv: a caper::kv store behind Redis's protocol.
#include <fmt/core.h>

// std::regex overflows the stack on a long argument.
#define CXXOPTS_NO_REGEX
#include <cxxopts.hpp>

#include "tools/kv_server/parser.hpp"
#include "tools/kv_server/server.hpp"

namespace kv_server {
namespace {

cxxopts::Options describe_flags() {
  cxxopts::Options flags("caper-kv",
                         "A key-value server for Redis clients, whose lookups an AFU does");
  const auto text = [](const char* otherwise) {
    return cxxopts::value<std::string>()->default_value(otherwise);
  };
  cxxopts::OptionAdder add = flags.set_width(100).add_options();
  add("port", "0 lets the system choose", text("6379"), "N");
  add("bind", "The IP address to listen on. There is no password", text("127.0.0.1"), "ADDRESS");
  add("data", "Keep the data in this file, and acknowledge only what is durable",
      cxxopts::value<std::string>(), "FILE");
  add("cache-mib", "With --data, how much of the values to keep in memory", text("64"), "N");
  add("afu", "Which AFU does the lookups", text("kv"), "kv|kv-rtl");
  add("speed", "How the C++ AFUs are simulated", text("timed"), "timed|fast");
  add("profile", "The hardware to model: see `caper profile list`", text("capi1"), "NAME|F.toml");
  add("h,help", "Show this help");
  return flags;
}

std::size_t number_of(const cxxopts::ParseResult& given, const std::string& flag,
                      std::int64_t most) {
  const auto text = given[flag].as<std::string>();
  const std::int64_t number = to_integer(text).value_or(-1);
  if (number < 0 || number > most) {
    throw std::runtime_error(
        fmt::format("--{} takes a whole number from 0 to {}, not '{}'", flag, most, text));
  }
  return static_cast<std::size_t>(number);
}

caper::kv::Options options_of(const cxxopts::ParseResult& given) {
  caper::kv::Options options{.afu = given["afu"].as<std::string>(),
                             .card = {.profile = given["profile"].as<std::string>()},
                             .completion = caper::Completion::Interrupt,
                             .cache_bytes = number_of(given, "cache-mib", 1 << 24) << 20};
  const auto speed = given["speed"].as<std::string>();
  if (speed != "timed" && speed != "fast")
    throw std::runtime_error(fmt::format("--speed takes timed or fast, not '{}'", speed));
  if (speed == "fast") options.card.speed = caper::Speed::Fast;
  if (given.count("data") != 0) {
    options.file = given["data"].as<std::string>();
    // An unset shell variable must not leave the data in memory alone.
    if (options.file.empty() || options.file.string().starts_with("--"))
      throw std::runtime_error("--data needs the name of a file");
  }
  return options;
}

}  // namespace
}  // namespace kv_server

int main(int argc, char** argv) try {
  cxxopts::Options flags = kv_server::describe_flags();
  const cxxopts::ParseResult given = flags.parse(argc, argv);
  if (given.count("help") != 0) {
    fmt::print("{}", flags.help());
    return 0;
  }
  if (!given.unmatched().empty()) {
    throw std::runtime_error(
        fmt::format("'{}' is no flag; see `caper-kv --help`", given.unmatched()[0]));
  }
  kv_server::serve(given["bind"].as<std::string>(),
                   static_cast<std::uint16_t>(kv_server::number_of(given, "port", UINT16_MAX)),
                   kv_server::options_of(given));
  return 0;
} catch (const cxxopts::exceptions::exception& error) {
  fmt::print(stderr, "caper-kv: {}; see `caper-kv --help`\n", error.what());
  return 2;
} catch (const std::exception& error) {
  fmt::print(stderr, "caper-kv: {}\n", error.what());
  return 2;
}
