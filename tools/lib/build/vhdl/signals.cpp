#include "tools/lib/build/vhdl/signals.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "host/base/files.hpp"
#include "host/base/refusal.hpp"
#include "host/base/words.hpp"
#include "tools/lib/build/token_list.hpp"

namespace caper::tool::build::vhdl {
namespace {

constexpr unsigned kIntegerBits = 32;

/// From `.bench(a).bus.addr(3) 55FC9F7ADDA0  e8 ------ last_event=... val='U'; drv='U'`.
std::optional<Signal> read_scalar(std::string_view line) {
  const std::size_t state = line.rfind(" last_event=");
  if (state == std::string_view::npos) return std::nullopt;
  // An extended identifier may have spaces.
  const Arguments words = split_at_spaces(std::string(line.substr(0, state)));
  const std::string& kind = words.at(words.size() - 2);
  const std::size_t name = line.find(").") + 2;
  const std::size_t end = line.rfind(" " + words.at(words.size() - 3), state);
  const std::string value =
      split_at_spaces(std::string(line.substr(line.rfind(" val=") + 5))).at(0);
  Signal scalar{.path = std::string(line.substr(name, end - name))};
  scalar.pin.bits = 1;
  if (kind == "i32") {
    scalar.type = Signal::Type::Integer;
    scalar.is_signed = true;
    scalar.pin.bits = kIntegerBits;
    scalar.initial = static_cast<std::uint64_t>(std::stoll(value));
  } else if (kind == "b1" && (value == "true;" || value == "false;")) {
    scalar.type = Signal::Type::Boolean;
    scalar.initial = value == "true;";
  } else if ((kind == "b1" || kind == "e8") && value.starts_with('\'')) {
    scalar.type = kind == "b1" ? Signal::Type::Bit : Signal::Type::Logic;
    scalar.initial = value == "'1';" || value == "'H';";
  } else {
    return std::nullopt;
  }
  const std::size_t index = scalar.path.find_last_not_of("-0123456789)");
  if (scalar.type <= Signal::Type::Bit && scalar.path[index] == '(') {
    scalar.is_vector = true;
    scalar.right = std::stoll(scalar.path.substr(index + 1));
    scalar.path.resize(index);
  }
  return scalar;
}

Pin::Use use_of(const std::string& input, const Unit& top) {
  if (top.clocks.contains(input)) return Pin::Use::Clock;
  // Such a name would be taken for active high, but some conventions don't mark a low reset.
  const bool is_reset = input.ends_with("reset") || input == "rst" || input.ends_with("_rst");
  return is_reset && top.tests.contains({input, false}) && !top.tests.contains({input, true})
             ? Pin::Use::LowReset
             : Pin::Use::Unknown;
}

}  // namespace

std::uint32_t Signal::bytes() const {
  return pin.bits <= 64 ? std::bit_ceil((pin.bits + 7) / 8) : (pin.bits + 63) / 64 * 8;
}

std::vector<Signal> read_signals(std::string_view trace, const Unit& top) {
  std::map<std::string, const Declaration*> ports;
  for (const Declaration& port : top.ports) ports.emplace(port.name, &port);
  std::vector<Signal> signals;
  std::set<std::string_view> seen;
  while (!trace.empty()) {
    const std::string_view line = take_line(trace);
    if (!line.starts_with(".caper_bench(")) continue;
    // The list comes again for each cycle.
    if (!seen.insert(line.substr(0, line.rfind(" last_event="))).second) break;
    std::optional<Signal> scalar = read_scalar(line);
    if (!scalar) continue;
    if (scalar->is_vector && !signals.empty() && signals.back().path == scalar->path) {
      Signal& vector = signals.back();
      ++vector.pin.bits;
      vector.initial = vector.initial << 1 | scalar->initial;
      vector.ascends = std::exchange(vector.right, scalar->right) < scalar->right;
      vector.pin.lowest_index =
          vector.ascends || vector.right < 0 ? 0 : static_cast<unsigned>(vector.right);
      continue;
    }
    const auto port = ports.find(scalar->path.substr(0, scalar->path.find_first_of(".(")));
    if (port == ports.end()) refuse("can't tell which port {} is part of", scalar->path);
    Pin& pin = scalar->pin;
    pin.name = scalar->path;
    std::ranges::replace(pin.name, '(', '[');
    std::ranges::replace(pin.name, ')', ']');
    pin.is_input = port->second->mode == "in";
    // The adapter for the PSL's pins knows them by name.
    const bool is_psls =
        pin.name == port->first && is_one_of(pin.name.substr(0, pin.name.find('_') + 1),
                                             {"ha_", "ah_", "d0h_", "hd0_", "d1h_", "hd1_"});
    pin.member = is_psls ? pin.name : fmt::format("pin{}", signals.size());
    if (pin.is_input) pin.use = use_of(scalar->path, top);
    signals.push_back(std::move(*scalar));
  }
  return signals;
}

void set_range(Signal& integer, std::int64_t low, std::int64_t high) {
  integer.is_signed = low < 0;
  const auto most = static_cast<std::uint64_t>(std::max({high, -low - 1, std::int64_t{1}}));
  integer.pin.bits = static_cast<unsigned>(std::bit_width(most)) + (integer.is_signed ? 1 : 0);
  // Without a default, it begins at its lowest value.
  if (low < 0 && high >= 0 && integer.initial == static_cast<std::uint64_t>(low))
    integer.initial = 0;
  integer.initial &= (std::uint64_t{1} << integer.pin.bits) - 1;
}

rtl::ghdl::Shape lay_out(std::vector<Signal>& signals, const std::vector<Pin>& clocks) {
  enum Part : std::uint8_t { kData, kClocks, kOutputs };
  const auto part_of = [&](const Signal& signal) {
    if (!signal.pin.is_input) return kOutputs;
    return std::ranges::count(clocks, signal.pin.member, &Pin::member) != 0 ? kClocks : kData;
  };
  // The widest first, which aligns them all.
  std::ranges::stable_sort(signals, {}, [&](const Signal& signal) {
    return std::pair(part_of(signal), ~signal.bytes());
  });
  std::array<std::uint32_t, 3> ends{};
  std::uint32_t offset = 0;
  for (const Part part : {kData, kClocks, kOutputs}) {
    for (Signal& signal : signals) {
      if (part_of(signal) != part) continue;
      signal.offset = offset;
      offset += signal.bytes();
    }
    ends.at(part) = offset = (offset + 7) / 8 * 8;
  }
  return {ends[kData], ends[kClocks], ends[kOutputs] - ends[kClocks]};
}

}  // namespace caper::tool::build::vhdl
