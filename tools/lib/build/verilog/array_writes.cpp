#include "tools/lib/build/verilog/array_writes.hpp"

#include "tools/lib/build/verilog/outline.hpp"

namespace caper::tool::build {

void separate_array_writes(VerilogText& text) {
  Names indexed;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at + 1] == "[") indexed.emplace(text[at]);
  }
  // In brackets, in a property, in a case's label and in a value, <= is a comparison.
  for (std::size_t at = 0; at < text.size(); at = text.after(at)) {
    if (is_one_of(text[at], {"property", "sequence"}) && is_identifier(text[at + 1]))
      at = text.find(at, {"endproperty", "endsequence"});
    const bool is_write = text[at] == "<=" && text[text.find(at, {";", ":", "?"})] != ":";
    const bool is_blocking =
        text[at] == "=" && text[at + 1] != "=" && !is_one_of(text[at - 1], {"=", "!", ">"});
    if (!is_write && !is_blocking && text[at] != "return") continue;
    for (std::size_t part = is_write ? text.start_of_target(at) : at; part < at; ++part) {
      if (!indexed.contains(text[part])) continue;
      text.wrap_assignment(at, "", R"( $c("");)");
      break;
    }
    at = text.find(at, {";"});
  }
}

}  // namespace caper::tool::build
