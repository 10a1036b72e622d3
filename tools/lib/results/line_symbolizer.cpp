#include "tools/lib/results/line_symbolizer.hpp"

#include <elfutils/libdwfl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "tools/lib/system/installation.hpp"
#include "tools/lib/system/symbol_names.hpp"

namespace caper::tool::results {

const LineSymbolizer::Image& LineSymbolizer::image_of(const instrument::Mapping& mapping) {
  const std::string path = mapping.image.str();
  const auto [place, is_new] = images_.try_emplace({path, mapping.image_start});
  Image& image = place->second;
  std::error_code ignored;
  // A mapped device could block.
  if (!is_new || !fs::is_regular_file(path, ignored)) return image;
  disable_debuginfod();
  static constexpr Dwfl_Callbacks kCallbacks{.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = nullptr,
                                             .debuginfo_path = nullptr};
  image.session = {dwfl_begin(&kCallbacks), dwfl_end};
  if (!image.session) return image;
  image.module = dwfl_report_elf(image.session.get(), path.c_str(), path.c_str(), -1,
                                 mapping.image_start, false);
  dwfl_report_end(image.session.get(), nullptr, nullptr);
  if (image.module == nullptr) return image;
  Dwarf_Addr end = 0;
  dwfl_module_info(image.module, nullptr, nullptr, &end, nullptr, nullptr, nullptr, nullptr);
  const auto page = static_cast<psl::Address>(::getpagesize());
  image.end = (end + page - 1) / page * page;
  return image;
}

std::string LineSymbolizer::mapping_name(const instrument::Mapping& mapping, psl::Address up_to) {
  if (mapping.end == 0) return "[other]";
  std::string name = mapping.name.str();
  if (!name.empty()) return name;
  return up_to <= image_of(mapping).end ? mapping.image.str() : "[anonymous]";
}

std::string LineSymbolizer::symbols(const instrument::Mapping& mapping, psl::Address line) {
  constexpr std::size_t kMostNames = 4;
  const Image& image = image_of(mapping);
  if (line >= image.end) return {};
  std::map<psl::Address, const char*> found;
  for (int i = 1, count = dwfl_module_getsymtab(image.module); i < count; ++i) {
    GElf_Sym symbol{};
    GElf_Addr address = 0;
    const char* name =
        dwfl_module_getsym_info(image.module, i, &symbol, &address, nullptr, nullptr, nullptr);
    if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT &&
        address < line + psl::kLineBytes && address + symbol.st_size > line) {
      found.emplace(address, name);
    }
  }
  std::vector<std::string> names;
  for (const auto& [address, name] : found) {
    if (names.size() == kMostNames) {
      names.push_back(fmt::format("and {} more", found.size() - kMostNames));
      break;
    }
    names.push_back(demangled_name(name) +
                    (address < line ? fmt::format("+{:#x}", line - address) : ""));
  }
  return fmt::to_string(fmt::join(names, ", "));
}

}  // namespace caper::tool::results
