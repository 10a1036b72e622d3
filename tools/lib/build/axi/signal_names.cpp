#include "tools/lib/build/axi/signal_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "tools/lib/build/token_list.hpp"

namespace caper::tool::build {
namespace {

constexpr unsigned kWidest = 1024;

std::vector<Signal> make_signals() {
  std::vector<Signal> signals;
  using Fields = std::initializer_list<std::pair<const char*, unsigned>>;
  const auto add = [&](const std::string& channel, Group group, bool from_master, Fields fields) {
    for (const auto& [field, bits] : fields) {
      const bool is_return = is_one_of(field, {"ready", "rdata", "slverr"});
      const bool is_required =
          is_one_of(field, {"valid", "addr", "data", "sel", "enable", "write", "wdata", "rdata"}) ||
          (is_one_of(field, {"ready"}) && (group == Group::Read || group == Group::Write));
      signals.push_back(
          {channel + field, channel, field, group, from_master != is_return, is_required, bits});
    }
  };
  const Fields common{{"valid", 1}, {"ready", 1}, {"id", 32}, {"user", ~0U}};
  const Fields address{{"addr", 64}, {"len", 8},  {"size", 3}, {"burst", 2}, {"lock", 2},
                       {"cache", 4}, {"prot", 3}, {"qos", 4},  {"region", 4}};
  for (const Fields fields : {common, address}) {
    add("ar", Group::Read, true, fields);
    add("aw", Group::Write, true, fields);
  }
  add("r", Group::Read, false, common);
  add("r", Group::Read, false, {{"data", kWidest}, {"resp", 4}, {"last", 1}});
  add("w", Group::Write, true, common);
  add("w", Group::Write, true, {{"data", kWidest}, {"strb", kWidest / 8}, {"last", 1}});
  add("b", Group::Write, false, common);
  add("b", Group::Write, false, {{"resp", 4}});
  add("t", Group::Stream, true, common);
  add("t", Group::Stream, true,
      {{"data", kWidest}, {"keep", kWidest / 8}, {"strb", kWidest / 8}, {"last", 1}, {"dest", 32}});
  add("p", Group::Apb, true,
      {{"sel", 1}, {"enable", 1}, {"write", 1}, {"ready", 1}, {"slverr", 1}});
  add("p", Group::Apb, true,
      {{"addr", 64}, {"wdata", kWidest}, {"rdata", kWidest}, {"strb", kWidest / 8}, {"prot", 3}});
  return signals;
}

bool tells_direction(std::string_view word) {
  return is_one_of(word,
                   {"i",     "o",   "in",  "out",  "input",   "output",   "m2s", "s2m", "mosi",
                    "miso",  "req", "rsp", "resp", "request", "response", "ms",  "sm",  "master",
                    "slave", "mst", "slv", "fwd",  "bwd",     "aw",       "ar",  "w",   "r",
                    "b",     "t",   "rd",  "wr",   "read",    "write",    "h2d", "d2h"});
}

/// `outvalid` and `outdata` are no stream named `ou`.
bool may_precede(const Signal& signal, std::string_view prefix) {
  return signal.group == Group::Read || signal.group == Group::Write ||
         is_one_of(prefix, {"", "s", "m", "i", "o"}) || prefix.ends_with("axis") ||
         prefix.ends_with("apb") || std::isdigit(static_cast<unsigned char>(prefix.back())) != 0;
}

/// With `rest` in place of `count` words.
Words replaced(const Words& words, std::size_t at, std::size_t count, const Words& rest) {
  Words key;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i == at) key.insert(key.end(), rest.begin(), rest.end());
    if (i < at || i >= at + count) key.push_back(words[i]);
  }
  std::erase(key, "");
  return key;
}

