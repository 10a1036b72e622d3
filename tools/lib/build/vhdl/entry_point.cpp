#include "tools/lib/build/vhdl/entry_point.hpp"

#include <fmt/format.h>

#include "tools/lib/build/axi/glue.hpp"
#include "tools/lib/build/verilator/generated_code.hpp"
#include "tools/lib/build/verilog/verilog_text.hpp"

namespace caper::tool::build::vhdl {
namespace {

constexpr const char* kModuleCode = R"(
#include <array>
#include "afu/rtl/ghdl/ghdl_design.hpp"
#include "afu/rtl/rtl_afu.hpp"
{adapter}
#define CAPER_FILE(name) \
  asm(".pushsection .rodata\n" #name ":\n.incbin \"" #name "\"\n" #name "_end:\n.popsection"); \
  extern "C" __attribute__((visibility("hidden"))) const char name[], name##_end[];
CAPER_FILE(caper_manifest) CAPER_FILE(caper_plugin) CAPER_FILE(caper_sources)
namespace {{
using namespace caper::rtl::ghdl;
struct GeneratedPins {{
{members}}};
const Source kSources[] = {{
{sources}}};
const char* const kAnalysisFlags[] = {{{analysis}}};
const char* const kRunFlags[] = {{{run}}};
const KnownOutput kKnownOutputs[] = {{
{known}}};
const Description kDescription{{{{{shape}}}, kSources, kAnalysisFlags, kRunFlags, kKnownOutputs,
                               {{caper_plugin, caper_plugin_end}}, {wave}}};
}}
extern "C" __attribute__((visibility("default"))) const caper::psl::Module* caper_afu_module() {{
  using Design = caper::rtl::GhdlDesign<GeneratedPins, kDescription>;
  static const caper::psl::Module module =
      caper::rtl::describe_module<Design, CaperAdapter<GeneratedPins>>("{abi}", caper_manifest, caper_manifest_end);
  return &module;
}}
)";

std::string members_of(const ModuleParts& parts) {
  std::string text;
  std::uint32_t end = 0;
  const auto pad_to = [&](std::uint32_t offset) {
    if (offset != end) text += fmt::format("  char gap{}[{}];\n", end, offset - end);
  };
  for (const Signal& signal : parts.signals) {
    pad_to(signal.offset);
    text += signal.bytes() <= 8
                ? fmt::format("  std::uint{}_t", 8 * signal.bytes())
                : fmt::format("  std::array<std::uint32_t, {}>", signal.bytes() / 4);
    text += " " + signal.pin.member + ";\n";
    end = signal.offset + signal.bytes();
  }
  pad_to(parts.shape.input_bytes + parts.shape.output_bytes);
  return text;
}

/// The outputs that the card acts on, each with the VALID under which it does.
class KnownOutputs {
 public:
  explicit KnownOutputs(const ModuleParts& parts) : first_(parts.shape.input_bytes) {
    for (const Signal& signal : parts.signals) {
      if (!signal.pin.is_input) outputs_[signal.pin.member] = &signal;
    }
    if (!parts.binding) {
      add_psl_pins();
      return;
    }
    for (const BoundPort& port : parts.binding->ports) add_port(port);
    for (const BoundInterrupt& interrupt : parts.binding->interrupts) add(interrupt.pin.member);
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  [[nodiscard]] std::string offset_of(const std::string& member) const {
    const auto found = outputs_.find(member);
    return found == outputs_.end() ? "KnownOutput::kNone"
                                   : std::to_string(found->second->offset - first_);
  }

  void add(const std::string& member, const std::string& valid = "",
           const std::string& strobes = "") {
    const auto found = outputs_.find(member);
    if (found == outputs_.end() || !added_.insert(member).second) return;
    const Pin& pin = found->second->pin;
    text_ += fmt::format("{{{}, {}, {}, {}, {}}},\n", as_literal(pin.name), offset_of(member),
                         (pin.bits + 7) / 8, offset_of(valid), offset_of(strobes));
  }

  void add_psl_pins() {
    for (const char* name :
         {"ah_cvalid", "ah_mmack", "ah_jrunning", "ah_jdone", "ah_jcack", "ah_tbreq", "ah_paren"}) {
      add(name);
    }
    for (const char* name : {"ah_ctag", "ah_com", "ah_cabt", "ah_cea", "ah_cch", "ah_csize"})
      add(name, "ah_cvalid");
    add("ah_mmdata", "ah_mmack");
    add("ah_jerror", "ah_jdone");
    for (const std::string port : {"d0h_", "d1h_"}) {
      add(port + "dvalid");
      for (const char* name : {"req_utag", "req_itag", "dtype"}) add(port + name, port + "dvalid");
    }
  }

  void add_port(const BoundPort& port) {
    // The whole of a member, as a vector may hold the signals of several ports.
    const auto whole = [&](const std::string& name) {
      const auto found = port.signals.find(name);
      const auto output = outputs_.find(found == port.signals.end() ? "" : found->second.member);
      return output != outputs_.end() && output->second->pin.bits == found->second.bits
                 ? output->first
                 : "";
    };
    for (const auto& [name, pin] : port.signals) {
      const std::string channel = name.substr(0, name.starts_with('a') ? 2 : 1);
      const std::string valid = whole(channel + "valid");
      if (name.ends_with("valid") || name.ends_with("ready")) {
        add(pin.member);
      } else if (!valid.empty() &&
                 is_one_of(name.substr(channel.size()), {"addr", "id", "len", "size", "burst",
                                                         "data", "strb", "keep", "last", "resp"})) {
        add(pin.member, valid,
            name.ends_with("data") ? whole(channel == "t" ? "tkeep" : channel + "strb") : "");
      }
    }
  }

  std::uint32_t first_;
  std::map<std::string, const Signal*> outputs_;
  std::set<std::string> added_;
  std::string text_;
};

std::string literals(const Arguments& words) {
  std::string text;
  for (const std::string& word : words) text += as_literal(word) + ", ";
  return text;
}

}  // namespace

std::string entry_point(const ModuleParts& parts) {
  std::string sources;
  std::size_t offset = 0;
  for (const SourceFile& file : parts.sources) {
    sources += fmt::format("{{{}, {}, {{caper_sources + {}, {}}}}},\n", as_literal(file.library),
                           as_literal(file.name), offset, file.text.size());
    offset += file.text.size();
  }
  const rtl::ghdl::Shape& shape = parts.shape;
  return fmt::format(
      kModuleCode,
      fmt::arg("adapter", parts.binding ? axi_adapter_code(*parts.binding) : parts.psl_adapter),
      fmt::arg("members", members_of(parts)), fmt::arg("sources", sources),
      fmt::arg("analysis", literals(parts.analysis_flags)),
      fmt::arg("run", literals(parts.run_flags)), fmt::arg("known", KnownOutputs(parts).text()),
      fmt::arg("shape",
               fmt::format("{}, {}, {}", shape.data_bytes, shape.input_bytes, shape.output_bytes)),
      fmt::arg("wave", as_literal(parts.wave_signals)), fmt::arg("abi", CAPER_MODULE_ABI));
}

}  // namespace caper::tool::build::vhdl
