#pragma once

#include <chrono>
#include <string>

namespace caper::infer {

/// A model's names may hold anything, so control characters are spelt out.
std::string printable(std::string_view text);

/// To standard output, at once. Throws if it can't.
void print(std::string_view text);
/// To standard error, whose failure is no reason to stop.
void say(std::string_view line);

/// One line that is redrawn on a terminal. Elsewhere it is a plain line every few seconds.
class Progress {
 public:
  Progress(std::string what, bool quiet);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  void show(std::size_t done, std::size_t total);
  void clear();

 private:
  using Clock = std::chrono::steady_clock;

  std::string what_;
  bool quiet_;
  bool terminal_;
  bool drawn_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_ = start_;
};

}  // namespace caper::infer
