#include "afu/rtl/verilator/input_files.hpp"

#include <sys/stat.h>

#include <cstring>
#include <stdexcept>
#include <vector>

#include "afu/rtl/verilator/context.hpp"
#include "afu/rtl/verilator/hooks.hpp"
#include "afu/rtl/verilator/memory_file.hpp"
#include "afu/rtl/verilator/streams.hpp"

namespace caper::rtl {
namespace {

// A replay reads no larger one.
constexpr off_t kMostRecordedBytes = off_t{256} << 20;

class InputFile {
 public:
  explicit InputFile(const std::string& marked) : name_(marked.substr(0, marked.rfind('\n'))) {
    std::vector<std::string> folders;
    for (const char* const* folder = kSourceFolders; *folder != nullptr; ++folder)
      folders.emplace_back(*folder);
    if (name_ != marked)
      folders.insert(folders.begin(), folders.at(std::stoul(marked.substr(name_.size() + 1))));
    if (!folders.empty()) beside_ = folders[0];
    if (is_at(name_) || name_.empty() || name_.starts_with('/')) return;
    for (const std::string& folder : folders) {
      if (is_at(folder + "/" + name_)) return;
    }
  }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& path() const { return path_.empty() ? name_ : path_; }
  /// Reading a pipe or a device for the recording would use it up.
  [[nodiscard]] bool fits_recording() const {
    return path_.empty() || (S_ISREG(status_.st_mode) && status_.st_size <= kMostRecordedBytes);
  }

  /// Nothing if it can't be read.
  [[nodiscard]] std::optional<std::string> contents() const {
    psl::InputFiles* files = DesignContext::of(Verilated::threadContextp()).files;
    if (const auto kept =
            files != nullptr ? files->stand_in(name_, !path_.empty()) : std::nullopt) {
      return std::string(*kept);
    }
    std::optional<std::string> bytes = read_whole(path());
    if (bytes && files != nullptr && bytes->size() <= kMostRecordedBytes)
      files->note(name_, *bytes);
    return bytes;
  }

  [[nodiscard]] std::string why_unread() const {
    if (!path_.empty() || name_.starts_with('/')) return path() + ": " + std::strerror(errno);
    return "'" + name_ + "': it is neither in the current directory nor beside the source, in " +
           beside_;
  }

 private:
  bool is_at(const std::string& path) {
    if (::stat(path.c_str(), &status_) == 0) path_ = path;
    return !path_.empty();
  }

  std::string name_;
  std::string beside_;
  std::string path_;  ///< Empty if it was not found.
  struct stat status_{};
};

/// Of Verilator's types for a word.
std::size_t bytes_of(int bits) {
  return bits <= 8    ? 1
         : bits <= 16 ? 2
                      : sizeof(EData) * static_cast<std::size_t>(VL_WORDS_I(bits));
}

}  // namespace

IData open_file(const std::string& name, const std::string& mode) {
  const InputFile file(name);
  if (mode != "r" && mode != "rb") return VL_FOPEN_NN(file.name(), mode);
  if (DesignContext::of(Verilated::threadContextp()).files != nullptr && file.fits_recording()) {
    if (const std::optional<std::string> contents = file.contents()) open_next_from(*contents);
  }
  return VL_FOPEN_NN(file.path(), mode);
}

void read_words(bool hex, int bits, const std::string& name, QData start, QData end,
                const std::function<void*(QData)>& word_at) try {
  const std::string task = hex ? "$readmemh" : "$readmemb";
  const InputFile input(name);
  const std::optional<std::string> contents = input.contents();
  if (!contents) throw std::runtime_error(task + " can't read " + input.why_unread());
  MemoryFile file(task + ": " + input.path(), *contents, hex, static_cast<std::size_t>(bits));

  const bool has_end = end != ~QData{0};
  const QData step = has_end && start > end ? ~QData{0} : 1;
  const auto is_in_range = [&](QData at) {
    return !has_end || (at >= std::min(start, end) && at <= std::max(start, end));
  };
  bool has_addresses = false;
  QData address = start;
  for (; file.next(); address += step) {
    has_addresses |= file.address().has_value();
    address = file.address().value_or(address);
    // As the standard says, words beyond the last address are left out with a warning.
    if (!is_in_range(address) && !file.address()) break;
    void* word = is_in_range(address) ? word_at(address) : nullptr;
    if (word == nullptr)
      file.fail("address " + std::to_string(address) + " is outside the memory, or its range");
    file.store({static_cast<std::uint8_t*>(word), bytes_of(bits)},
               [] { return VL_RAND_RESET_I(4); });
  }
  if (has_end && (file.has_word() || (!has_addresses && address != end + step))) {
    print("%%Warning: %s: %s has %s words than the range\n", task.c_str(), input.path().c_str(),
          file.has_word() ? "more" : "fewer");
  }
} catch (const std::runtime_error& error) {
  fail(error.what());
}

void read_memory(bool hex, int bits, QData depth, int lowest, const std::string& name, void* memory,
                 QData start, QData end) {
  read_words(hex, bits, name, start, end, [&](QData address) -> void* {
    const QData index = address - static_cast<QData>(lowest);
    return index < depth ? static_cast<std::uint8_t*>(memory) + index * bytes_of(bits) : nullptr;
  });
}

}  // namespace caper::rtl
