// Shares Verilator's many small files out among a few runs of the compiler.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace caper::tool::build {

struct GeneratedFile {
  enum class Role : std::uint8_t {
    Scheduler,  ///< It is compiled with the adapter, so that a cycle can be inlined.
    Fast,
    Slow,  ///< It seldom runs, and is not optimised.
  };
  Role role;
  std::string code;
};

using FileGroup = std::vector<GeneratedFile>;

struct GroupingTerms {
  std::size_t header_bytes;  ///< Of the design's headers, which each group reads.
  bool is_axi;
  std::size_t cores;
};

/// Groups that take about equally long to compile. The first has the scheduler, and room for the
/// adapter.
std::vector<FileGroup> group_files(std::vector<GeneratedFile> files, const GroupingTerms& terms);

}  // namespace caper::tool::build
