#include "tools/kv_server/request_batch.hpp"

namespace kv_server {
namespace {

using Needs = Command::Needs;

constexpr std::size_t kRequestsFromAClient = 512;
constexpr std::size_t kWordsInARound = 1 << 16;
constexpr std::size_t kMostLinesForAValue = 32;
constexpr std::size_t kMostLines = 1 << 15;
constexpr std::size_t kLargeBytesInARound = std::size_t{16} << 20;

bool needs_its_turn(const Command& command) {
  return command.needs == Needs::Barrier || command.needs == Needs::UnqueuedBarrier;
}

}  // namespace

bool RequestBatch::is_full() const { return words_.views.size() >= kWordsInARound; }

void RequestBatch::take_from(Client& client) {
  client.has_backlog = true;
  std::size_t offset = 0;
  for (std::size_t count = 0; count < kRequestsFromAClient && client.may_be_served(); ++count) {
    const std::size_t first_word = words_.views.size();
    ParseState fresh;
    std::size_t bytes = 0;
    try {
      bytes = parse_request(client.input.waiting().substr(offset), words_,
                            offset == 0 ? client.parse_state : fresh);
    } catch (const ProtocolError& error) {
      // It comes up again once the requests before it have their replies.
      if (offset != 0) return;
      client.replies.error(std::string("ERR ") + error.what());
      client.closing = true;
    }
    client.has_backlog = bytes != 0;
    if (bytes == 0) return;

    const Request words = std::span(words_.views).subspan(first_word);
    const Command* command = words.empty() ? nullptr : &command_for(words);
    if (command == nullptr || needs_its_turn(*command) || client.transaction) {
      if (offset != 0) return;
      if (command != nullptr && command->name == kRunTransaction.name && words.size() == 1 &&
          client.transaction && !client.transaction->is_aborted)
        return take_transaction(client, bytes);
      if (command != nullptr) serve_now(client, *command, words);
      words_.views.resize(first_word);
      client.input.take(bytes);
      // One at a time, as a SCAN may take long.
      if (command != nullptr && !client.transaction) return;
      continue;
    }
    taken_.push_back(
        {&client, command, bytes, first_word, words.size(), reads_of(*command, words)});
    offset += bytes;
    if (is_full()) return;
  }
}

// The keys that it reads become the arguments of EXEC, which is the last word.
void RequestBatch::take_transaction(Client& client, std::size_t bytes) {
  const Transaction& transaction = *client.transaction;
  const std::size_t first_word = words_.views.size() - 1;
  for (const auto* keys : {&transaction.keys_for_values, &transaction.other_keys})
    words_.views.insert(words_.views.end(), keys->begin(), keys->end());
  const std::size_t words = words_.views.size() - first_word;
  taken_.push_back({&client,
                    &kRunTransaction,
                    bytes,
                    first_word,
                    words,
                    {words - 1, transaction.keys_for_values.size()}});
}

void RequestBatch::serve_now(Client& client, const Command& command, Request words) {
  Keyspace unchanged(state_.store, false);
  Call call{words, {}, unchanged, state_, client};
  ++state_.commands;
  try {
    client.transaction&& command.needs != Needs::UnqueuedBarrier ? enqueue(call, command)
                                                                 : command.run(call);
  } catch (const caper::Error& error) {
    client.replies.error(std::string("ERR ") + error.what());
  }
}

bool RequestBatch::begin() try {
  start_lookups(taken_);
  return pending_.has_value();
} catch (const std::exception&) {
  return false;  // It comes up again, with a request to reply to.
}

void RequestBatch::finish() {
  try {
    serve_together(taken_);
  } catch (const std::exception&) {
    // So that a full disk or a damaged value fails only the requests that it concerns.
    std::size_t reply_bytes = 0;
    for (BatchedRequest& request : taken_) {
      request.is_deferred = !request.client->may_be_served() || reply_bytes >= kLargeBytesInARound;
      const std::size_t before = request.client->replies.bytes.size();
      try {
        if (!request.is_deferred) serve_together({&request, 1});
      } catch (const std::exception& error) {
        request.client->replies.error(std::string("ERR ") + error.what());
      }
      reply_bytes += request.client->replies.bytes.size() - before;
    }
  }
  for (std::size_t i = 0; i < taken_.size(); ++i) {
    const BatchedRequest& request = taken_[i];
    Client& client = *request.client;
    if (i == 0 || taken_[i - 1].client != &client) client.was_skipped = request.is_deferred;
    if (request.is_deferred) {
      client.has_backlog = true;
    } else {
      client.input.take(request.bytes);
      client.transaction.reset();
      ++state_.commands;
    }
  }
  taken_.clear();
  words_.views.clear();
  words_.unescaped.clear();
  large_values_.clear();
}

void RequestBatch::serve_together(std::span<BatchedRequest> requests) {
  if (!pending_) start_lookups(requests);
  if (std::optional<caper::kv::PendingLookups> lookups = std::exchange(pending_, std::nullopt)) {
    lookups->wait();
    fetch_large_values(requests);
  }
  Keyspace keyspace(state_.store, !lookups_.empty());
  std::vector<std::pair<Client*, std::size_t>> replies_before;
  std::size_t reply_bytes = 0;
  try {
    for (const BatchedRequest* last = nullptr; BatchedRequest & request : requests) {
      Client& client = *request.client;
      if (last == nullptr || last->client != &client) {
        replies_before.emplace_back(&client, client.replies.bytes.storage.size());
      } else if (last->is_deferred || !client.may_be_served()) {
        request.is_deferred = true;
      }
      last = &request;
      if (reply_bytes >= kLargeBytesInARound) request.is_deferred = true;
      if (request.is_deferred) continue;
      const std::size_t before = client.replies.bytes.size();
      Call call{words_of(request), lookups_of(request), keyspace, state_, client};
      request.command->run(call);
      reply_bytes += client.replies.bytes.size() - before;
    }
    if (!keyspace.changes().empty()) state_.store.write(keyspace.changes());
  } catch (...) {
    for (const auto& [client, size] : replies_before) {
      client->replies.bytes.storage.resize(size);
      if (!client->transaction) continue;
      client->name = client->transaction->name;
      client->replies.protocol = client->transaction->protocol;
    }
    throw;
  }
}

void RequestBatch::start_lookups(std::span<BatchedRequest> requests) {
  large_values_.clear();
  lookups_.clear();
  lines_.resize(kMostLines);
  std::span<Line> unused = lines_;
  for (BatchedRequest& request : requests) {
    request.first_lookup = lookups_.size();
    for (const std::string_view key : words_of(request).subspan(1, request.reads.keys)) {
      const bool reads_value = lookups_.size() - request.first_lookup < request.reads.values;
      const std::size_t lines = reads_value ? std::min(lines_for_a_value_, unused.size()) : 0;
      lookups_.emplace_back(
          key, std::span(reinterpret_cast<char*>(unused.data()), lines * sizeof(Line)));
      unused = unused.subspan(lines);
    }
  }
  if (!lookups_.empty()) pending_ = state_.store.look_up_async(lookups_);
}

// Nothing else writes to the store, so each has the size that the first job found.
void RequestBatch::fetch_large_values(std::span<BatchedRequest> requests) {
  std::vector<Lookup> again;
  std::vector<Lookup*> places;
  std::size_t largest = 0;
  std::size_t round_bytes = 0;
  std::size_t client_bytes = 0;
  for (const Client* client = nullptr; BatchedRequest & request : requests) {
    if (std::exchange(client, request.client) != request.client) client_bytes = 0;
    const std::span<Lookup> for_values = lookups_of(request).first(request.reads.values);
    std::size_t bytes = 0;
    for (const Lookup& lookup : for_values) {
      largest = std::max(largest, lookup.size());
      if (lacks_value(lookup)) bytes += lookup.size();
    }
    if (bytes > kMostReplyBytes) {
      // It is refused only when no earlier command can have changed those values.
      request.is_deferred = &request != requests.data();
    }
    if (bytes == 0 || bytes > kMostReplyBytes) continue;
    request.is_deferred = client_bytes >= Client::kMostUnsent || round_bytes >= kLargeBytesInARound;
    if (request.is_deferred) continue;
    round_bytes += bytes;
    client_bytes += bytes;
    char* room = large_values_.emplace_back(std::make_unique_for_overwrite<char[]>(bytes)).get();
    for (Lookup& lookup : for_values) {
      if (!lacks_value(lookup)) continue;
      again.emplace_back(lookup.key(),
                         std::span(std::exchange(room, room + lookup.size()), lookup.size()));
      places.push_back(&lookup);
    }
  }
  lines_for_a_value_ =
      std::clamp<std::size_t>((largest + sizeof(Line) - 1) / sizeof(Line), 1, kMostLinesForAValue);
  if (again.empty()) return;
  state_.store.look_up(again);
  for (std::size_t i = 0; i < again.size(); ++i) *places[i] = again[i];
}

}  // namespace kv_server
