#include <fmt/format.h>

#include "host/base/refusal.hpp"
#include "host/runtime/local_card.hpp"
#include "host/runtime/module_loader.hpp"
#include "tools/caper/command_line.hpp"
#include "tools/lib/build/builder.hpp"
#include "tools/lib/system/termination.hpp"

namespace caper::tool::cli {
namespace {

constexpr std::uint64_t kRecordsShown = 16;

void row(const std::string& name, const std::string& value) {
  fmt::print("{:<24}{}\n", name, value);
}

std::string modes(const psl::Descriptor& descriptor) {
  std::vector<const char*> names;
  if (descriptor.dedicated()) names.push_back("dedicated");
  if (descriptor.directed()) names.push_back("directed");
  if (descriptor.time_sliced()) names.push_back("time-sliced");
  if (!descriptor.dedicated() && !descriptor.directed()) {
    names.push_back("can't be opened: Caper needs dedicated or directed mode");
  }
  if (descriptor.directed() && descriptor.directed_flaw() != nullptr) {
    names.push_back(descriptor.directed_flaw());
  }
  return fmt::format("{:#06x} ({})", descriptor.programming_model, fmt::join(names, ", "));
}

std::string area(std::uint64_t bytes, std::uint64_t offset) {
  return bytes == 0 ? "none" : fmt::format("{} bytes at {:#x}", bytes, offset);
}

std::string describe_record(const std::optional<psl::ConfigurationRecord>& record) {
  if (!record) return "misaligned or outside the descriptor space";
  return fmt::format(
      "vendor {:#06x}, device {:#06x}, class {:#08x}, revision {}{}", record->vendor,
      record->device, record->class_code, record->revision,
      record->vendor == 0 && record->device == 0 ? " (Linux would refuse this)" : "");
}

void print_descriptor(runtime::Card& card) {
  const psl::Descriptor descriptor = card.descriptor();
  row("programming model", modes(descriptor));
  if (const char* flaw = descriptor.flaw()) row("against IBM's manual", flaw);
  row("processes", std::to_string(descriptor.processes));
  row("interrupts per process", std::to_string(descriptor.interrupts));
  row("problem state area", descriptor.needs_registers ? "required" : "not required");
  row("per-process area",
      area(descriptor.needs_windows ? descriptor.window_bytes : 0, descriptor.window_offset));
  row("error buffer", area(descriptor.error_buffer_bytes, descriptor.error_buffer_offset));
  row("configuration records",
      descriptor.records == 0 ? "none"
                              : fmt::format("{} of {} bytes at {:#x}", descriptor.records,
                                            descriptor.record_bytes, descriptor.record_offset));
  for (std::uint64_t i = 0; i < std::min<std::uint64_t>(descriptor.records, kRecordsShown); ++i) {
    row(fmt::format("record {}", i), describe_record(card.record(i)));
  }
}

void print_layout(const psl::AxiLayout& layout) {
  using Kind = psl::AxiPort::Kind;
  for (const psl::Name& clock : layout.clocks) row("clock", std::string(clock.view()));
  unsigned streams = 0;
  for (const psl::AxiPort& port : layout.ports) {
    const std::string bus =
        fmt::format("{}: {}, {} bits, on {}", port.name.view(),
                    psl::kAxiProtocolNames.at(static_cast<std::size_t>(port.protocol)),
                    port.data_bits, layout.clocks[port.clock].view());
    if (port.kind == Kind::Master) {
      row("master", fmt::format("{}, with {} address bits{}", bus, port.address_bits,
                                port.writes ? (port.reads ? "" : ", write-only") : ", read-only"));
    } else if (port.kind == Kind::Registers) {
      row("registers", fmt::format("{}, from offset {:#x}", bus, port.offset));
    } else {
      row(fmt::format("stream {} ({})", streams++, port.kind == Kind::StreamIn ? "in" : "out"),
          bus);
    }
  }
  for (std::size_t i = 0; i < layout.interrupts.size(); ++i)
    row(fmt::format("interrupt {}", i + 1), std::string(layout.interrupts[i].view()));
  for (const psl::KernelArgument& argument : layout.arguments) {
    row("argument", fmt::format("{}: {} of {} bytes at {:#x}", argument.name.view(),
                                psl::kArgumentKindNames.at(static_cast<std::size_t>(argument.kind)),
                                argument.bytes, argument.offset));
  }
}

int execute_info(const CommandLine& line) {
  const Arguments specs = line.words();
  if (specs.size() != 1) refuse("`caper info` takes one module, built-in name or source file");
  const std::string& spec = specs[0];
  const fs::path file = build::resolve_module(spec, false, build::Verbosity::Normal);
  const psl::Module& module = runtime::load_module(file);
  instrument::CardRecord record{};
  psl::CoherenceBus coherence_bus;
  runtime::LocalCard card(
      {.name = spec, .module = &module, .coherence_bus = &coherence_bus, .record = &record});
  try {
    card.descriptor();
    module.class_name != nullptr ? row("C++ class", module.class_name)
                                 : row("top module", build::top_of(module));
    module.axi != nullptr ? print_layout(*module.axi) : print_descriptor(card);
  } catch (const SystemError&) {
    return kStatusRefused;  // The card has said why.
  }
  return 0;
}

}  // namespace

Command info_command() {
  return {.name = "info",
          .short_usage = "SPEC",
          .summary = "show an AFU's descriptor or AXI ports",
          .usage = "SPEC",
          .about = "Resets an AFU and shows its descriptor, or its AXI ports.\n",
          .flags = {},
          .execute = execute_info};
}

}  // namespace caper::tool::cli
