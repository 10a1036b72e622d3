#pragma once

#include <verilated.h>

#include <atomic>
#include <string>

namespace caper::rtl {

/// Where Verilator's own programs write it: coverage.dat, unless a plusarg names another file.
std::string coverage_path(VerilatedContext& context);

/// The first write of a run replaces the file, and later ones add to its counts. Throws if it
/// fails.
void write_coverage(VerilatedContext& context, const std::string& path,
                    std::atomic<std::uint32_t>& writes);

}  // namespace caper::rtl
