#include "tools/lib/launch/attach/address.hpp"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>
#include <map>
#include <memory>
#include <set>

#include "host/base/refusal.hpp"
#include "tools/lib/system/symbol_names.hpp"

namespace caper::tool::launch {
namespace {

struct SymbolSearch {
  std::string folder;   ///< The target's, in /proc.
  std::string program;  ///< As its maps name it.
  std::string name;
  /// By rank, the best first.
  std::map<int, std::set<psl::Address>> found{};
  bool is_thread_local = false;
  bool program_is_stripped = true;
};

/// The target's own file: it may be in a container, or have been replaced since it started.
int open_targets_elf(Dwfl_Module* module, void** search_slot, const char* name, Dwarf_Addr base,
                     char** file_name, Elf** elf) {
  const auto& search = *static_cast<const SymbolSearch*>(*search_slot);
  const std::string path =
      name == search.program ? search.folder + "/exe" : search.folder + "/root" + name;
  struct stat status{};
  // A mapped device could block.
  if (*name != '/' || ::stat(path.c_str(), &status) != 0) {
    return dwfl_linux_proc_find_elf(module, search_slot, name, base, file_name, elf);
  }
  if (!S_ISREG(status.st_mode)) return -1;
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file >= 0) *file_name = ::strdup(name);
  return file;
}

bool is_called(std::string_view symbol, const std::string& name) {
  symbol = symbol.substr(0, symbol.find('@'));
  if (symbol == name) return true;
  // Most names can be told from the wanted one without being demangled.
  const std::string last_part = name.substr(name.rfind(':') + 1);
  if (!symbol.starts_with("_Z") || symbol.find(last_part) == std::string_view::npos) return false;
  return demangled_name(symbol) == name;
}

int search_module(Dwfl_Module* module, void** search_slot, const char* file, Dwarf_Addr /*base*/,
                  void* context) {
  auto& search = *static_cast<SymbolSearch*>(*search_slot = context);
  const bool is_program = file == search.program;
  for (int i = 1, count = dwfl_module_getsymtab(module); i < count; ++i) {
    GElf_Sym symbol{};
    GElf_Addr address = 0;
    const char* name =
        dwfl_module_getsym_info(module, i, &symbol, &address, nullptr, nullptr, nullptr);
    const unsigned type = GELF_ST_TYPE(symbol.st_info);
    if (is_program && type == STT_FILE) search.program_is_stripped = false;
    if (name == nullptr || symbol.st_shndx == SHN_UNDEF || type == STT_FILE ||
        !is_called(name, search.name)) {
      continue;
    }
    if (type == STT_TLS) {
      search.is_thread_local = true;
    } else {
      search.found[(is_program ? 0 : 2) + (GELF_ST_BIND(symbol.st_info) == STB_LOCAL)].insert(
          address);
    }
  }
  return DWARF_CB_OK;
}

}  // namespace

psl::Address find_symbol(const memory::TargetProcess& process, const std::string& name) {
  disable_debuginfod();
  static constexpr Dwfl_Callbacks kCallbacks{.find_elf = open_targets_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = nullptr,
                                             .debuginfo_path = nullptr};
  const std::string folder = fmt::format("/proc/{}", process.pid());
  std::error_code gone;
  SymbolSearch search{folder, std::filesystem::read_symlink(folder + "/exe", gone), name};
  const std::unique_ptr<Dwfl, void (*)(Dwfl*)> files(dwfl_begin(&kCallbacks), dwfl_end);
  const bool listed = files && dwfl_linux_proc_report(files.get(), process.pid()) == 0 &&
                      dwfl_report_end(files.get(), nullptr, nullptr) == 0;
  if (listed) dwfl_getmodules(files.get(), search_module, &search, 0);
  if (!process.is_there()) refuse("{}", process.why_gone());
  if (!listed) refuse("can't list the files of process {}: {}", process.pid(), dwfl_errmsg(-1));

  if (search.found.empty() && search.is_thread_local) {
    refuse("the symbol '{}' is thread-local, so each thread has its own; give an address", name);
  }
  if (search.found.empty()) {
    refuse(
        "no symbol '{}' in process {}{}", name, process.pid(),
        search.program_is_stripped
            ? fmt::format(": {} is stripped, so only what it exports has a name; give an address",
                          search.program)
            : ", neither in its program nor in its libraries");
  }
  const std::set<psl::Address>& best = search.found.begin()->second;
  if (best.size() > 1) {
    refuse("the symbol '{}' is ambiguous; give one of {:#x}", name, fmt::join(best, ", "));
  }
  return *best.begin();
}

}  // namespace caper::tool::launch
