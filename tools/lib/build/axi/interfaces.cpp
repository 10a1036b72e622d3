#include "tools/lib/build/axi/interfaces.hpp"

#include <fmt/format.h>

#include <set>
#include <tuple>

#include "host/base/refusal.hpp"
#include "tools/lib/build/axi/pin_roles.hpp"
#include "tools/lib/build/token_list.hpp"

namespace caper::tool::build {
namespace {

/// By Group: the signal that an interface is found by, and the one that must go with it.
constexpr std::array kAnchors{"arvalid", "awvalid", "tvalid", "psel"};
constexpr std::array kMates{"araddr", "awaddr", "tdata", "paddr"};

// Enough to leave many out with --ignore.
constexpr std::size_t kMostHalves = 512;

const char* anchor_of(Group group) { return kAnchors.at(static_cast<std::size_t>(group)); }

/// One Group of an interface's signals.
struct Half {
  Group group;
  Words key;
  std::size_t anchor;  ///< The index of its pin.
  Interface found;
  Words common = key;  ///< The words that all of its pins have.
};

struct Match {
  int cost;
  std::size_t pin;
  std::size_t half;
  const Reading* reading;
};

void keep_common(Words& words, const Words& other) {
  std::erase_if(words, [&](const std::string& word) { return !has_word(other, {word}); });
}

std::string default_name(const Half& half) {
  return std::string(half.found.is_master ? "m_" : "s_") + (half.group == Group::Apb      ? "apb"
                                                            : half.group == Group::Stream ? "axis"
                                                                                          : "axi");
}

class Grouping {
 public:
  /// With `are_streams`, any `valid` that has a `ready` is a stream's.
  Grouping(const std::vector<Pin>& pins, const Choices& choices, bool are_streams)
      : pins_(pins), are_streams_(are_streams) {
    for (const Pin& pin : pins) readings_.push_back(readings_of(pin.name, are_streams));
    for (const auto& [port, chosen] : choices.ports) {
      const Words key = key_for(port);
      for (const auto& [signal, pin] : chosen.signals) {
        if (signal_named(signal) == nullptr) refuse("'{}' is no signal of AXI or APB", signal);
        readings_[static_cast<std::size_t>(pin_named(pins, pin) - pins.begin())] = {
            {signal_named(signal), key, false, true}};
      }
    }
    find_anchors();
    assign_pins();
    assign_fields();
  }

  [[nodiscard]] bool is_taken(std::size_t pin) const { return taken_.contains(pin); }

  std::vector<Interface> interfaces(bool has_several_clocks) {
    join_halves(has_several_clocks);
    std::vector<Interface> found;
    for (Half& half : halves_) {
      if (half.found.signals.empty()) continue;
      half.found.name = name_of(half);
      add_each(found, half);
    }
    return found;
  }

 private:
  /// Pins such as `awvalid` have no words of their own, and their interface has a default name.
  [[nodiscard]] Words key_for(const std::string& port) const {
    const Words key = words_of(port);
    const bool is_default = is_one_of(port, {"m_axi", "s_axi", "m_axis", "s_axis", "s_apb"}) &&
                            std::ranges::none_of(pins_, [&](const Pin& pin) {
                              return has_words(words_of(pin.name), key);
                            });
    return is_default ? Words() : key;
  }

  [[nodiscard]] bool has_pin(std::string_view signal, const Words& key) const {
    return std::ranges::any_of(readings_, [&](const std::vector<Reading>& readings) {
      return std::ranges::any_of(readings, [&](const Reading& reading) {
        return reading.signal->name == signal && distance(reading.key, key);
      });
    });
  }

  /// As `s_axis_desc_len` is of the stream of `s_axis_desc_valid`.
  [[nodiscard]] bool is_field(std::size_t pin, std::size_t valid, const Words& key) const {
    const Words words = words_of(pins_[pin].name);
    return pin != valid && !is_taken(pin) && pins_[pin].is_input == pins_[valid].is_input &&
           pins_[valid].bits == 1 && !key.empty() && words.size() > key.size() &&
           std::equal(key.begin(), key.end(), words.begin()) && !names_clock_or_reset(pins_[pin]);
  }

