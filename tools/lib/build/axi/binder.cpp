#include "tools/lib/build/axi/binder.hpp"

#include <fmt/format.h>

#include <set>

#include "afu/abi/stream.h"
#include "host/base/refusal.hpp"
#include "tools/lib/build/axi/kernel.hpp"
#include "tools/lib/build/axi/pin_roles.hpp"
#include "tools/lib/build/axi/port_checks.hpp"
#include "tools/lib/build/token_list.hpp"

namespace caper::tool::build {
namespace {

using PortKind = psl::AxiPort::Kind;
using Protocol = psl::AxiPort::Protocol;

constexpr std::uint32_t kRegisterSpacing = 2 << 20;

void require_at_most(std::size_t count, std::size_t limit, const char* what, const char* advice) {
  if (count > limit) refuse("it has {} {}, and the limit is {}; {}", count, what, limit, advice);
}

/// Masters, then register ports with the likeliest control port first, then streams.
int rank_of(const BoundPort& bound) {
  const psl::AxiPort& port = bound.port;
  if (port.kind != PortKind::Registers) return port.kind == PortKind::Master ? 0 : 9;
  const bool is_named = has_word(words_of(port.name.view()),
                                 {"control", "ctrl", "ctl", "csr", "cfg", "config", "reg", "regs"});
  const bool is_simple = port.protocol == Protocol::Lite || port.protocol == Protocol::Apb;
  return 1 + (is_named ? 0 : 2) + (is_simple ? 0 : 1);
}

class Binder {
 public:
  Binder(const std::string& top, std::vector<Pin> pins, const Choices& choices)
      : all_(pins), pins_(std::move(pins)), choices_(choices) {
    binding_.top = top;
  }

  Binding bind() {
    take_chosen_pins();
    bind_interfaces();
    find_clocks_and_resets();
    find_interrupts();
    for (BoundPort& bound : binding_.ports) bound.port.clock = clock_for(bound.port);
    place_registers();
    tie_the_rest();
    warn_of_narrow_addresses();
    binding_.kernel = bind_kernel(choices_.kernel, binding_);
    return std::move(binding_);
  }

 private:
  Pin take(const std::string& name, bool is_input, const char* role) {
    const auto found = std::ranges::find(pins_, pin_named(all_, name)->name, &Pin::name);
    if (found == pins_.end()) refuse("{} has another use, so it can't be {}", name, role);
    Pin pin = *found;
    if (pin.is_input != is_input)
      refuse("{} is an {}, so it can't be {}", name, pin.is_input ? "input" : "output", role);
    pins_.erase(found);
    return pin;
  }

  Pin take_bit(const std::string& name, const char* role) {
    Pin pin = take(name, true, role);
    if (pin.bits != 1) refuse("{} has {} bits, so it can't be {}", name, pin.bits, role);
    return pin;
  }

  [[nodiscard]] std::size_t clock_named(const std::string& name) const {
    const auto lower = [](const Pin& pin) { return lower_case(pin.name); };
    return static_cast<std::size_t>(std::ranges::find(binding_.clocks, lower_case(name), lower) -
                                    binding_.clocks.begin());
  }

  void take_chosen_pins() {
    Words clocks = choices_.clocks;
    for (const auto& [port, chosen] : choices_.ports) {
      if (!chosen.clock.empty()) clocks.push_back(chosen.clock);
    }
    for (const std::string& name : clocks) {
      if (clock_named(name) == binding_.clocks.size())
        binding_.clocks.push_back(take_bit(name, "a clock"));
    }
    for (const auto& [name, is_low] : choices_.resets)
      binding_.resets.push_back({take_bit(name, "a reset"), is_low});
    for (const auto& [name, value] : choices_.ties) {
      const Pin pin = take(name, true, "tied");
      if (pin.bits < 64 && value >> pin.bits != 0)
        refuse("{} does not fit in the {}-bit input {}", value, pin.bits, name);
      binding_.tied.push_back({pin, value});
    }
    for (const std::string& name : choices_.ignored) {
      const auto pin = std::ranges::find(pins_, name, &Pin::name);
      if (pin == pins_.end()) {
        ignored_ports_.push_back(name);
        continue;
      }
      if (pin->is_input) binding_.tied.push_back({*pin, 0});
      pins_.erase(pin);
    }
  }

