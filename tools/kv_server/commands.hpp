#pragma once

#include "tools/kv_server/client.hpp"
#include "tools/kv_server/keyspace.hpp"

namespace kv_server {

/// The version whose replies these are. Clients choose features by it.
inline constexpr const char* kRedisVersion = "7.0.0";
/// For the values in one reply.
inline constexpr std::size_t kMostReplyBytes = std::size_t{256} << 20;

/// What all connections share.
struct ServerState {
  caper::kv::Options options;
  caper::kv::Store store{options};
  std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
  unsigned port = 0;
  std::uint64_t clients = 0;
  std::uint64_t connections = 0;
  std::uint64_t commands = 0;
};

using Request = std::span<const std::string_view>;

struct Call {
  Request words;
  /// One for each of its keys, if it reads.
  std::span<const caper::kv::Lookup> lookups;
  Keyspace& keyspace;
  ServerState& server;
  Client& client;
  Replies& reply = client.replies;
};

struct Command {
  enum class Needs : std::uint8_t {
    Nothing,
    Existence,
    Values,
    WhatItsOptionsNeed,
    /// The client's earlier commands to be over: it asks the store itself, or changes the client.
    Barrier,
    /// The same, and it is not queued in a transaction.
    UnqueuedBarrier,
  };
  enum class Keys : std::uint8_t { None, First, All, EveryOther };

  [[nodiscard]] bool takes(std::size_t words) const { return words >= fewest && words <= most; }

  std::string_view name;
  void (*run)(Call& call);
  /// Words, with the name.
  std::size_t fewest;
  std::size_t most;
  Needs needs = Needs::Nothing;
  Keys keys = Keys::None;
  /// Whether `run` would only say that it does not know this form, which aborts a transaction.
  bool (*refuses)(Request words) = nullptr;
};

/// A request looks up its first `keys` arguments, and needs the values of the first `values`.
struct Reads {
  std::size_t keys = 0;
  std::size_t values = 0;
};
Reads reads_of(const Command& command, Request words);

inline bool lacks_value(const caper::kv::Lookup& lookup) {
  return lookup.found() && !lookup.value();
}

/// For a request that is not well formed, one that says why.
const Command& command_for(Request words);

// Replies that several commands give.
void refuse_arity(Replies& reply, std::string_view command);
inline constexpr const char* kSyntaxError = "ERR syntax error";
inline constexpr const char* kNotAnInteger = "ERR value is not an integer or out of range";

// data_commands.cpp
void get(Call& call);
void mget(Call& call);
void set(Call& call);
bool sets_expiry(Request words);
void mset(Call& call);
void del(Call& call);
void exists(Call& call);
void incr(Call& call);
void flushall(Call& call);
void dbsize(Call& call);
void scan(Call& call);

// session_commands.cpp
void ping(Call& call);
void hello(Call& call);
void auth(Call& call);
void select(Call& call);
void client(Call& call);
void config(Call& call);
void command(Call& call);
void info(Call& call);
void quit(Call& call);
bool is_unknown_to_client(Request words);
bool is_unknown_to_config(Request words);
bool is_unknown_to_command(Request words);

// transaction_commands.cpp
void multi(Call& call);
void discard(Call& call);
void enqueue(Call& call, const Command& command);
/// EXEC, if there is nothing that may be run.
void refuse_exec(Call& call);
/// EXEC otherwise. Its lookups are for the transaction's two lists of keys, and it may throw.
extern const Command kRunTransaction;

}  // namespace kv_server
