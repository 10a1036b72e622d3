#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace caper::tool::build {

struct ListWord {
  std::string text;
  unsigned line = 0;
};

/// The words of a simulator's file list, with comments (//, #, /* */) and quotes removed, and
/// $NAME, ${NAME} and $(NAME) replaced from the environment. `name` is for messages.
std::vector<ListWord> split_list(std::string_view text, const std::string& name);

}  // namespace caper::tool::build
