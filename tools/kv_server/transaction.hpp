#pragma once

#include <deque>
#include <string>
#include <vector>

namespace kv_server {

struct Command;

/// What a client has queued since MULTI.
struct Transaction {
  struct Queued {
    const Command* command;
    std::size_t words;
    std::size_t keys_read;
    bool reads_values;
  };

  /// The client's at MULTI, which it gets back if EXEC fails.
  std::string name;
  int protocol = 2;

  std::vector<Queued> commands{};
  std::vector<std::string_view> words{};
  std::deque<std::string> storage{};
  std::size_t bytes = 0;
  /// Those whose values are read, and those of which only the existence is.
  std::vector<std::string_view> keys_for_values{};
  std::vector<std::string_view> other_keys{};
  /// A command has been refused, so none will be run.
  bool is_aborted = false;
};

}  // namespace kv_server
