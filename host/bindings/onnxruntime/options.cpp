#include "host/bindings/onnxruntime/options.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <charconv>
#include <sstream>

namespace caper::onnxruntime {
namespace {

std::size_t choice(const std::string& name, const std::string& value,
                   const std::vector<std::string_view>& choices) {
  const auto found = std::ranges::find(choices, value);
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  throw std::invalid_argument(
      fmt::format("{} is '{}', which is not one of {}", name, value, fmt::join(choices, ", ")));
}

template <typename Number>
void read_number(const std::string& name, const std::string& value, Number& number) {
  const char* end = value.data() + value.size();
  const auto [stop, error] = std::from_chars(value.data(), end, number);
  if (error != std::errc() || stop != end)
    throw std::invalid_argument(fmt::format("{} can't be '{}'", name, value));
}

std::vector<std::string> words_of(std::string text) {
  std::ranges::replace(text, ',', ' ');
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

unsigned usable_cores() {
  cpu_set_t cores;
  const int count = ::sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
  return static_cast<unsigned>(std::min(count, 256));
}

void set_option(graph::Options& options, const std::string& name, const std::string& value) {
  tensor::Options& unit = options.accelerator;
  const std::map<std::string_view, std::function<void()>> setters{
      {"afu", [&] { unit.afu = value; }},
      {"speed",
       [&] { unit.card.speed = static_cast<Speed>(choice(name, value, {"timed", "fast"})); }},
      {"profile", [&] { unit.card.profile = value; }},
      {"settings", [&] { unit.card.settings = words_of(value); }},
      {"precision",
       [&] {
         options.precision =
             static_cast<tensor::Precision>(choice(name, value, {"float32", "bfloat16", "int8"}));
       }},
      {"capabilities", [&] { unit.capabilities = tensor::Capabilities::named(value); }},
      {"threads", [&] { read_number(name, value, unit.threads); }},
      {"array_size", [&] { read_number(name, value, unit.design.array_size); }},
      {"vector_width", [&] { read_number(name, value, unit.design.vector_width); }},
      {"scratchpad_kib", [&] { read_number(name, value, unit.design.scratchpad_kib); }},
      {"float32_passes", [&] { read_number(name, value, unit.design.float32_passes); }}};
  if (const auto found = setters.find(name); found != setters.end()) return found->second();
  std::vector<std::string_view> names;
  names.reserve(setters.size());
  for (const auto& each : setters) names.push_back(each.first);
  throw std::invalid_argument(
      fmt::format("{} has no option '{}', only {}", kName, name, fmt::join(names, ", ")));
}

}  // namespace

graph::Options options_from(const OrtSessionOptions& session) {
  constexpr std::string_view kPrefix = "ep.caperexecutionprovider.";
  OrtKeyValuePairs* pairs = nullptr;
  Ort::ThrowOnError(Ort::GetApi().GetSessionOptionsConfigEntries(&session, &pairs));
  graph::Options options;
  tensor::Options& unit = options.accelerator;
  unit.threads = usable_cores();
  for (const auto& [key, value] : Ort::KeyValuePairs(pairs).GetKeyValuePairs()) {
    if (key.starts_with(kPrefix)) set_option(options, key.substr(kPrefix.size()), value);
  }
  // These only reach what they are given, and that comes from checked arrays.
  unit.card.trusted_addresses = unit.afu == "tensor" || unit.afu == "tensor-rtl";
  return options;
}

}  // namespace caper::onnxruntime