  void bind_interfaces() {
    const auto clocks = std::ranges::count_if(pins_, is_clock) + std::ssize(binding_.clocks);
    Words names;
    const std::vector<Interface> interfaces = take_interfaces(pins_, choices_, clocks > 1);
    // Some may have been split.
    all_.insert(all_.end(), pins_.begin(), pins_.end());
    for (const Interface& found : interfaces) {
      names.push_back(found.name);
      const bool is_ignored =
          std::ranges::count(ignored_ports_, lower_case(found.name), lower_case) != 0;
      if (!is_ignored && !(found.is_master && found.has(Group::Apb))) {
        binding_.ports.push_back(checked_port(found));
        continue;
      }
      binding_.unserved.push_back(found.name + (is_ignored ? " (ignored)" : " (an APB master)"));
      for (const auto& [signal, pin] : found.signals) {
        if (pin.is_input) unserved_inputs_.push_back(pin);
      }
      if (!found.is_master) std::ranges::copy(found.fields, std::back_inserter(unserved_inputs_));
    }
    if (binding_.ports.empty()) refuse_without_ports();
    Words named = ignored_ports_;
    for (const auto& [port, chosen] : choices_.ports) named.push_back(port);
    for (const std::string& name : named) {
      if (std::ranges::count(names, lower_case(name), lower_case) == 0)
        refuse("it has no interface named '{}', only {}", name, fmt::join(names, ", "));
    }
    std::ranges::stable_sort(binding_.ports, {}, rank_of);
    const auto count = [&](PortKind kind) {
      return static_cast<std::size_t>(std::ranges::count(
          binding_.ports, kind, [](const BoundPort& bound) { return bound.port.kind; }));
    };
    const char* advice = "leave some out with --ignore";
    require_at_most(count(PortKind::Master), psl::kMaxMasters, "masters", advice);
    require_at_most(count(PortKind::Registers), psl::kMaxRegisterPorts, "register ports", advice);
    require_at_most(count(PortKind::StreamIn) + count(PortKind::StreamOut), psl::kMaxStreams,
                    "streams", advice);
  }

  [[noreturn]] void refuse_without_ports() const {
    if (!binding_.unserved.empty())
      refuse("it has no interface but {}", fmt::join(binding_.unserved, ", "));
    refuse(
        "it has neither the PSL's ports nor an AXI or APB interface, which needs names such as "
        "arvalid and araddr, tvalid and tdata, or psel and paddr. Choose another module with "
        "--top, or name the pins in a TOML file, as in `port.mem.signals.arvalid = \"PIN\"`");
  }

  void find_clocks_and_resets() {
    const std::vector<Pin> all = std::exchange(pins_, {});
    for (const Pin& pin : all) {
      if (is_clock(pin)) {
        binding_.clocks.push_back(pin);
      } else if (const std::optional<bool> is_low = reset_sense(pin, all)) {
        binding_.resets.push_back({pin, *is_low});
      } else {
        pins_.push_back(pin);
      }
    }
    if (binding_.clocks.empty()) refuse("no input is named like a clock; name it with --clock PIN");
    require_at_most(binding_.clocks.size(), psl::kMaxClocks, "clocks",
                    "hold some with --tie PIN=0");
    std::set<std::string> names;
    for (const Pin& clock : binding_.clocks) {
      if (!names.insert(clock.name.substr(0, psl::Name::kMostLetters)).second)
        refuse("clock {} is named like another in its first 64 letters", clock.name);
    }
  }

