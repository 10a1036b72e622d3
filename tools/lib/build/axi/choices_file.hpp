// Choices as TOML: the file that a user writes, and the form in which a BuildManifest keeps them.
#pragma once

#include "host/base/files.hpp"
#include "tools/lib/build/axi/choices.hpp"

namespace caper::tool::build {

struct ChoicesFile {
  std::string top{};
  std::vector<std::string> parameters{};  ///< NAME=VALUE.
  Choices choices{};
};

ChoicesFile read_choices_file(const fs::path& file);

/// Never empty.
std::string encode_choices(const Choices& choices);
Choices decode_choices(std::string_view text);

}  // namespace caper::tool::build
