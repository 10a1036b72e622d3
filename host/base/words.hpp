#pragma once

#include <iterator>
#include <sstream>
#include <string>
#include <vector>

namespace caper::inline base {

using Arguments = std::vector<std::string>;

inline Arguments split_at_spaces(const std::string& text) {
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

inline void append(Arguments& to, const Arguments& more) {
  to.insert(to.end(), more.begin(), more.end());
}

}  // namespace caper::inline base
