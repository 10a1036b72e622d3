#pragma once

#include <span>
#include <string_view>

#include "host/base/unique_fd.hpp"
#include "tools/lib/system/installation.hpp"

namespace caper::tool::recording {

/// A file that is written as a run goes. An older one of its name stays until the first write.
class IncrementalFile {
 public:
  enum class Readers : std::uint8_t { Usual, OwnerOnly };

  /// `preamble` comes before all else. A named pipe is opened now, which waits for its reader.
  IncrementalFile(fs::path path, Readers readers, std::string preamble);

  void write(std::string_view bytes);
  /// The same for a few parts in a row, which may be large.
  void write(std::span<const std::string_view> parts);
  /// After the last write.
  void finish() { flush_to_disk(file_.get(), path_); }

 private:
  fs::path path_;
  Readers readers_;
  std::string preamble_;  ///< Empty once it is written.
  UniqueFd file_;
};

}  // namespace caper::tool::recording
