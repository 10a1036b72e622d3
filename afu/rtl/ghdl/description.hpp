// What `caper build` tells a module of its VHDL design.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "afu/rtl/ghdl/channel.hpp"

namespace caper::rtl::ghdl {

struct Source {
  std::string_view library;
  std::string_view name;  ///< As its owner gave it.
  std::string_view text;
};

/// An output that must be 0 or 1 after the first reset. Offsets count from the first output.
struct KnownOutput {
  static constexpr std::uint32_t kNone = ~0U;

  const char* name;
  std::uint32_t offset;
  std::uint32_t bytes;
  std::uint32_t valid = kNone;    ///< It matters only while this is high.
  std::uint32_t strobes = kNone;  ///< And only in the bytes that these select.
};

struct Description {
  Shape shape;
  std::span<const Source> sources;  ///< The last is the bench.
  std::span<const char* const> analysis_flags;
  std::span<const char* const> run_flags;
  std::span<const KnownOutput> known_outputs;
  std::string_view plugin;        ///< A shared library.
  std::string_view wave_signals;  ///< A wave option file, or empty for all signals.
};

inline constexpr const char* kBench = "caper_bench";

/// GHDL reads copies of the sources, under these names.
inline std::string copy_name(const std::string& directory, std::size_t index) {
  return directory + "/" + std::to_string(index) + ".vhd";
}

/// A message of GHDL's, with the sources' own names for those of the copies.
inline std::string with_source_names(std::string text, const std::string& directory,
                                     std::span<const Source> sources) {
  if (text.find(directory) == std::string::npos) return text;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const std::string copy = copy_name(directory, i);
    for (std::size_t at = 0; (at = text.find(copy, at)) != std::string::npos;
         at += sources[i].name.size()) {
      text.replace(at, copy.size(), sources[i].name);
    }
  }
  return text;
}

}  // namespace caper::rtl::ghdl
