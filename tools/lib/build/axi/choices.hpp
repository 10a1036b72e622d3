// What the owner of an AXI design says of it, where its names are not enough.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "psl_model/interface/axi.hpp"

namespace caper::tool::build {

struct PortChoices {
  std::string clock{};
  std::optional<std::uint32_t> offset{};
  std::optional<std::uint64_t> first_address{};
  std::map<std::string, std::string> signals{};  ///< A pin's name, by a signal's such as `araddr`.
};

struct ArgumentChoices {
  std::string name;
  std::uint32_t offset = 0;
  std::uint32_t bytes = 4;
  std::optional<psl::KernelArgument::Kind> kind{};  ///< Without one, its size and name decide.
  std::string port{};
  /// The register port that its offset counts from, or the HLS module named after that.
  std::string registers{};
};

struct KernelChoices {
  std::string name{};
  std::optional<psl::AxiLayout::Control> control{};
  std::optional<std::vector<ArgumentChoices>> arguments{};
  /// The register port that has ap_start, or the HLS module named after that.
  std::string registers{};

  /// Takes from `other` what is not chosen yet.
  void fill_from(const KernelChoices& other);
};

struct Choices {
  std::vector<std::string> clocks{};
  std::map<std::string, bool> resets{};  ///< Whether each is active low.
  /// All of them, in order, as NAME, NAME=low or NAME=high.
  std::optional<std::vector<std::string>> interrupts{};
  std::map<std::string, std::uint64_t> ties{};
  std::vector<std::string> ignored{};
  std::map<std::string, PortChoices> ports{};
  KernelChoices kernel{};

  // The values of the flags.
  void add_clock(const std::string& text);  ///< NAME or PORT=NAME.
  void add_reset(const std::string& text);  ///< NAME=low or NAME=high.
  void add_tie(const std::string& text);    ///< NAME=VALUE.
};

/// Whether `low` is meant. Refuses any word but that and `high`.
bool is_low(std::string_view sense, std::string_view pin);

/// From a name such as ap_ctrl_hs.
psl::AxiLayout::Control control_named(std::string_view name);
const char* name_of(psl::AxiLayout::Control control);

}  // namespace caper::tool::build
