#include "tools/lib/build/axi/glue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tools/lib/build/verilator/generated_code.hpp"

namespace caper::tool::build {
namespace {

class GlueWriter {
 public:
  explicit GlueWriter(const Binding& binding) : binding_(binding) {}

  std::string run() {
    text_ =
        "#include \"afu/rtl/axi/adapter.hpp\"\n"
        "namespace caper::rtl::axi {\n"
        "struct Glue {\n";
    add_layout();
    add_ports();
    add_inputs();
    add_interrupts();
    return text_ +
           "};\n"
           "}\n"
           "template <typename Pins>\n"
           "using CaperAdapter = caper::rtl::axi::Adapter<caper::rtl::axi::Glue, Pins>;\n";
  }

 private:
  template <typename... Values>
  void add(fmt::format_string<Values...> format, Values&&... values) {
    text_ += fmt::format(format, std::forward<Values>(values)...) + '\n';
  }

  /// The fields of a packed struct, and the parts of a vector, are not named as their member is.
  static std::string accessor(const Pin& pin) {
    const bool is_alone = pin.first_bit == 0 && pin.name == pin.member;
    return fmt::format("pin<{}, {}, {}>([](auto& of) -> auto& {{ return of.{}; }})", pin.first_bit,
                       pin.bits, is_alone, pin.member);
  }

  void add_layout() {
    add("static const psl::AxiLayout& layout() {{");
    add("static const psl::AxiLayout described = [] {{");
    add("psl::AxiLayout layout{{.top = {}, .has_reset = {}, .kernel = {}, "
        ".control = psl::AxiLayout::Control({})}};",
        as_literal(binding_.top), !binding_.resets.empty(), as_literal(binding_.kernel.name),
        static_cast<int>(binding_.kernel.control));
    for (const Pin& clock : binding_.clocks)
      add("layout.clocks.push_back({});", as_literal(clock.name));
    for (const BoundPort& bound : binding_.ports) {
      const psl::AxiPort& port = bound.port;
      add("layout.ports.push_back({{{}, psl::AxiPort::Kind({}), psl::AxiPort::Protocol({}), {}, "
          "{}, "
          "{}, {}, {}, {}, {}U}});",
          as_literal(port.name.view()), static_cast<int>(port.kind),
          static_cast<int>(port.protocol), port.clock, port.address_bits, port.data_bits,
          port.reads, port.writes, port.offset, port.first_address);
    }
    for (const BoundInterrupt& interrupt : binding_.interrupts)
      add("layout.interrupts.push_back({});", as_literal(interrupt.pin.name));
    for (const psl::KernelArgument& argument : binding_.kernel.arguments) {
      add("layout.arguments.push_back({{{}, psl::KernelArgument::Kind({}), {}, {}, {}}});",
          as_literal(argument.name.view()), static_cast<int>(argument.kind), argument.port,
          argument.offset, argument.bytes);
    }
    add("return layout; }}();\nreturn described; }}");
  }

  /// Stands for the TDATA of a stream that has separate fields.
  void add_fields(const BoundPort& bound) {
    std::string setting;
    std::string getting;
    for (const auto& [pin, offset] : bound.fields) {
      setting += fmt::format("{}.set_bytes(pins, bytes + {});\n", accessor(pin), offset);
      getting += fmt::format("{}.get_bytes(pins, into + {});\n", accessor(pin), offset);
    }
    add("struct Fields {{ static constexpr bool kExists = true;");
    add("static void set_bytes(auto& pins, const std::byte* bytes) {{\n{}}}", setting);
    add("static void get_bytes(const auto& pins, std::byte* into) {{");
    add("std::memset(into, 0, kBytes);\n{}}} }};\nstatic constexpr Fields tdata{{}};", getting);
  }

  void add_ports() {
    std::string names;
    std::string visits;
    for (std::size_t index = 0; index < binding_.ports.size(); ++index) {
      const BoundPort& bound = binding_.ports[index];
      add("struct Port{} : Signals {{", index);
      add("static constexpr unsigned kIndex = {}, kClock = {}, kBytes = {};", index,
          bound.port.clock, (bound.port.data_bits + 7) / 8);
      add("static constexpr auto kKind = psl::AxiPort::Kind({});",
          static_cast<int>(bound.port.kind));
      for (const auto& [signal, pin] : bound.signals) {
        add("static constexpr auto {} = {};", signal,
            pin.lowest_index == 0
                ? accessor(pin)
                : fmt::format("WordAddress{{{}, {}}}", accessor(pin), pin.lowest_index));
        names += fmt::format("{{{}, \"{}\", {}}},\n", index, signal, as_literal(pin.name));
      }
      if (!bound.fields.empty()) add_fields(bound);
      add("}};");
      visits += fmt::format(" visit(Port{}());", index);
    }
    add("static constexpr SignalName kNames[] = {{\n{}}};", names);
    add("[[gnu::always_inline]] static void for_each_port(auto visit) {{{} }}", visits);
  }

  void add_inputs() {
    add("static void set_idle(auto& pins) {{");
    for (std::size_t index = 0; index < binding_.ports.size(); ++index) {
      for (const auto& [signal, pin] : binding_.ports[index].signals) {
        if (pin.is_input) add("Port{}::{}.set_all(pins, 0);", index, signal);
      }
    }
    for (const TiedInput& tied : binding_.tied) {
      if (tied.value != 0) add("{}.set_all(pins, {}U);", accessor(tied.pin), tied.value);
    }
    add("set_acknowledges(pins, 0); }}");
    add("[[gnu::always_inline]] static void set_clocks(auto& pins, unsigned levels) {{");
    for (std::size_t index = 0; index < binding_.clocks.size(); ++index)
      add("{}.set(pins, levels >> {});", accessor(binding_.clocks[index]), index);
    add("}}\nstatic void set_resets(auto& pins, bool is_active) {{");
    for (const BoundReset& reset : binding_.resets)
      add("{}.set(pins, is_active != {});", accessor(reset.pin), reset.is_active_low);
    add("}}");
  }

  void add_interrupts() {
    std::string levels = "0";
    std::string acknowledges;
    for (std::size_t index = 0; index < binding_.interrupts.size(); ++index) {
      const BoundInterrupt& interrupt = binding_.interrupts[index];
      levels += fmt::format(" | ({}.get(pins) ^ {:d}) << {}", accessor(interrupt.pin),
                            interrupt.is_active_low, index);
      if (interrupt.acknowledge)
        acknowledges +=
            fmt::format("{}.set(pins, mask >> {});\n", accessor(*interrupt.acknowledge), index);
    }
    add("[[gnu::always_inline]] static std::uint64_t interrupts(const auto& pins) {{ return {}; }}",
        levels);
    add("static void set_acknowledges(auto& pins, std::uint64_t mask) {{\n{}}}", acknowledges);
    if (acknowledges.empty()) return;
    // That of the registers, which is where interrupts are usually handled.
    const auto registers = std::ranges::find_if(binding_.ports, [](const BoundPort& bound) {
      return bound.port.kind == psl::AxiPort::Kind::Registers;
    });
    add("static constexpr unsigned kAcknowledgeClock = {};",
        registers != binding_.ports.end() ? registers->port.clock : 0);
  }

  const Binding& binding_;
  std::string text_;
};

}  // namespace

std::string axi_adapter_code(const Binding& binding) { return GlueWriter(binding).run(); }

fs::path axi_library() { return kit_directory() / "libcaper_axi.a"; }

}  // namespace caper::tool::build
