#include "tools/lib/build/axi/port_checks.hpp"

#include <fmt/format.h>

#include <bit>

#include "host/base/refusal.hpp"

namespace caper::tool::build {
namespace {

using PortKind = psl::AxiPort::Kind;
using Protocol = psl::AxiPort::Protocol;

constexpr std::size_t kMostProblems = 6;

Protocol protocol_of(const Interface& found) {
  if (found.has(Group::Stream)) return Protocol::Stream;
  if (found.has(Group::Apb)) return Protocol::Apb;
  const unsigned length = std::max(found.bits("arlen"), found.bits("awlen"));
  return length == 0 ? Protocol::Lite : length == 4 ? Protocol::Axi3 : Protocol::Axi4;
}

unsigned widest(const Interface& found, std::initializer_list<const char*> signals) {
  unsigned bits = 0;
  for (const char* signal : signals) bits = std::max(bits, found.bits(signal));
  return bits;
}

/// Empty if nothing is wrong with it.
std::string problem_with(const Pin& pin, const Signal& signal, const Interface& found,
                         unsigned data_bits) {
  if (pin.is_input == (signal.from_master == found.is_master))
    return fmt::format("{} must be an {}", pin.name, pin.is_input ? "output" : "input");
  const auto wide = [&](const std::string& rule) {
    return fmt::format("{} is {} bits wide, {}", pin.name, pin.bits, rule);
  };
  if (pin.bits > signal.most_bits)
    return wide(fmt::format("and the limit is {}", signal.most_bits));
  if (signal.field.ends_with("data") && signal.group != Group::Stream) {
    const unsigned least = found.is_master ? 32 : 8;
    if (pin.bits < least || !std::has_single_bit(pin.bits))
      return wide(fmt::format("not a power of two from {} to 1024", least));
    if (pin.bits != data_bits) return wide(fmt::format("but the other way has {}", data_bits));
  }
  const unsigned bytes = (data_bits + 7) / 8;
  if ((signal.field == "strb" || signal.field == "keep") && data_bits != 0 && pin.bits != bytes)
    return wide(fmt::format("but the data has {} bytes", bytes));
  return "";
}

/// As C lays out a struct of unsigned integers, so that a host can fill one. Returns its bytes.
unsigned lay_out(const std::vector<Pin>& pins, std::vector<StreamField>& fields) {
  const auto round_up = [](unsigned number, unsigned unit) {
    return (number + unit - 1) / unit * unit;
  };
  unsigned end = 0;
  unsigned strictest = 1;
  for (const Pin& pin : pins) {
    const unsigned bytes = (pin.bits + 7) / 8;
    const unsigned alignment = std::min(8U, std::bit_ceil(bytes));
    fields.push_back({pin, round_up(end, alignment)});
    end = fields.back().offset + round_up(bytes, alignment);
    strictest = std::max(strictest, alignment);
  }
  return round_up(end, strictest);
}

}  // namespace

BoundPort checked_port(const Interface& found) {
  std::vector<StreamField> fields;
  const unsigned data_bits = 8 * lay_out(found.fields, fields) +
                             widest(found, {"rdata", "wdata", "tdata", "prdata", "pwdata"});
  Words problems;
  if (!fields.empty() && data_bits > 1024)
    problems.emplace_back("its fields take more than 128 bytes");
  Words missing;
  for (const Signal& signal : all_signals()) {
    if (const auto pin = found.signals.find(signal.name); pin != found.signals.end()) {
      problems.push_back(problem_with(pin->second, signal, found, data_bits));
    } else if (signal.is_required && found.has(signal.group) && fields.empty()) {
      missing.push_back(signal.name);
    }
  }
  std::erase(problems, "");
  problems.resize(std::min(problems.size(), kMostProblems));
  if (!missing.empty()) problems.push_back(fmt::format("it has no {}", fmt::join(missing, ", ")));
  if (!problems.empty()) {
    refuse(
        "interface {}: {}. Leave it out with `--ignore {}`, or one optional pin with `--ignore "
        "PIN`{}",
        found.name, fmt::join(problems, "; "), found.name,
        missing.empty()
            ? ""
            : fmt::format(". To name a pin, write `port.{}.signals.{} = \"PIN\"` in a TOML file",
                          found.name, missing[0]));
  }
  std::map<std::string, Pin> signals = found.signals;
  unsigned address_bits = 0;
  for (auto& [name, pin] : signals) {
    const bool is_address = name.ends_with("addr");
    // Other bounds, as in `[32:1]`, are only a way of counting.
    const bool is_of_words =
        pin.lowest_index >= 2 && pin.lowest_index + pin.bits <= 64 &&
        pin.lowest_index < static_cast<unsigned>(std::bit_width(data_bits / 8));
    if (!is_address || !is_of_words) pin.lowest_index = 0;
    if (is_address) address_bits = std::max(address_bits, pin.bits + pin.lowest_index);
  }
  const PortKind stream = found.is_master ? PortKind::StreamOut : PortKind::StreamIn;
  const PortKind memory = found.is_master ? PortKind::Master : PortKind::Registers;
  return {{.name = std::string_view(found.name),
           .kind = found.has(Group::Stream) ? stream : memory,
           .protocol = protocol_of(found),
           .address_bits = static_cast<std::uint8_t>(address_bits),
           .data_bits = static_cast<std::uint16_t>(data_bits),
           .reads = found.has(Group::Read) || found.has(Group::Apb),
           .writes = found.has(Group::Write) || found.has(Group::Apb)},
          signals,
          fields};
}

}  // namespace caper::tool::build