  [[nodiscard]] bool has_field(std::size_t valid, const Words& key) const {
    for (std::size_t pin = 0; pin < pins_.size(); ++pin) {
      if (is_field(pin, valid, key)) return true;
    }
    return false;
  }

  void assign_fields() {
    std::vector<Half*> streams;
    for (Half& half : halves_) {
      if (half.group == Group::Stream && half.found.bits("tdata") == 0) streams.push_back(&half);
    }
    // `m_axis_desc_status` goes before `m_axis_desc`.
    std::ranges::stable_sort(streams, std::greater(), [](Half* half) { return half->key.size(); });
    for (Half* half : streams) {
      for (std::size_t pin = 0; pin < pins_.size(); ++pin) {
        if (!is_field(pin, half->anchor, half->key)) continue;
        half->found.fields.push_back(pins_[pin]);
        taken_.insert(pin);
      }
    }
  }

  void find_anchors() {
    for (std::size_t pin = 0; pin < pins_.size(); ++pin) {
      for (const Reading& reading : readings_[pin]) {
        const Group group = reading.signal->group;
        if (reading.signal->name != anchor_of(group) || is_taken(pin)) continue;
        if (are_streams_ && !has_pin("tready", reading.key)) continue;
        const bool has_mate = has_pin(kMates.at(static_cast<std::size_t>(group)), reading.key);
        const bool is_memory = group == Group::Read || group == Group::Write;
        const bool has_data =
            is_memory ? has_pin(group == Group::Read ? "rvalid" : "wvalid", reading.key)
                      : !has_mate && group == Group::Stream && has_field(pin, reading.key);
        // A whole word and a data channel are proof enough to say that the address is missing.
        if (reading.is_in_word ? !has_mate || (is_memory && !has_data)
                               : !has_mate && !has_data && !reading.is_chosen)
          continue;
        halves_.push_back({group,
                           reading.key,
                           pin,
                           {"", !pins_[pin].is_input, {{reading.signal->name, pins_[pin]}}}});
        taken_.insert(pin);
        if (halves_.size() > kMostHalves)
          refuse("it has far more interfaces than the limits allow");
      }
    }
  }