  void add_interrupts(const Pin& pin, bool is_low) {
    std::optional<Pin> acknowledge;
    const auto found =
        std::ranges::find_if(pins_, [&](const Pin& input) { return acknowledges(input, pin); });
    if (found != pins_.end()) acknowledge = take(std::string(found->name), true, "");
    const auto bit_of = [&](const Pin& whole, unsigned bit) {
      return pin.bits == 1 ? whole : part_of(whole, bit, pin.bits);
    };
    for (unsigned bit = 0; bit < pin.bits; ++bit) {
      binding_.interrupts.push_back({bit_of(pin, bit), is_low});
      if (acknowledge) binding_.interrupts.back().acknowledge = bit_of(*acknowledge, bit);
    }
  }

  void find_interrupts() {
    for (const std::string& text : choices_.interrupts.value_or(Words())) {
      const std::size_t equals = text.rfind('=');
      const Pin pin = take(text.substr(0, equals), false, "an interrupt");
      add_interrupts(pin, equals == std::string::npos ? is_named_active_low(pin)
                                                      : is_low(text.substr(equals + 1), pin.name));
    }
    for (const IsInterrupt certainty : {IsInterrupt::Surely, IsInterrupt::Perhaps}) {
      for (const Pin& pin : choices_.interrupts ? std::vector<Pin>() : pins_) {
        if (is_interrupt(pin) == certainty)
          add_interrupts(take(pin.name, false, ""), is_named_active_low(pin));
      }
    }
    require_at_most(binding_.interrupts.size(), psl::kMaxInterruptLines, "interrupts",
                    "choose among them with --interrupt PIN");
  }

  [[nodiscard]] PortChoices choices_for(const psl::AxiPort& port) const {
    PortChoices all;
    // A flag and the file may spell its name differently.
    for (const auto& [name, chosen] : choices_.ports) {
      if (lower_case(name) != lower_case(port.name.view())) continue;
      if (!chosen.clock.empty()) all.clock = chosen.clock;
      if (chosen.offset) all.offset = chosen.offset;
      if (chosen.first_address) all.first_address = chosen.first_address;
    }
    return all;
  }

  [[nodiscard]] std::uint8_t clock_for(const psl::AxiPort& port) const {
    const std::string chosen = choices_for(port).clock;
    const auto index = chosen.empty() ? clock_of(port, binding_.clocks) : clock_named(chosen);
    if (index) return static_cast<std::uint8_t>(*index);
    Words names;
    for (const Pin& clock : binding_.clocks) names.push_back(clock.name);
    refuse("interface {0} could run on any of the clocks {1}; say which, as in `--clock {0}={2}`",
           port.name.view(), fmt::join(names, ", "), names[0]);
  }

  void place_registers() {
    std::set<std::uint32_t> used;
    for (BoundPort& bound : binding_.ports) {
      psl::AxiPort& port = bound.port;
      const PortChoices chosen = choices_for(port);
      if (port.kind != PortKind::Registers && (chosen.offset || chosen.first_address))
        refuse("{} is no register port, so it has no offset or first address", port.name.view());
      port.first_address = chosen.first_address.value_or(0);
      if (port.address_bits < 64 && port.first_address >> port.address_bits != 0) {
        refuse("the first address of {} does not fit in its {} bits", port.name.view(),
               port.address_bits);
      }
      if (!chosen.offset) continue;
      port.offset = *chosen.offset;
      if (port.offset % 8 != 0 || port.offset >= CAPER_STREAM(0) ||
          !used.insert(port.offset).second) {
        refuse("the offset of {} must be a multiple of 8 below {:#x} that no other port has",
               port.name.view(), CAPER_STREAM(0));
      }
    }
    // Hosts look for ap_start at offset 0.
    const psl::AxiPort* control = registers_named(choices_.kernel.registers, binding_);
    const bool is_first =
        control != nullptr && !choices_for(*control).offset && used.insert(0).second;
    std::uint32_t next = 0;
    for (BoundPort& bound : binding_.ports) {
      if (bound.port.kind != PortKind::Registers || choices_for(bound.port).offset) continue;
      if (is_first && &bound.port == control) continue;
      while (used.contains(next)) next += kRegisterSpacing;
      used.insert(bound.port.offset = next);
    }
    std::ranges::stable_sort(binding_.ports, {}, [](const BoundPort& bound) {
      return std::pair(std::min(bound.port.kind, PortKind::StreamIn), bound.port.offset);
    });
  }

