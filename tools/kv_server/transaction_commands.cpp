// MULTI, EXEC and DISCARD. A transaction is served as one request, so all that it changes is in one
// write of the store.
#include "tools/kv_server/commands.hpp"

namespace kv_server {
namespace {

void abort_transaction(Client& client) {
  *client.transaction = {
      .name = client.name, .protocol = client.replies.protocol, .is_aborted = true};
}

void run_queued(Call& call) {
  constexpr const char* kReadsTooMuch =
      "a transaction may read up to 256 MiB; this one has not run";
  const Transaction& transaction = *call.client.transaction;
  auto for_values = call.lookups.first(transaction.keys_for_values.size());
  auto others = call.lookups.subspan(for_values.size());
  if (std::ranges::any_of(for_values, lacks_value)) throw std::length_error(kReadsTooMuch);

  const std::size_t most_unsent = call.reply.bytes.size() + kMostReplyBytes;
  call.reply.array(transaction.commands.size());
  for (Request words = transaction.words; const auto& queued : transaction.commands) {
    auto& lookups = queued.reads_values ? for_values : others;
    Call one{words.first(queued.words), lookups.first(queued.keys_read), call.keyspace, call.server,
             call.client};
    queued.command->run(one);
    if (call.reply.bytes.size() > most_unsent) throw std::length_error(kReadsTooMuch);
    words = words.subspan(queued.words);
    lookups = lookups.subspan(queued.keys_read);
  }
}

}  // namespace

const Command kRunTransaction{"exec", run_queued, 1, 1};

void multi(Call& call) {
  if (call.client.transaction) return call.reply.error("ERR MULTI calls can not be nested");
  call.client.transaction =
      std::make_unique<Transaction>(Transaction{call.client.name, call.reply.protocol});
  call.reply.ok();
}

void discard(Call& call) {
  if (!std::exchange(call.client.transaction, nullptr))
    return call.reply.error("ERR DISCARD without MULTI");
  call.reply.ok();
}

void refuse_exec(Call& call) {
  const bool had_begun = std::exchange(call.client.transaction, nullptr) != nullptr;
  call.reply.error(call.words.size() > 1 ? "EXECABORT Transaction discarded because of: wrong "
                                           "number of arguments for 'exec' command"
                   : had_begun ? "EXECABORT Transaction discarded because of previous errors."
                               : "ERR EXEC without MULTI");
}

void enqueue(Call& call, const Command& command) {
  constexpr std::size_t kBytesForAWord = 96;
  Transaction& transaction = *call.client.transaction;
  if (command.refuses != nullptr && command.refuses(call.words)) {
    abort_transaction(call.client);
    return command.run(call);
  }
  if (transaction.is_aborted) return call.reply.status("QUEUED");
  for (const std::string_view word : call.words) transaction.bytes += kBytesForAWord + word.size();
  if (transaction.bytes > kMostRequestBytes) {
    abort_transaction(call.client);
    return call.reply.error("ERR a transaction may have up to 256 MiB");
  }

  const Reads reads = reads_of(command, call.words);
  transaction.commands.push_back({&command, call.words.size(), reads.keys, reads.values != 0});
  for (const std::string_view word : call.words)
    transaction.words.emplace_back(transaction.storage.emplace_back(word));
  const Request keys = Request(transaction.words).last(call.words.size()).subspan(1, reads.keys);
  auto& list = reads.values != 0 ? transaction.keys_for_values : transaction.other_keys;
  list.insert(list.end(), keys.begin(), keys.end());
  call.reply.status("QUEUED");
}

}  // namespace kv_server
