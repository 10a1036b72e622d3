#include "host/runtime/module_loader.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <link.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>
#include <mutex>

#include "host/base/error.hpp"
#include "host/base/unique_fd.hpp"

namespace caper::runtime {
namespace {

namespace fs = std::filesystem;

template <typename Header>
bool read_at(const UniqueFd& file, std::uint64_t offset, Header& header) {
  return ::pread(file.get(), &header, sizeof header, static_cast<off_t>(offset)) == sizeof header;
}

/// A pipe must not keep it waiting.
UniqueFd open_to_read(const fs::path& path) {
  return UniqueFd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

bool has_elf_magic(const UniqueFd& file) {
  std::array<char, SELFMAG> magic{};
  return read_at(file, 0, magic) && std::memcmp(magic.data(), ELFMAG, SELFMAG) == 0;
}

[[noreturn]] void refuse(const fs::path& path, std::string_view why) {
  throw SystemError(ENODEV, fmt::format("{} {}", path.string(), why));
}

// dlopen crashes on a truncated file.
struct stat check_file(const fs::path& path) {
  const UniqueFd file = open_to_read(path);
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) {
    throw SystemError(ENODEV, fmt::format("can't read {}: {}", path.string(), errno_text(errno)));
  }
  if (!has_elf_magic(file)) refuse(path, "is not an AFU module; make one with `caper build`");
  const auto size = static_cast<std::uint64_t>(status.st_size);
  ElfW(Ehdr) header{};
  bool whole = read_at(file, 0, header) && header.e_shoff <= size &&
               std::uint64_t{header.e_shnum} * header.e_shentsize <= size - header.e_shoff;
  for (unsigned i = 0; whole && i < header.e_phnum; ++i) {
    ElfW(Phdr) segment{};
    whole = read_at(file, header.e_phoff + i * sizeof segment, segment) &&
            segment.p_offset <= size && segment.p_filesz <= size - segment.p_offset;
  }
  if (!whole) refuse(path, "is truncated or damaged; rebuild it");
  return status;
}

/// dlopen would answer a name that it knows with the code that the file had before it was rebuilt.
std::string name_for_dlopen(const fs::path& file, const struct stat& status) {
  static auto& versions = *new std::map<std::string, std::vector<std::pair<dev_t, ino_t>>>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const std::pair version(status.st_dev, status.st_ino);
  auto& known = versions[file];
  if (std::ranges::find(known, version) == known.end()) known.push_back(version);
  const auto earlier = static_cast<std::size_t>(std::ranges::find(known, version) - known.begin());
  return std::string(earlier, '/') + file.string();
}

}  // namespace

bool is_elf(const fs::path& file) { return has_elf_magic(open_to_read(file)); }

const psl::Module& load_module(const fs::path& file) {
  const std::string name = name_for_dlopen(fs::absolute(file), check_file(file));
  void* library = ::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (library == nullptr) {
    refuse(file, fmt::format("can't be loaded as an AFU module ({})", ::dlerror()));
  }
  const auto entry = reinterpret_cast<psl::ModuleEntry>(::dlsym(library, psl::kModuleEntry));
  if (entry == nullptr) refuse(file, "is a shared library, but not an AFU module");
  const psl::Module& module = *entry();
  if (std::strcmp(module.abi, CAPER_MODULE_ABI) != 0) {
    refuse(file, "was built by another version of Caper; rebuild it");
  }
  return module;
}

std::vector<std::string> builtin_names(const fs::path& directory) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, ignored)) {
    if (entry.path().extension() == ".afu") names.push_back(entry.path().stem().string());
  }
  std::ranges::sort(names);
  return names;
}

fs::path find_afu(const std::string& spec, const fs::path& builtins) {
  const std::vector<std::string> names = builtin_names(builtins);
  if (std::ranges::find(names, spec) != names.end()) return builtins / (spec + ".afu");
  std::error_code ignored;
  if (fs::exists(spec, ignored)) return spec;
  throw SystemError(ENODEV, fmt::format("no AFU '{}': it is neither a file nor built in ({})", spec,
                                        fmt::join(names, ", ")));
}

}  // namespace caper::runtime
