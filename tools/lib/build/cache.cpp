#include "tools/lib/build/cache.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <map>

#include "host/base/error.hpp"
#include "host/base/refusal.hpp"
#include "host/base/unique_fd.hpp"

namespace caper::tool::build {
namespace {

bool usable(const fs::path& directory) {
  std::error_code ignored;
  fs::create_directories(directory.parent_path(), ignored);
  // Private, because it holds the user's RTL and code that will be loaded.
  ::mkdir(directory.c_str(), 0700);
  struct stat status{};
  return ::stat(directory.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == ::geteuid() && ::access(directory.c_str(), W_OK) == 0;
}

fs::path find_root() {
  for (const auto& [variable, below] :
       {std::pair("XDG_CACHE_HOME", "caper"), std::pair("HOME", ".cache/caper")}) {
    const char* base = std::getenv(variable);
    if (base != nullptr && *base == '/' && usable(fs::path(base) / below)) {
      return fs::path(base) / below;
    }
  }
  fs::path fallback = fs::temp_directory_path() / fmt::format("caper-cache-{}", ::geteuid());
  if (fs::is_symlink(fallback) || !usable(fallback)) {
    refuse("there is nowhere to build: set XDG_CACHE_HOME to a writable directory");
  }
  return fs::absolute(fallback);
}

void remove_older(const char* name, std::chrono::days age) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(cache_directory(name), ignored)) {
    std::error_code vanished;
    const auto used = entry.last_write_time(vanished);
    if (!vanished && used < fs::file_time_type::clock::now() - age) fs::remove_all(entry, ignored);
  }
}

/// Each takes about 100 MB, and an edit of a user's C++ header makes a new one.
void remove_spare_precompiled_headers() {
  constexpr std::size_t kKept = 8;
  std::error_code ignored;
  std::multimap<fs::file_time_type, fs::path> by_use;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(cache_directory("modules"), ignored)) {
    if (entry.path().extension() == ".gch") by_use.emplace(entry.last_write_time(ignored), entry);
  }
  while (by_use.size() > kKept) fs::remove(by_use.extract(by_use.begin()).mapped(), ignored);
}

void touch(const fs::path& entry) {
  std::error_code ignored;
  fs::last_write_time(entry, fs::file_time_type::clock::now(), ignored);
}

/// Nothing for an entry that is missing or unreadable.
std::optional<std::string> use_entry(const fs::path& entry) {
  try {
    touch(entry);
    return read_file(entry);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

/// Maps the file, since a precompiled header takes several times longer to copy than to hash.
bool is_whole(const fs::path& artifact) {
  touch(artifact);
  const UniqueFd file(::open(artifact.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return content_hash("") == artifact.stem();
  void* bytes = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file.get(), 0);
  if (bytes == MAP_FAILED) return false;
  const bool matches = content_hash({static_cast<const char*>(bytes), size}) == artifact.stem();
  ::munmap(bytes, size);
  return matches;
}

void store_entry(const fs::path& entry, std::string_view bytes) {
  if (use_entry(entry) == bytes) return;
  if (fs::exists(entry) && !fs::is_regular_file(entry)) fs::remove_all(entry);
  replace_file(entry, bytes);
}

}  // namespace

std::string content_hash(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

fs::path cache_directory(const char* name) {
  static const fs::path root = find_root();
  fs::create_directories(root / name);
  return root / name;
}

fs::path store_artifact(std::string_view bytes, std::string_view extension) {
  fs::path artifact = cache_directory("modules") / content_hash(bytes).append(extension);
  store_entry(artifact, bytes);
  return artifact;
}

void store_key(const std::string& key, const std::vector<fs::path>& artifacts) {
  std::string names;
  for (const fs::path& artifact : artifacts) names += artifact.filename().string() + '\n';
  store_entry(cache_directory("modules") / (key + ".key"),
              content_hash(key + names) + '\n' + names);
}

std::optional<std::vector<fs::path>> look_up_key(const std::string& key) {
  const fs::path folder = cache_directory("modules");
  const std::string entry = use_entry(folder / (key + ".key")).value_or("");
  std::string_view names = entry;
  const std::string_view check = take_line(names);
  if (check != content_hash(key + std::string(names))) return std::nullopt;
  std::vector<fs::path> artifacts;
  while (!names.empty()) {
    if (!is_whole(artifacts.emplace_back(folder / take_line(names)))) return std::nullopt;
  }
  return artifacts;
}

void prune_cache() {
  remove_older("scratch", std::chrono::days(1));
  remove_older("modules", std::chrono::days(14));
  remove_spare_precompiled_headers();
}

ScratchDirectory::ScratchDirectory() {
  std::string name = (cache_directory("scratch") / "XXXXXX").string();
  if (::mkdtemp(name.data()) == nullptr) {
    refuse("can't make {}: {}", name, errno_text(errno));
  }
  path_ = name;
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace caper::tool::build
