// Shares Verilator's many small files out among a few runs of the compiler.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace caper::tool::build {

struct GeneratedFile {
  enum class Role {
    Scheduler,  ///< It is compiled with the adapter, so that a cycle can be inlined.
    Slow,       ///< It runs once, and is not optimised.
    Fast,
  };
  std::string name;
  Role role;
  std::size_t bytes;
};

using FileGroup = std::vector<GeneratedFile>;

/// Groups that take about equally long to compile. The first has the scheduler, and room for the
/// adapter. They don't depend on the number of cores, so that a design always gives the same bytes.
std::vector<FileGroup> group_files(std::vector<GeneratedFile> files, std::size_t header_bytes);

}  // namespace caper::tool::build
