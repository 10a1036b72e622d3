#include "tools/lib/build/verilog/type_parameters.hpp"

#include "host/base/refusal.hpp"
#include "tools/lib/build/verilog/module_text.hpp"

namespace caper::tool::build {

void set_type_parameters(std::string& source, const std::string& top, Arguments& parameters) {
  if (parameters.empty()) return;
  VerilogText text(source);
  for (const HeaderParameter& declared : header_parameters(text, top)) {
    const std::string name(text[declared.name]);
    const auto given = std::ranges::find_if(parameters, [&](const std::string& parameter) {
      return parameter.starts_with(name + "=");
    });
    if (!declared.is_type || given == parameters.end()) continue;
    const std::string type = given->substr(name.size() + 1);
    if (type.find_first_of(";,()/`\"\n") != std::string::npos)
      refuse("-G {}: write a type's name, such as my_pkg::request_t", *given);
    text.insert_after(declared.name, " = " + type);
    for (std::size_t at = declared.name + 1; at < declared.end; ++at) text.replace(at, "");
    parameters.erase(given);
  }
  source = text.edited();
}

}  // namespace caper::tool::build
