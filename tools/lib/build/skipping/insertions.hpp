#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace caper::tool::build::skipping {

/// Text to put into some code. What goes to one place keeps the order in which it was given.
class Insertions {
 public:
  void before(std::string_view part, std::string text) {
    list_.emplace_back(part.data(), std::move(text));
  }
  void after(std::string_view part, std::string text) {
    list_.emplace_back(part.data() + part.size(), std::move(text));
  }
  /// Has `first` evaluated just before an expression.
  void wrap(std::string_view expression, const std::string& first) {
    before(expression, "(" + first + ", ");
    after(expression, ")");
  }
  void append(const Insertions& other) {
    list_.insert(list_.end(), other.list_.begin(), other.list_.end());
  }

  /// `code` has all the parts in it.
  std::string apply(std::string_view code) {
    std::ranges::stable_sort(list_, {}, &Insertion::first);
    std::string text;
    const char* done = code.data();
    for (const auto& [place, inserted] : list_)
      text.append(std::exchange(done, place), place).append(inserted);
    return text.append(done, code.data() + code.size());
  }

 private:
  using Insertion = std::pair<const char*, std::string>;

  std::vector<Insertion> list_;
};

}  // namespace caper::tool::build::skipping
