#include "build/initial_state.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "system/installation.hpp"

namespace caper::tool {

std::string with_named_draws(std::string_view generated) {
  constexpr std::string_view kMember = "vlSelf->";
  std::string text;
  while (!generated.empty()) {
    const std::string_view line = take_line(generated);
    // `vlSelf->name[i] = VL_RAND_RESET_I(8);` or `VL_RAND_RESET_W(512, vlSelf->name);`
    const std::string_view code = line.substr(std::min(line.find_first_not_of(' '), line.size()));
    const std::size_t member = code.find(kMember);
    if (code.ends_with(");") && member != std::string_view::npos &&
        (code.starts_with("VL_RAND_RESET_W(") ||
         (member == 0 && code.find(" = VL_RAND_RESET_") != std::string_view::npos))) {
      const std::string_view name = code.substr(member + kMember.size());
      text += fmt::format("caper::rtl::seed_variable(vlSelf->name(), \"{}\");",
                          name.substr(0, name.find_first_of(" [.)")));
    }
    text += line;
    text += '\n';
  }
  return text;
}

}  // namespace caper::tool
