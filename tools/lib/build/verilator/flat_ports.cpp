#include "tools/lib/build/verilator/flat_ports.hpp"

#include <fmt/format.h>

#include <ranges>

#include "host/base/refusal.hpp"
#include "tools/lib/build/verilog/module_text.hpp"
#include "tools/lib/build/verilog/outline.hpp"

namespace caper::tool::build {
namespace {

/// An array of the same shape as a port, whose elements' names give its indices.
constexpr std::string_view kShape = "caper_shape_of_";

Names parameters_of(const VerilogText& text, std::string_view module) {
  Names names;
  for (const HeaderParameter& parameter : header_parameters(text, module))
    names.emplace(text[parameter.name]);
  return names;
}

}  // namespace

FlatPorts::FlatPorts(std::string top, Arguments& flags) : top_(std::move(top)) {
  std::erase_if(flags, [&](const std::string& flag) {
    const std::size_t equals = flag.find('=');
    if (!flag.starts_with("-G") || equals == std::string::npos || flag.find('.') > equals)
      return false;
    parameters_[flag.substr(2, equals - 2)] = flag.substr(equals + 1);
    return true;
  });
}

std::vector<FlatPorts::Port> FlatPorts::ports_in(const VerilogText& text, std::size_t list) {
  std::vector<Port> ports;
  for (std::size_t at = list + 1; at < text.partner(list); at = text.find(at, {","}) + 1) {
    Port port{.first = at,
              .name = text.find(at, {",", "="}) - 1,
              .end = text.find(at, {","}),
              .type = at,
              .type_end = 0};
    while (text[port.name] == "]" && text.partner(port.name) > at)
      port.name = text.partner(port.name) - 1;
    // Past attributes too.
    while (is_one_of(text[port.type], {"(", "input", "output", "wire", "var"}))
      port.type = text.after(port.type);
    port.type_end = port.name;
    if (port.name == at && !ports.empty()) {
      port.type = ports.back().type;
      port.type_end = ports.back().type_end;
    }
    ports.push_back(port);
  }
  return ports;
}

std::string FlatPorts::instance(const VerilogText& text, const Port& port) const {
  const std::string name(text[port.name]);
  const Names of_top = parameters_of(text, top_);
  std::map<std::string, std::string> values;
  for (const std::string& parameter : parameters_of(text, text[port.type])) {
    if (of_top.contains(parameter)) values[parameter] = parameter;
    if (const auto all = parameters_.find("*." + parameter); all != parameters_.end())
      values[parameter] = all->second;
  }
  for (const auto& [path, value] : parameters_) {
    if (path.starts_with(name + ".")) values[path.substr(name.size() + 1)] = value;
  }
  Arguments settings;
  for (const auto& [parameter, value] : values)
    settings.push_back(fmt::format(".{}({})", parameter, value));
  Arguments connections;
  for (const std::string& input : moved_.at(name).connected)
    connections.push_back(fmt::format(".{1}(\\{0}.{1} )", name, input));
  const std::string shape = text.between(port.name + 1, port.end);
  return fmt::format(" {} {} {} {} ({}); logic {}{} {};", text[port.type],
                     settings.empty() ? "" : fmt::format("#({})", fmt::join(settings, ", ")), name,
                     shape, fmt::join(connections, ", "), kShape, name, shape);
}

void FlatPorts::move(VerilogText& text, const Port& port, std::string& body) const {
  const std::string name(text[port.name]);
  const Moved& moved = moved_.at(name);
  body += moved.modport.empty()
              ? fmt::format(" {} {};", text.between(port.type, port.type_end),
                            text.between(port.name, text.find(port.name, {",", "="})))
              : instance(text, port);
  Arguments declarations;
  std::map<std::string, std::map<unsigned, std::string, std::greater<>>> inputs;
  for (const Pin& pin : moved.pins) {
    declarations.push_back(fmt::format("{} wire [{}:{}] \\{} ", pin.is_input ? "input" : "output",
                                       pin.lowest_index + pin.bits - 1, pin.lowest_index,
                                       pin.name));
    if (std::ranges::count(moved.connected, pin.name.substr(name.size() + 1)) != 0) continue;
    if (!pin.is_input) body += fmt::format(" assign \\{0} = {0};", pin.name);
    // An old Verilator can't assign to a part of an unpacked struct's member.
    if (pin.is_input)
      inputs[moved.modport.empty() ? pin.member : pin.name][pin.first_bit] = "\\" + pin.name;
  }
  for (const auto& [target, parts] : inputs)
    body +=
        fmt::format(" assign {} = {{{} }};", target, fmt::join(std::views::values(parts), " , "));
  if (declarations.empty()) declarations.push_back("output wire caper_place_of_" + name);
  text.replace(port.first, fmt::to_string(fmt::join(declarations, ", ")));
  for (std::size_t at = port.first + 1; at < port.end; ++at) text.replace(at, "");
}

std::string FlatPorts::apply(std::string_view source) {
  VerilogText text(source);
  Names interfaces;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == "interface") interfaces.emplace(text[at + 1]);
  }
  std::size_t list = header_lists(text, top_);
  if (text[list] == "#") list = text.after(list + 1);
  std::string body;
  for (const Port& port : ports_in(text, list)) {
    const std::string name(text[port.name]);
    const bool is_interface = port.type < port.name && interfaces.contains(text[port.type]);
    if ((text[port.type] == "interface" && port.type < port.name) ||
        (is_interface && text[port.type + 1] != ".")) {
      refuse("{}: port {} needs an interface's name and a modport, to give its signals' directions",
             text.location(port.name), name);
    }
    if (is_interface) moved_[name].modport = text[port.type + 2];
    if (!moved_.contains(name)) continue;
    if (port.type >= port.type_end)
      refuse("declare port {} with its type, in the header of module {}", name, top_);
    move(text, port, body);
  }
  for (const auto& [path, value] : parameters_) {
    const auto has_it = [&](const std::string& interface) {
      return parameters_of(text, interface).contains(path.substr(2));
    };
    if (path.starts_with("*.") ? std::ranges::none_of(interfaces, has_it)
                               : !moved_.contains(path.substr(0, path.find('.'))))
      refuse("-G {}: no interface port of module {} fits that name", path, top_);
  }
  text.insert_after(text.after(list), body);
  return text.edited();
}

bool FlatPorts::learn(const PinReader& reader) {
  for (auto& [name, moved] : moved_) {
    const std::vector<Pin> signals = reader.signals_of(name, moved.modport, moved.connected);
    for (const Pin& element : reader.pins_of(fmt::format("{}{}", kShape, name))) {
      const std::string prefix = element.name.substr(kShape.size());
      if (prefix != name && !moved.connected.empty())
        refuse("port {} is an array of interfaces that have ports, which needs a wrapper", name);
      for (Pin pin : signals) {
        pin.name = prefix + "." + pin.name;
        moved.pins.push_back(pin);
      }
    }
  }
  for (const Pin& pin : reader.pins()) {
    if (pin.member.find('.') != std::string::npos)
      moved_[pin.name.substr(0, pin.name.find_first_of(".["))].pins.push_back(pin);
  }
  return !moved_.empty();
}

}  // namespace caper::tool::build
