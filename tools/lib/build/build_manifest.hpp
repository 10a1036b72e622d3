#pragma once

#include <string>
#include <string_view>

#include "tools/lib/system/subprocess.hpp"

namespace caper::tool::build {

/// All that a module is built from. Each module holds its own, so that `caper run --wave` can
/// build the same design with tracing wherever the sources have gone. Recordings hold it too, so
/// its encoding is a stored format.
struct BuildManifest {
  std::string verilator;  ///< The program.
  std::string toolchain;  ///< The versions of Verilator, the compiler and Caper's kit.
  std::string top;
  Arguments flags;
  std::string source;  ///< Preprocessed.
  /// Where the files that it reads may be, if it reads any. Its paths count from the first.
  Arguments folders{};
  /// From encode_choices(), for a design with AXI ports. Empty for one with the PSL's.
  std::string choices{};

  /// The words that the user gave Verilator's -CFLAGS or -LDFLAGS.
  [[nodiscard]] Arguments values_of(std::string_view name) const {
    Arguments values;
    for (std::size_t i = 0; i + 1 < flags.size(); ++i) {
      if (flags[i].starts_with('-') && flags[i].ends_with(name)) values.push_back(flags[++i]);
    }
    return values;
  }

  [[nodiscard]] std::string encode() const {
    std::string bytes;
    for (const std::string* field : {&verilator, &toolchain, &top, &source}) bytes += *field + '\0';
    for (const std::string& flag : flags) bytes += flag + '\0';
    for (const std::string& folder : folders) bytes += '\n' + folder + '\0';
    if (!choices.empty()) bytes += '\f' + choices + '\0';
    return bytes;
  }

  static BuildManifest decode(std::string_view bytes) {
    const auto take = [&bytes] {
      std::string field(bytes.substr(0, bytes.find('\0')));
      bytes.remove_prefix(std::min(bytes.size(), field.size() + 1));
      return field;
    };
    BuildManifest manifest;
    for (std::string* field :
         {&manifest.verilator, &manifest.toolchain, &manifest.top, &manifest.source}) {
      *field = take();
    }
    while (!bytes.empty() && bytes[0] != '\n' && bytes[0] != '\f') manifest.flags.push_back(take());
    while (bytes.starts_with('\n')) manifest.folders.push_back(take().substr(1));
    if (bytes.starts_with('\f')) manifest.choices = take().substr(1);
    return manifest;
  }
};

}  // namespace caper::tool::build
