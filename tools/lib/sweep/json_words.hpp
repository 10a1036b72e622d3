#pragma once

#include <nlohmann/json.hpp>

#include "tools/lib/sweep/shell_line.hpp"

namespace caper::tool::sweep {

using nlohmann::json;

/// A name or an argument need not be UTF-8, and must come back as it was.
inline json from_word(const std::string& word) {
  return is_utf8(word) ? json(word) : json(std::vector<unsigned char>(word.begin(), word.end()));
}

inline std::string to_word(const json& value) {
  if (value.is_string()) return value;
  const auto bytes = value.get<std::vector<unsigned char>>();
  return {bytes.begin(), bytes.end()};
}

inline json from_words(const Arguments& words) {
  json list = json::array();
  for (const std::string& word : words) list.push_back(from_word(word));
  return list;
}

inline Arguments to_words(const json& list) {
  Arguments words;
  for (const json& value : list) words.push_back(to_word(value));
  return words;
}

}  // namespace caper::tool::sweep
