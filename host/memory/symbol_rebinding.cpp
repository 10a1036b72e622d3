#include "host/memory/symbol_rebinding.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <link.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "host/base/unique_fd.hpp"

namespace caper::memory {
namespace {

struct Rebinding {
  std::string_view name;
  Elf64_Addr original;
  Elf64_Addr replacement;
};

/// The tables of a loaded ELF object.
class LoadedObject {
 public:
  LoadedObject(Elf64_Addr base, const Elf64_Dyn* dynamic) : base_(base), dynamic_(dynamic) {}

  [[nodiscard]] Elf64_Addr base() const { return base_; }
  [[nodiscard]] const Elf64_Sym& symbol(std::size_t index) const {
    return table<Elf64_Sym>(DT_SYMTAB)[index];
  }
  [[nodiscard]] std::string_view name_of(const Elf64_Sym& symbol) const {
    return table<char>(DT_STRTAB) + symbol.st_name;
  }
  [[nodiscard]] std::span<const Elf64_Rela> relocations(int tag, int size_tag) const {
    return {table<Elf64_Rela>(tag), value(size_tag) / sizeof(Elf64_Rela)};
  }

  /// Those that it defines. Only the end of the last hash chain tells how many there are.
  [[nodiscard]] std::span<const Elf64_Sym> defined_symbols() const {
    const auto* header = table<std::uint32_t>(DT_GNU_HASH);
    if (header == nullptr) return {};
    const std::uint32_t first = header[1];
    const std::span buckets(header + 4 + 2 * header[2], header[0]);
    const std::uint32_t* chains = buckets.data() + buckets.size();
    std::uint32_t last = std::ranges::max(buckets);
    while ((chains[last - first] & 1U) == 0) ++last;
    return {&symbol(first), last + 1 - first};
  }

 private:
  [[nodiscard]] Elf64_Xword value(int tag) const {
    for (const Elf64_Dyn* entry = dynamic_; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
    return 0;
  }
  /// The loader has added the base, unless the dynamic section is read-only.
  template <typename Entry>
  [[nodiscard]] const Entry* table(int tag) const {
    const Elf64_Addr address = value(tag);
    return reinterpret_cast<const Entry*>(address != 0 && address < base_ ? address + base_
                                                                          : address);
  }

  Elf64_Addr base_;
  const Elf64_Dyn* dynamic_;
};

class Rebinder {
 public:
  explicit Rebinder(std::vector<Rebinding> rebindings) : rebindings_(std::move(rebindings)) {}

  /// Symbols come first, so that an object which is loaded meanwhile needs no change.
  bool run(const LoadedObject& libc) {
    if (!rebind_symbols(libc)) return false;
    const auto visit = [](dl_phdr_info* info, std::size_t /*size*/, void* self) {
      for (const Elf64_Phdr& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
        if (segment.p_type != PT_DYNAMIC) continue;
        const LoadedObject object(
            info->dlpi_addr, reinterpret_cast<const Elf64_Dyn*>(info->dlpi_addr + segment.p_vaddr));
        if (!static_cast<Rebinder*>(self)->rebind_references(object)) return 1;
      }
      return 0;
    };
    return ::dl_iterate_phdr(visit, this) == 0;
  }

 private:
  [[nodiscard]] const Rebinding* find(std::string_view name) const {
    const auto found = std::ranges::find(rebindings_, name, &Rebinding::name);
    return found != rebindings_.end() ? &*found : nullptr;
  }

  /// The file ignores a page's protection, which so needn't be changed under other threads.
  [[nodiscard]] bool overwrite(const Elf64_Addr& word, Elf64_Addr value) const {
    return ::pwrite(memory_.get(), &value, sizeof value, reinterpret_cast<off_t>(&word)) ==
           sizeof value;
  }

  [[nodiscard]] bool rebind_symbols(const LoadedObject& libc) const {
    return std::ranges::all_of(libc.defined_symbols(), [&](const Elf64_Sym& symbol) {
      const Rebinding* rebinding = find(libc.name_of(symbol));
      return rebinding == nullptr || libc.base() + symbol.st_value != rebinding->original ||
             overwrite(symbol.st_value, rebinding->replacement - libc.base());
    });
  }

  /// A lazy reference that has not been used yet holds another address, and will be looked up.
  [[nodiscard]] bool rebind_references(const LoadedObject& object) const {
    const auto rebind = [&](const Elf64_Rela& relocation) {
      const std::size_t index = ELF64_R_SYM(relocation.r_info);
      const Rebinding* rebinding =
          index != STN_UNDEF ? find(object.name_of(object.symbol(index))) : nullptr;
      if (rebinding == nullptr) return true;
      const auto& slot = *reinterpret_cast<const Elf64_Addr*>(object.base() + relocation.r_offset);
      return slot != rebinding->original || overwrite(slot, rebinding->replacement);
    };
    return std::ranges::all_of(object.relocations(DT_JMPREL, DT_PLTRELSZ), rebind) &&
           std::ranges::all_of(object.relocations(DT_RELA, DT_RELASZ), rebind);
  }

  std::vector<Rebinding> rebindings_;
  UniqueFd memory_{::open("/proc/self/mem", O_WRONLY | O_CLOEXEC)};
};

using Library = std::unique_ptr<void, int (*)(void*)>;

Library loaded_library(const char* name) {
  return {::dlopen(name, RTLD_LAZY | RTLD_NOLOAD), ::dlclose};
}

}  // namespace

bool rebind_libc_functions(std::span<const char* const> names) {
  static const char kInThisLibrary = 0;
  Dl_info own_file{};
  if (::dladdr(&kInThisLibrary, &own_file) == 0) return false;
  const Library own = loaded_library(own_file.dli_fname);
  const Library libc = loaded_library(LIBC_SO);
  const Library program = loaded_library(nullptr);
  link_map* libc_map = nullptr;
  if (!own || !libc || ::dlinfo(libc.get(), RTLD_DI_LINKMAP, static_cast<void*>(&libc_map)) != 0) {
    return false;
  }
  std::vector<Rebinding> rebindings;
  for (const char* name : names) {
    const auto address_in = [name](const Library& library) {
      return reinterpret_cast<Elf64_Addr>(::dlsym(library.get(), name));
    };
    const Rebinding added{name, address_in(libc), address_in(own)};
    if (address_in(program) != added.original || added.replacement == added.original) return false;
    rebindings.push_back(added);
  }
  return Rebinder(std::move(rebindings)).run({libc_map->l_addr, libc_map->l_ld});
}

}  // namespace caper::memory
