#include "tools/lib/build/verilog/tree_dump.hpp"

#include <algorithm>

#include "host/base/files.hpp"

namespace caper::tool::build {

std::vector<TreeLine> read_tree(std::string_view dump) {
  // The types come after the modules.
  if (dump.rfind(": TYPETABLE ") == dump.npos) return {};
  std::vector<TreeLine> lines;
  std::vector<std::size_t> open;
  while (!dump.empty()) {
    const std::string_view text = take_line(dump);
    const std::size_t kind = text.find_first_not_of(" :0123456789");
    const auto depth = static_cast<std::size_t>(std::ranges::count(text.substr(0, kind), ':'));
    if (depth == 0 || kind == text.npos || kind < 3) continue;
    open.resize(std::min(open.size(), depth - 1));
    open.push_back(lines.size());
    lines.push_back(
        {text.substr(kind, text.find(' ', kind) - kind), text.substr(kind), 0, text[kind - 3]});
    for (const std::size_t at : open) lines[at].end = lines.size();
  }
  return lines;
}

}  // namespace caper::tool::build
