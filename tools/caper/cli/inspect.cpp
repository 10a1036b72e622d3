#include "cli/inspect.hpp"

#include <fmt/format.h>

#include "build/builder.hpp"
#include "host/runtime/local_card.hpp"
#include "host/runtime/module_loader.hpp"
#include "run/cards.hpp"

namespace caper::tool {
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

}  // namespace

void list_builtins() {
  const std::vector<std::string> names = runtime::builtin_names(builtin_directory());
  std::size_t width = 0;
  for (const std::string& name : names) width = std::max(width, name.size());
  for (const std::string& name : names) {
    const fs::path about = builtin_directory() / (name + ".txt");
    fmt::print("{:<{}}  {}", name, width, fs::exists(about) ? read_file(about) : "\n");
  }
}

void show_profiles(const std::optional<profile::Profile>& one) {
  if (one) return fmt::print("{}", profile::profile_text(*one));
  for (const profile::BuiltinProfile& profile : profile::builtin_profiles()) {
    fmt::print("{:<16}{}\n", profile.name, profile.about);
  }
}

int show_info(const std::string& spec) {
  const psl::Module& module = runtime::load_module(resolve_module(spec, false, Verbosity::Normal));
  instrument::CardRecord record{};
  psl::CoherenceBus fabric;
  runtime::LocalCard card(
      {.name = spec, .module = &module, .coherence_bus = &fabric, .record = &record});
  try {
    card.descriptor();
    module.class_name != nullptr ? row("C++ class", module.class_name)
                                 : row("top module", top_of(module));
    print_descriptor(card);
  } catch (const SystemError&) {
    return kStatusRefused;  // The card has said why.
  }
  return 0;
}

}  // namespace caper::tool
