#pragma once

#include "tools/kv_server/commands.hpp"

namespace kv_server {

/// Serves the waiting requests of many clients together: one job of the AFU for all that they read,
/// and one write, so one flush, for all that they change. The outcome is that of serving them one
/// by one, and no reply is sent before the write has returned.
class RequestBatch {
 public:
  explicit RequestBatch(ServerState& server) : state_(server) {}

  [[nodiscard]] bool is_full() const;
  /// Takes some of its requests. Its input must stay as it is until finish() has returned.
  void take_from(Client& client);
  /// Sets the AFU to work. False if it has none, so that finish() has nothing to wait for.
  bool begin();
  void finish();

 private:
  using Lookup = caper::kv::Lookup;

  struct BatchedRequest {
    Client* client;
    const Command* command;
    std::size_t bytes;
    std::size_t first_word;
    std::size_t words;
    Reads reads;
    std::size_t first_lookup = 0;
    /// Its client has enough to be sent already, or the batch has enough to fetch.
    bool is_deferred = false;
  };

  struct alignas(128) Line {
    char bytes[128];
  };

  [[nodiscard]] Request words_of(const BatchedRequest& request) const {
    return std::span(words_.views).subspan(request.first_word, request.words);
  }
  [[nodiscard]] std::span<Lookup> lookups_of(const BatchedRequest& request) {
    return std::span(lookups_).subspan(request.first_lookup, request.reads.keys);
  }
  void take_transaction(Client& client, std::size_t bytes);
  void serve_now(Client& client, const Command& command, Request words);
  /// Starts their lookups, unless that is done. If this throws, nothing has changed.
  void serve_together(std::span<BatchedRequest> requests);
  void start_lookups(std::span<BatchedRequest> requests);
  void fetch_large_values(std::span<BatchedRequest> requests);

  ServerState& state_;
  Words words_;
  std::vector<BatchedRequest> taken_;
  std::vector<Lookup> lookups_;
  /// The room that each value is given at first, which follows the sizes that were last found.
  std::size_t lines_for_a_value_ = 1;
  std::vector<Line> lines_;
  std::vector<std::unique_ptr<char[]>> large_values_;
  std::optional<caper::kv::PendingLookups> pending_;
};

}  // namespace kv_server