  [[nodiscard]] std::optional<int> cost_of(const Pin& pin, const Reading& reading,
                                           const Half& half) const {
    if (reading.signal->group != half.group) return std::nullopt;
    const std::optional<int> apart = distance(reading.key, half.key);
    if (!apart) return std::nullopt;
    const int cost = 2 * *apart + (reading.is_in_word ? 1 : 0) - (reading.is_chosen ? 10'000 : 0);
    if (pin.is_input != (reading.signal->from_master == half.found.is_master)) return cost;
    // Last of all, so that the refusal can say what is wrong with it.
    if (*apart == 0 || reading.signal->is_required || reading.is_chosen) return cost + 1000;
    return std::nullopt;
  }

  [[nodiscard]] bool is_open(const Match& match) const {
    return !is_taken(match.pin) &&
           !halves_[match.half].found.signals.contains(match.reading->signal->name);
  }

  void assign_pins() {
    std::vector<Match> matches;
    for (std::size_t pin = 0; pin < pins_.size(); ++pin) {
      for (const Reading& reading : readings_[pin]) {
        for (std::size_t half = 0; half < halves_.size(); ++half) {
          if (const auto cost = cost_of(pins_[pin], reading, halves_[half]))
            matches.push_back({*cost, pin, half, &reading});
        }
      }
    }
    std::ranges::stable_sort(matches, {}, &Match::cost);
    for (auto match = matches.begin(); match != matches.end(); ++match) {
      if (!is_open(*match)) continue;
      for (auto rival = match + 1; rival != matches.end() && rival->cost == match->cost; ++rival)
        refuse_if_rivals(*match, *rival);
      Half& half = halves_[match->half];
      half.found.signals[match->reading->signal->name] = pins_[match->pin];
      if (!match->reading->is_chosen) keep_common(half.common, match->reading->key);
      taken_.insert(match->pin);
    }
  }

  void refuse_if_rivals(const Match& one, const Match& other) const {
    const bool same_place = one.half == other.half && one.reading->signal == other.reading->signal;
    if (same_place == (one.pin == other.pin) || !is_open(other)) return;
    const std::string& signal = one.reading->signal->name;
    const auto anchor = [&](const Match& match) { return pins_[halves_[match.half].anchor].name; };
    refuse("{}; say which in a TOML file, as in `port.{}.signals.{} = \"{}\"`",
           same_place ? fmt::format("either {} or {} could be the {} that goes with {}",
                                    pins_[one.pin].name, pins_[other.pin].name, signal, anchor(one))
                      : fmt::format("{} could go with either {} or {}", pins_[one.pin].name,
                                    anchor(one), anchor(other)),
           name_of(halves_[one.half]), signal, pins_[one.pin].name);
  }

  static bool may_join(const Half& read, const Half& write, bool has_several_clocks) {
    if (read.group != Group::Read || write.group != Group::Write ||
        read.found.is_master != write.found.is_master)
      return false;
    if (!read.found.is_master) return true;
    const Words differing = difference(read.common, write.common);
    return read.found.bits("rdata") == write.found.bits("wdata") &&
           read.found.bits("araddr") == write.found.bits("awaddr") &&
           read.found.bits("arlen") == write.found.bits("awlen") &&
           !has_word(differing, {"in", "out", "input", "output"}) &&
           !(has_several_clocks && has_word(differing, {"rd", "wr", "read", "write"}));
  }

  void join_halves(bool has_several_clocks) {
    std::set<std::tuple<int, std::size_t, std::size_t>> pairs;
    std::set<std::size_t> joined;
    std::set<std::size_t> have_twins;
    for (std::size_t read = 0; read < halves_.size(); ++read) {
      for (std::size_t write = 0; write < halves_.size(); ++write) {
        if (halves_[read].group != Group::Read || halves_[write].group != Group::Write) continue;
        const auto apart = distance(halves_[read].key, halves_[write].key);
        if (apart == 0) have_twins.insert({read, write});
        if (apart && may_join(halves_[read], halves_[write], has_several_clocks))
          pairs.emplace(*apart, read, write);
      }
    }
    for (const auto& [apart, read, write] : pairs) {
      if (joined.contains(read) || joined.contains(write) ||
          (apart != 0 && (have_twins.contains(read) || have_twins.contains(write))))
        continue;
      joined.insert({read, write});
      Half& first = halves_[std::min(read, write)];
      Half& second = halves_[std::max(read, write)];
      first.found.signals.merge(second.found.signals);
      keep_common(first.common, second.common);
    }
  }

  /// In the letter case of its pins.
  [[nodiscard]] std::string name_of(const Half& half) const {
    const std::string& pin = pins_[half.anchor].name;
    const std::string lower = lower_case(pin);
    const Words spelled = split_name(pin);
    std::string name;
    std::string last;
    auto rest = spelled.begin();  // A word may come twice, as in `s_axi_AXILiteS`.
    for (const std::string& word : half.common) {
      const auto whole = std::ranges::find(rest, spelled.end(), word, lower_case);
      if (whole != spelled.end()) rest = whole + 1;
      const std::size_t at = lower.rfind(word);
      const std::string next = whole != spelled.end()    ? *whole
                               : at != std::string::npos ? pin.substr(at, word.size())
                                                         : word;
      // No mark parts the words of `myPort`.
      if (!name.empty() && pin.find(last + next) == std::string::npos) name += '_';
      name += next;
      last = next;
    }
    return name.empty() ? default_name(half) : name;
  }

  /// A VALID of several bits stands for as many interfaces, side by side in each vector.
  void add_each(std::vector<Interface>& found, const Half& half) const {
    const Pin& valid = pins_[half.anchor];
    const unsigned count = half.group == Group::Apb ? 1 : valid.bits;
    if (count == 1) return found.push_back(half.found);
    if (count > psl::kMaxAxiPorts)
      refuse("{} has {} bits, and so stands for more interfaces than the limit", valid.name, count);
    for (unsigned index = 0; index < count; ++index) {
      Interface& one = found.emplace_back(half.found);
      one.name += fmt::format("_{}", index);
      for (auto& [signal, pin] : one.signals) {
        if (pin.bits % count != 0) {
          refuse("{} stands for {} interfaces, but the {} bits of {} can't be shared among them",
                 valid.name, count, pin.bits, pin.name);
        }
        pin = part_of(pin, index, count);
      }
    }
  }

  const std::vector<Pin>& pins_;
  bool are_streams_;
  std::vector<std::vector<Reading>> readings_;  // By pin.
  std::set<std::size_t> taken_;
  std::vector<Half> halves_;
};

/// Where `valid` is a vector and `data[N]` an array, makes arrays of the vectors too.
void split_vectors_beside_arrays(std::vector<Pin>& pins) {
  std::map<Words, std::set<std::string>> indices;
  for (const Pin& pin : pins) {
    if (!pin.name.ends_with(']')) continue;
    const std::size_t open = pin.name.rfind('[');
    for (const Reading& reading : readings_of(pin.name.substr(0, open))) {
      if (!reading.is_in_word) indices[reading.key].insert(pin.name.substr(open + 1));
    }
  }
  std::vector<Pin> split;
  for (const Pin& pin : pins) {
    unsigned count = 0;
    for (const Reading& reading : readings_of(pin.name)) {
      for (const auto& [key, seen] : indices) {
        if (!reading.is_in_word && distance(key, reading.key) && pin.bits % seen.size() == 0)
          count = static_cast<unsigned>(seen.size());
      }
    }
    if (count == 0) split.push_back(pin);
    for (unsigned index = 0; index < count; ++index) split.push_back(part_of(pin, index, count));
  }
  pins = std::move(split);
}

void make_names_unique(std::vector<Interface>& interfaces) {
  std::map<std::string, int> counts;
  for (Interface& each : interfaces) {
    // Leaves room for a suffix.
    each.name.resize(std::min(each.name.size(), psl::Name::kMostLetters - 6));
    ++counts[lower_case(each.name)];
  }
  std::set<std::string> used;
  for (Interface& each : interfaces) {
    if (counts[lower_case(each.name)] > 1 && each.has(Group::Read) != each.has(Group::Write))
      each.name += each.has(Group::Read) ? "_rd" : "_wr";
    const std::string stem = each.name;
    for (int number = 2; !used.insert(lower_case(each.name)).second; ++number)
      each.name = fmt::format("{}_{}", stem, number);
  }
}

}  // namespace

bool Interface::has(Group group) const { return signals.contains(anchor_of(group)); }

unsigned Interface::bits(const std::string& signal) const {
  const auto found = signals.find(signal);
  return found == signals.end() ? 0 : found->second.bits;
}

std::vector<Pin>::const_iterator pin_named(const std::vector<Pin>& pins, const std::string& name) {
  auto found = std::ranges::find(pins, name, &Pin::name);
  if (found == pins.end()) {
    found = std::ranges::find(pins, lower_case(name),
                              [](const Pin& pin) { return lower_case(pin.name); });
  }
  if (found == pins.end()) refuse("it has no pin named '{}'", name);
  return found;
}

Pin part_of(const Pin& pin, unsigned index, unsigned count) {
  Pin part = pin;
  part.name += fmt::format("[{}]", index);
  part.bits = pin.bits / count;
  part.first_bit += index * part.bits;
  return part;
}

std::vector<Interface> take_interfaces(std::vector<Pin>& pins, const Choices& choices,
                                       bool has_several_clocks) {
  split_vectors_beside_arrays(pins);
  // Beside AXI, a plain `valid` and `ready` more often belong to a handshake with other rules.
  for (const bool are_streams : {false, true}) {
    Grouping grouping(pins, choices, are_streams);
    std::vector<Interface> interfaces = grouping.interfaces(has_several_clocks);
    if (interfaces.empty()) continue;
    make_names_unique(interfaces);
    std::vector<Pin> rest;
    for (std::size_t pin = 0; pin < pins.size(); ++pin) {
      if (!grouping.is_taken(pin)) rest.push_back(pins[pin]);
    }
    pins = std::move(rest);
    return interfaces;
  }
  return {};
}

}  // namespace caper::tool::build