void add_readings(std::vector<Reading>& readings, const Words& words, std::size_t at,
                  const Signal& signal, bool is_stream) {
  const std::string& word = words[at];
  if (const std::size_t start = word.rfind(signal.name);
      start != std::string::npos && may_precede(signal, word.substr(0, start))) {
    const Words rest{word.substr(0, start), word.substr(start + signal.name.size())};
    readings.push_back({&signal, replaced(words, at, 1, rest), word != signal.name});
  }
  if (!word.starts_with(signal.field) ||
      word.find_first_not_of("0123456789", signal.field.size()) != std::string::npos)
    return;
  const Words number{word.substr(signal.field.size())};
  const auto names_bus = [&](const std::string& other) {
    return signal.group == Group::Stream ? other.find("axis") != std::string::npos
                                         : signal.group == Group::Apb && other == "apb";
  };
  if (at > 0 && words[at - 1] == signal.channel) {
    readings.push_back({&signal, replaced(words, at - 1, 2, number)});
  } else if ((is_stream && signal.group == Group::Stream) ||
             std::ranges::any_of(words, names_bus)) {
    readings.push_back({&signal, replaced(words, at, 1, number)});
  }
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

Words split_name(std::string_view name) {
  Words words(1);
  unsigned char last = 0;
  for (const char letter : name) {
    const auto code = static_cast<unsigned char>(letter);
    if (std::isalnum(code) == 0 || (std::islower(last) != 0 && std::isupper(code) != 0))
      words.emplace_back();
    if (std::isalnum(code) != 0) words.back() += letter;
    last = code;
  }
  std::erase(words, "");
  return words;
}

Words words_of(std::string_view name) {
  Words words = split_name(name);
  for (std::string& word : words) word = lower_case(word);
  return words;
}

std::string list_of(Words names) {
  constexpr std::size_t kMostShown = 12;
  const std::size_t count = names.size();
  names.resize(std::min(count, kMostShown));
  return fmt::format("{}{}", fmt::join(names, ", "),
                     count > kMostShown ? fmt::format(" and {} more", count - kMostShown) : "");
}

bool has_word(const Words& words, std::initializer_list<std::string_view> any_of) {
  return std::ranges::any_of(words, [&](const auto& word) { return is_one_of(word, any_of); });
}

bool has_words(const Words& whole, const Words& part) {
  return std::ranges::all_of(part, [&](const auto& word) { return has_word(whole, {word}); });
}

Words difference(Words one, const Words& other) {
  Words only_other;
  for (const std::string& word : other) {
    if (const auto found = std::ranges::find(one, word); found != one.end()) {
      one.erase(found);
    } else {
      only_other.push_back(word);
    }
  }
  one.insert(one.end(), only_other.begin(), only_other.end());
  return one;
}

std::optional<int> distance(const Words& one, const Words& other) {
  if (one == other) return 0;
  // The others must be in the same order, since `m[0][1]` is not `m[1][0]`.
  const auto next = [](auto& at, const Words& words) {
    at = std::find_if_not(at, words.end(), tells_direction);
    return at == words.end() ? std::string_view() : std::string_view(*at++);
  };
  for (auto left = one.begin(), right = other.begin();;) {
    const std::string_view word = next(left, one);
    if (word != next(right, other)) return std::nullopt;
    if (word.empty()) return static_cast<int>(difference(one, other).size()) + 1;
  }
}

const std::vector<Signal>& all_signals() {
  static const std::vector<Signal> signals = make_signals();
  return signals;
}

const Signal* signal_named(std::string_view name) {
  const auto found = std::ranges::find(all_signals(), name, &Signal::name);
  return found == all_signals().end() ? nullptr : &*found;
}

std::vector<Reading> readings_of(std::string_view name, bool is_stream) {
  Words words = words_of(name);
  // Chisel and SpinalHDL put these between a channel and its fields.
  std::erase_if(words, [](const auto& word) { return word == "bits" || word == "payload"; });
  for (std::string& word : words) {
    if (word.ends_with("address")) word.resize(word.size() - 3);
    if (word.ends_with("strobe")) word.replace(word.size() - 3, 3, "b");
  }
  std::vector<Reading> readings;
  for (std::size_t at = 0; at < words.size(); ++at) {
    for (const Signal& signal : all_signals()) add_readings(readings, words, at, signal, is_stream);
  }
  return readings;
}

}  // namespace caper::tool::build
