#include "tools/kv_server/commands.hpp"

namespace kv_server {
namespace {

using enum Command::Needs;
using Keys = Command::Keys;

constexpr std::size_t kAny = SIZE_MAX;

void hang_up(Call& call) { call.client.closing = true; }

// clang-format off
constexpr Command kCommands[] = {
    {"get",      get,      2, 2,    Values,              Keys::First},
    {"set",      set,      3, kAny, WhatItsOptionsNeed,  Keys::First, sets_expiry},
    {"mget",     mget,     2, kAny, Values,              Keys::All},
    {"mset",     mset,     3, kAny, Nothing,             Keys::EveryOther},
    {"incr",     incr,     2, 2,    Values,              Keys::First},
    {"incrby",   incr,     3, 3,    Values,              Keys::First},  // redis-py's incr()
    {"del",      del,      2, kAny, Existence,           Keys::All},
    {"exists",   exists,   2, kAny, Existence,           Keys::All},
    {"flushall", flushall, 1, kAny},
    {"ping",     ping,     1, kAny},
    {"echo",     ping,     2, 2},
    {"select",   select,   2, 2},
    {"auth",     auth,     2, kAny},
    {"command",  command,  1, kAny, Nothing,             Keys::None,  is_unknown_to_command},
    {"config",   config,   2, kAny, Nothing,             Keys::None,  is_unknown_to_config},
    {"dbsize",   dbsize,   1, 1,    Barrier},
    {"scan",     scan,     2, kAny, Barrier},
    {"info",     info,     1, kAny, Barrier},
    {"hello",    hello,    1, kAny, Barrier},
    {"client",   client,   2, kAny, Barrier,             Keys::None,  is_unknown_to_client},
    {"quit",     quit,     1, kAny, UnqueuedBarrier},
    {"multi",    multi,    1, 1,    UnqueuedBarrier},
    {"discard",  discard,  1, 1,    UnqueuedBarrier},
    {"exec",     refuse_exec, 1, kAny, UnqueuedBarrier},
    // A web page can make a browser post to this port, with commands as the body.
    {"post",     hang_up,  1, kAny, UnqueuedBarrier},
    {"host:",    hang_up,  1, kAny, UnqueuedBarrier},
};
// clang-format on

const Command* find_command(std::string_view name) {
  for (const Command& known : kCommands) {
    if (is_word(name, known.name)) return &known;
  }
  return nullptr;
}

void refuse_unknown(Call& call) {
  constexpr std::size_t kMostQuoted = 128;
  const auto quotable = [](std::string_view word, std::size_t most) {
    return word.substr(0, std::min(word.find('\0'), most));
  };
  std::string arguments;
  for (const std::string_view word : call.words.subspan(1)) {
    if (arguments.size() >= kMostQuoted) break;
    arguments += fmt::format("'{}' ", quotable(word, kMostQuoted - arguments.size()));
  }
  call.reply.error(fmt::format("ERR unknown command '{}', with args beginning with: {}",
                               quotable(call.words[0], kMostQuoted), arguments));
}

void refuse_count(Call& call) { refuse_arity(call.reply, find_command(call.words[0])->name); }

void refuse_key(Call& call) { call.reply.error("ERR a key may have up to 64 KiB"); }

constexpr Command refusal(void (*say_why)(Call&)) {
  return {{}, say_why, 0, 0, Nothing, Keys::None, [](Request) { return true; }};
}

bool has_long_key(const Command& known, Request words) {
  if (known.keys == Keys::None) return false;
  const std::size_t end = known.keys == Keys::First ? 2 : words.size();
  for (std::size_t i = 1; i < end; i += known.keys == Keys::EveryOther ? 2 : 1) {
    if (words[i].size() > caper::kv::kMaxKeyBytes) return true;
  }
  return false;
}

}  // namespace

void refuse_arity(Replies& reply, std::string_view command) {
  reply.error(fmt::format("ERR wrong number of arguments for '{}' command", command));
}

Reads reads_of(const Command& command, Request words) {
  const std::size_t keys = command.keys == Keys::All ? words.size() - 1 : 1;
  if (command.needs == Values) return {keys, keys};
  if (command.needs == Existence) return {keys, 0};
  if (command.needs != WhatItsOptionsNeed || words.size() == 3) return {};
  const auto is_get = [](std::string_view option) { return is_word(option, "get"); };
  return {1, std::ranges::any_of(words.subspan(3), is_get) ? 1U : 0U};
}

const Command& command_for(Request words) {
  static constexpr Command kUnknown = refusal(refuse_unknown);
  static constexpr Command kWrongCount = refusal(refuse_count);
  static constexpr Command kLongKey = refusal(refuse_key);
  const Command* known = find_command(words[0]);
  if (known == nullptr) return kUnknown;
  if (!known->takes(words.size())) return kWrongCount;
  return has_long_key(*known, words) ? kLongKey : *known;
}

}  // namespace kv_server
