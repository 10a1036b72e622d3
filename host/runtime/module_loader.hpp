#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "psl_model/interface/module.hpp"

namespace caper::runtime {

/// Whether it begins as a program or a module does. False if it can't be read.
bool is_elf(const std::filesystem::path& file);

/// Loads an .afu file, for good. Throws an SystemError that says what is wrong with it.
const psl::Module& load_module(const std::filesystem::path& file);

/// The names of the AFUs in a directory of built-in ones, sorted.
std::vector<std::string> builtin_names(const std::filesystem::path& directory);

/// The file that `spec` means: a built-in AFU's if it has that name, or else the one at that path.
std::filesystem::path find_afu(const std::string& spec, const std::filesystem::path& builtins);

}  // namespace caper::runtime
