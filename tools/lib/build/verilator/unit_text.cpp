#include "tools/lib/build/verilator/unit_text.hpp"

#include "tools/lib/system/installation.hpp"

namespace caper::tool::build {
namespace {

// A header that is precompiled for optimised code can't be used with -O0.
constexpr const char* kStopOptimising = R"(#ifdef __clang__
#pragma clang optimize off
#else
#pragma GCC optimize("O0")
#endif
)";

/// The name in a line like `void name(Vafu___024root* vlSelf) {`, if it has that end.
std::string_view function_in(std::string_view line, std::string_view end) {
  if (line.starts_with(' ') || !line.ends_with(end)) return {};
  line = line.substr(0, line.find('('));
  const std::size_t space = line.rfind(' ');
  return space == std::string_view::npos ? std::string_view() : line.substr(space + 1);
}

}  // namespace

FunctionNames defined_functions(std::string_view code) {
  FunctionNames names;
  while (!code.empty()) {
    const std::string_view name = function_in(take_line(code), ") {");
    if (name.starts_with("Vafu")) names.emplace(name);
  }
  return names;
}

std::string as_unoptimised(std::string_view code, const FunctionNames& optimised) {
  std::string text = kStopOptimising;
  while (!code.empty()) {
    const std::string_view line = take_line(code);
    // GCC would apply the pragma to a function that is only declared again.
    if (!optimised.contains(function_in(line, ");"))) text += line;
    text += '\n';
  }
  return text;
}

}  // namespace caper::tool::build
