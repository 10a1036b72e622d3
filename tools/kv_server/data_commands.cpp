#include <charconv>

#include "tools/kv_server/commands.hpp"
#include "tools/kv_server/glob.hpp"

namespace kv_server {
namespace {

using caper::kv::Change;
using caper::kv::Lookup;

struct ScanOptions {
  std::string_view pattern = "*";
  std::size_t count = 10;
  bool wants_strings = true;
};

/// Replies if they are wrong.
std::optional<ScanOptions> scan_options(Request words, Replies& reply) {
  ScanOptions options;
  for (; !words.empty(); words = words.subspan(2)) {
    const char* complaint = nullptr;
    const std::string_view option = words.size() >= 2 ? words[0] : "";
    if (is_word(option, "match")) {
      options.pattern = words[1];
      if (words[1].size() > kLongestPattern) complaint = "ERR a pattern may have up to 256 bytes";
    } else if (is_word(option, "type")) {
      options.wants_strings = is_word(words[1], "string");
    } else if (is_word(option, "count")) {
      const std::optional<std::int64_t> count = to_integer(words[1]);
      complaint = !count ? kNotAnInteger : *count < 1 ? kSyntaxError : nullptr;
      options.count = static_cast<std::size_t>(count.value_or(0));
    } else {
      complaint = kSyntaxError;
    }
    if (complaint != nullptr) {
      reply.error(complaint);
      return std::nullopt;
    }
  }
  return options;
}

}  // namespace

void get(Call& call) { call.reply.bulk_or_null(call.keyspace.value(call.lookups[0])); }

void mget(Call& call) {
  std::size_t bytes = 0;
  for (const Lookup& lookup : call.lookups) {
    // One that is there without its value was not fetched, as they were too large together.
    const std::size_t otherwise = call.keyspace.exists(lookup) ? kMostReplyBytes + 1 : 0;
    const std::optional<std::string_view> value = call.keyspace.value(lookup);
    bytes += value ? value->size() : otherwise;
  }
  if (bytes > kMostReplyBytes)
    return call.reply.error("ERR a reply may have up to 256 MiB of values");
  call.reply.array(call.lookups.size());
  for (const Lookup& lookup : call.lookups) call.reply.bulk_or_null(call.keyspace.value(lookup));
}

bool sets_expiry(Request words) {
  return std::ranges::any_of(words.subspan(3), [](std::string_view option) {
    return is_word(option, "ex") || is_word(option, "px") || is_word(option, "exat") ||
           is_word(option, "pxat");
  });
}

void set(Call& call) {
  if (sets_expiry(call.words)) return call.reply.error("ERR keys can't expire in caper-kv");
  bool if_missing = false;
  bool if_there = false;
  bool gives_old = false;
  for (const std::string_view option : call.words.subspan(3)) {
    if (is_word(option, "nx") && !if_there) {
      if_missing = true;
    } else if (is_word(option, "xx") && !if_missing) {
      if_there = true;
    } else if (is_word(option, "get")) {
      gives_old = true;
    } else if (!is_word(option, "keepttl")) {
      return call.reply.error(kSyntaxError);
    }
  }
  const bool sets = !(if_missing || if_there) || call.keyspace.exists(call.lookups[0]) == if_there;
  if (gives_old) {
    get(call);
  } else {
    sets ? call.reply.ok() : call.reply.null();
  }
  if (sets) call.keyspace.add(Change::put(call.words[1], call.words[2]));
}

void mset(Call& call) {
  if (call.words.size() % 2 == 0) return refuse_arity(call.reply, "mset");
  for (std::size_t i = 1; i < call.words.size(); i += 2) {
    call.keyspace.add(Change::put(call.words[i], call.words[i + 1]));
  }
  call.reply.ok();
}

void del(Call& call) {
  std::size_t erased = 0;
  for (const Lookup& lookup : call.lookups) {
    if (!call.keyspace.exists(lookup)) continue;
    call.keyspace.add(Change::erase(lookup.key()));
    ++erased;
  }
  call.reply.integer(erased);
}

void exists(Call& call) {
  call.reply.integer(std::ranges::count_if(
      call.lookups, [&](const Lookup& lookup) { return call.keyspace.exists(lookup); }));
}

void incr(Call& call) {
  const std::optional<std::int64_t> step = to_integer(call.words.size() > 2 ? call.words[2] : "1");
  const std::optional<std::int64_t> old =
      to_integer(call.keyspace.value(call.lookups[0]).value_or("0"));
  if (!step || !old) return call.reply.error(kNotAnInteger);
  std::int64_t sum = 0;
  if (__builtin_add_overflow(*old, *step, &sum))
    return call.reply.error("ERR increment or decrement would overflow");
  call.keyspace.add(Change::put(call.words[1], call.keyspace.keep(std::to_string(sum))));
  call.reply.integer(sum);
}

void flushall(Call& call) {
  const std::string_view mode = call.words.size() > 1 ? call.words[1] : "sync";
  if (call.words.size() > 2 || !(is_word(mode, "sync") || is_word(mode, "async")))
    return call.reply.error(kSyntaxError);
  call.keyspace.add(Change::clear());
  call.reply.ok();
}

void dbsize(Call& call) { call.reply.integer(call.keyspace.count()); }

void scan(Call& call) {
  // COUNT is a hint, and other clients wait meanwhile.
  constexpr std::size_t kMostBytes = 4 << 20;
  constexpr std::size_t kBytesForAKey = 32;
  constexpr std::size_t kKeysInAPage = 8;
  const std::string_view given = call.words[1];
  std::uint64_t cursor = 0;
  const auto [end, error] = std::from_chars(given.data(), given.data() + given.size(), cursor);
  if (error != std::errc{} || end != given.data() + given.size())
    return call.reply.error("ERR invalid cursor");
  const std::optional<ScanOptions> options = scan_options(call.words.subspan(2), call.reply);
  if (!options) return;

  std::vector<std::string> keys;
  std::size_t seen = 0;
  std::size_t bytes = 0;
  do {
    const std::size_t wanted = std::min(options->count - seen, kKeysInAPage);
    caper::kv::Page page = call.keyspace.scan(cursor, wanted);
    cursor = page.cursor;
    seen += wanted;
    for (std::string& key : page.keys) {
      // Matching may go over a key once for each byte of the pattern.
      bytes += kBytesForAKey + key.size() * (1 + options->pattern.size() / 4);
      if (options->wants_strings && matches(options->pattern, key)) keys.push_back(std::move(key));
    }
  } while (cursor != 0 && seen < options->count && bytes < kMostBytes);

  call.reply.array(2);
  call.reply.bulk(std::to_string(cursor));
  call.reply.array(keys.size());
  for (const std::string& key : keys) call.reply.bulk(key);
}

}  // namespace kv_server
