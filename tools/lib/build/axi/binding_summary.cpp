#include <fmt/format.h>

#include "host/base/error.hpp"
#include "host/base/files.hpp"
#include "tools/lib/build/axi/binder.hpp"
#include "tools/lib/build/axi/signal_names.hpp"

namespace caper::tool::build {
namespace {

using PortKind = psl::AxiPort::Kind;

constexpr std::string_view kWarning = "warning: ";

std::string row(std::string_view label, const std::string& text) {
  return text.empty() ? "" : fmt::format("  {:<11}{}\n", label, on_one_line(text));
}

std::string port_row(const psl::AxiPort& port, const Binding& binding, std::size_t& streams) {
  std::string text = fmt::format("{}: {}, {}-bit data", port.name.view(),
                                 psl::kAxiProtocolNames.at(static_cast<std::size_t>(port.protocol)),
                                 port.data_bits);
  if (port.address_bits != 0) text += fmt::format(", {}-bit addresses", port.address_bits);
  if (port.reads != port.writes) text += port.reads ? ", read-only" : ", write-only";
  if (binding.clocks.size() > 1) text += ", on " + binding.clocks[port.clock].name;
  if (port.kind == PortKind::Master) return row("master", text);
  if (port.kind != PortKind::Registers) {
    return row(
        fmt::format("stream {}", streams++),
        text + (port.kind == PortKind::StreamIn ? ", into the design" : ", out of the design"));
  }
  text += fmt::format(", at offset {:#x}", port.offset);
  if (port.first_address != 0) text += fmt::format(" (its address {:#x})", port.first_address);
  return row("registers", text);
}

std::string fields_row(const BoundPort& bound) {
  Words fields;
  for (const StreamField& field : bound.fields)
    fields.push_back(fmt::format("{} at byte {}", field.pin.name, field.offset));
  return row("", fmt::to_string(fmt::join(fields, ", ")));
}

std::string kernel_row(const Kernel& kernel) {
  if (kernel.arguments.empty() && kernel.control == psl::AxiLayout::Control::None) return "";
  Words arguments;
  for (const psl::KernelArgument& argument : kernel.arguments) {
    using enum psl::KernelArgument::Kind;
    arguments.push_back(argument.kind == Stream
                            ? fmt::format("stream {}", argument.name.view())
                            : fmt::format("{}{} at {:#x}", argument.kind == Pointer ? "*" : "",
                                          argument.name.view(), argument.offset));
  }
  return row("kernel",
             fmt::format("{}({}), {}", kernel.name, list_of(arguments), name_of(kernel.control)));
}

}  // namespace

std::string describe_binding(const Binding& binding) {
  Words clocks;
  for (const Pin& clock : binding.clocks) clocks.push_back(clock.name);
  Words resets;
  for (const BoundReset& reset : binding.resets)
    resets.push_back(reset.pin.name + (reset.is_active_low ? " (active low)" : " (active high)"));
  std::string text = fmt::format("module {} has these ports:\n", binding.top) +
                     row("clock", list_of(clocks)) +
                     row("reset", resets.empty() ? "none" : list_of(resets));
  std::size_t streams = 0;
  for (const BoundPort& bound : binding.ports)
    text += port_row(bound.port, binding, streams) + fields_row(bound);
  Words interrupts;
  for (const BoundInterrupt& line : binding.interrupts) {
    interrupts.push_back(
        fmt::format("{}: {}{}{}", interrupts.size() + 1, line.pin.name,
                    line.is_active_low ? " (active low)" : "",
                    line.acknowledge ? " (acknowledged by " + line.acknowledge->name + ")" : ""));
  }
  Words tied = binding.unserved;
  // Those that are not 0 first, since a long list is cut.
  for (const bool is_zero : {false, true}) {
    for (const TiedInput& input : binding.tied) {
      if (!input.is_of_interface && (input.value == 0) == is_zero)
        tied.push_back(fmt::format("{}={}", input.pin.name, input.value));
    }
  }
  text += row("interrupt", list_of(interrupts)) + kernel_row(binding.kernel) +
          row("tied off", list_of(tied));
  for (const std::string& warning : binding.warnings)
    text += fmt::format("{}{}\n", kWarning, on_one_line(warning));
  return text;
}

void print_binding(std::string_view description, Verbosity verbosity) {
  while (!description.empty()) {
    const std::string_view line = take_line(description);
    if (verbosity == Verbosity::Quiet && !line.starts_with(kWarning)) continue;
    if (line.starts_with(' ')) {
      fmt::print(stderr, "{}\n", line);
    } else {
      say(line);
    }
  }
}

}  // namespace caper::tool::build