  [[nodiscard]] bool looks_like_axi(const Pin& pin) const {
    const Words words = words_of(pin.name);
    const auto is_of_port = [&](const BoundPort& bound) {
      const std::string name = lower_case(bound.port.name.view());
      const auto is_address = [](const std::string& word) {
        return word.starts_with("aw") || word.starts_with("ar");
      };
      return has_words(words, words_of(bound.port.name.view())) &&
             (name.find("axi") != std::string::npos || std::ranges::any_of(words, is_address));
    };
    // A memory's `rdata` and `waddr` are no sign of AXI.
    const auto is_telling = [](const Reading& reading) {
      return !reading.is_in_word && (!is_one_of(reading.signal->channel, {"r", "w", "b"}) ||
                                     !is_one_of(reading.signal->field, {"data", "id", "user"}));
    };
    return std::ranges::any_of(binding_.ports, is_of_port) ||
           std::ranges::any_of(readings_of(pin.name), is_telling);
  }

  void tie_the_rest() {
    Words strays;
    for (const Pin& pin : pins_) {
      const bool is_enable = is_clock_enable(pin);
      if (!is_enable && !names_clock_or_reset(pin) && looks_like_axi(pin))
        strays.push_back(pin.name);
      if (!pin.is_input) continue;
      binding_.tied.push_back({pin, is_enable && !is_named_active_low(pin) ? 1U : 0U});
      if (pin.name == "ap_start") {
        binding_.warnings.emplace_back(
            "ap_start is a pin and stays 0, so the kernel never starts; `--tie ap_start=1` runs "
            "it");
      }
    }
    for (const Pin& pin : unserved_inputs_) binding_.tied.push_back({pin, 0, true});
    if (strays.empty()) return;
    binding_.warnings.push_back(fmt::format(
        "these look like AXI signals, but are connected to nothing: {}", list_of(strays)));
  }

  /// A design's default is often a test bench's few bits.
  void warn_of_narrow_addresses() {
    for (const BoundPort& bound : binding_.ports) {
      if (bound.port.kind != PortKind::Master || bound.port.address_bits > 20) continue;
      binding_.warnings.push_back(fmt::format(
          "{} has {}-bit addresses, which reach little or none of a program's memory; if a "
          "parameter sets that width, raise it with -G",
          bound.port.name.view(), bound.port.address_bits));
    }
  }

  std::vector<Pin> all_;
  std::vector<Pin> pins_;  // Those that have no role yet.
  const Choices& choices_;
  Binding binding_;
  Words ignored_ports_;
  std::vector<Pin> unserved_inputs_;
};

}  // namespace

Binding bind_ports(const std::string& top, std::vector<Pin> pins, const Choices& choices) {
  try {
    require_at_most(pins.size(), kMostPins, "pins", "choose an inner module with --top");
    return Binder(top, std::move(pins), choices).bind();
  } catch (const std::runtime_error& error) {
    refuse("module {}: {}", top, error.what());
  }
}

bool names_an_interface(const std::vector<std::string>& names) {
  return std::ranges::any_of(names, [](const std::string& name) {
    // A generated design may have a million names.
    const std::string lower = lower_case(name);
    if (lower.find("valid") == std::string::npos && lower.find("sel") == std::string::npos)
      return false;
    return std::ranges::any_of(readings_of(name), [](const Reading& reading) {
      return is_one_of(reading.signal->name, {"arvalid", "awvalid", "tvalid", "psel"});
    });
  });
}

}  // namespace caper::tool::build
