#include "tools/lib/build/axi/choices.hpp"

#include "host/base/refusal.hpp"
#include "tools/lib/build/axi/signal_names.hpp"
#include "tools/lib/system/to_number.hpp"

namespace caper::tool::build {

using Control = psl::AxiLayout::Control;

void KernelChoices::fill_from(const KernelChoices& other) {
  if (name.empty()) name = other.name;
  if (!control) control = other.control;
  if (registers.empty()) registers = other.registers;
  if (!arguments) arguments = other.arguments;
}

void Choices::add_clock(const std::string& text) {
  const std::size_t equals = text.find('=');
  clocks.push_back(text.substr(equals + 1));
  if (equals != std::string::npos) ports[text.substr(0, equals)].clock = clocks.back();
}

void Choices::add_reset(const std::string& text) {
  const std::size_t equals = text.rfind('=');
  if (equals == std::string::npos) refuse("write --reset {0}=low or --reset {0}=high", text);
  const std::string pin = text.substr(0, equals);
  resets[pin] = is_low(text.substr(equals + 1), pin);
}

void Choices::add_tie(const std::string& text) {
  const std::size_t equals = text.rfind('=');
  const auto value = parse_number(text.substr(equals + 1));
  if (equals == std::string::npos || !value || text[equals + 1] == '-') {
    refuse("--tie {}: write NAME=VALUE, with a decimal or 0x value of up to 64 bits", text);
  }
  ties[text.substr(0, equals)] = *value;
}

bool is_low(std::string_view sense, std::string_view pin) {
  const std::string word = lower_case(sense);
  if (word != "low" && word != "high") refuse("{} is active low or high, not '{}'", pin, sense);
  return word == "low";
}

Control control_named(std::string_view name) {
  for (const Control control : {Control::None, Control::Handshake, Control::Chain}) {
    if (name == name_of(control)) return control;
  }
  if (name == "user_managed") return Control::None;
  refuse("the control protocol '{}' is not ap_ctrl_hs, ap_ctrl_chain, ap_ctrl_none or user_managed",
         name);
}

const char* name_of(Control control) {
  return std::array{"ap_ctrl_none", "ap_ctrl_hs", "ap_ctrl_chain"}.at(
      static_cast<std::size_t>(control));
}

}  // namespace caper::tool::build
