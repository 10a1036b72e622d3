// What stock clients send as they connect, and INFO.
#include <unistd.h>

#include "tools/kv_server/commands.hpp"
#include "tools/kv_server/glob.hpp"

namespace kv_server {
namespace {

constexpr const char* kWrongUser = "WRONGPASS invalid username-password pair or user is disabled.";
constexpr const char* kBadName =
    "ERR Client names cannot contain spaces, newlines or special characters.";
constexpr std::size_t kLongestName = 1024;

bool is_name(std::string_view name) {
  return name.size() <= kLongestName &&
         std::ranges::all_of(name, [](char byte) { return byte >= '!' && byte <= '~'; });
}

void refuse_subcommand(Call& call, const char* command) {
  call.reply.error(fmt::format("ERR unknown subcommand '{}'. Try {} HELP.",
                               call.words[1].substr(0, 128), command));
}

std::string counts_of(std::string_view card, const caper::Statistics& counts) {
  return fmt::format(
      "{0}_modelled_cycles:{1}\r\n{0}_modelled_seconds:{2:.9f}\r\n{0}_commands:{3}\r\n"
      "{0}_bytes_read:{4}\r\n{0}_bytes_written:{5}\r\n{0}_tlb_misses:{6}\r\n{0}_faults:{7}\r\n",
      card, counts.cycles, counts.seconds, counts.commands, counts.bytes_read, counts.bytes_written,
      counts.tlb_misses, counts.faults);
}

}  // namespace

void ping(Call& call) {
  if (call.words.size() > 2) return refuse_arity(call.reply, "ping");
  call.words.size() > 1 ? call.reply.bulk(call.words[1]) : call.reply.status("PONG");
}

void hello(Call& call) {
  Replies& reply = call.reply;
  const auto version = call.words.size() > 1 ? to_integer(call.words[1]) : reply.protocol;
  if (!version) return reply.error("ERR Protocol version is not an integer or out of range");
  if (*version != 2 && *version != 3) return reply.error("NOPROTO unsupported protocol version");
  std::string name = call.client.name;
  for (std::size_t i = 2; i < call.words.size(); i += 2) {
    const std::size_t more = call.words.size() - i - 1;
    if (is_word(call.words[i], "auth") && more >= 2) {
      if (call.words[++i] != "default") return reply.error(kWrongUser);
    } else if (is_word(call.words[i], "setname") && more >= 1) {
      if (!is_name(call.words[i + 1])) return reply.error(kBadName);
      name = call.words[i + 1];
    } else {
      return reply.error(
          fmt::format("ERR Syntax error in HELLO option '{}'", call.words[i].substr(0, 128)));
    }
  }
  call.client.name = std::move(name);
  reply.protocol = static_cast<int>(*version);
  reply.map(7);
  for (const char* word : {"server", "caper-kv", "version", kRedisVersion, "proto"})
    reply.bulk(word);
  reply.integer(reply.protocol);
  reply.bulk("id");
  reply.integer(call.client.id);
  for (const char* word : {"mode", "standalone", "role", "master", "modules"}) reply.bulk(word);
  reply.array(0);
}

void auth(Call& call) {
  if (call.words.size() > 3) return call.reply.error(kSyntaxError);
  if (call.words.size() == 3)
    return call.words[1] == "default" ? call.reply.ok() : call.reply.error(kWrongUser);
  call.reply.error(
      "ERR AUTH <password> called without any password configured for the default user. Are you "
      "sure your configuration is correct?");
}

void select(Call& call) {
  const std::optional<std::int64_t> database = to_integer(call.words[1]);
  if (!database) return call.reply.error(kNotAnInteger);
  *database == 0 ? call.reply.ok() : call.reply.error("ERR DB index is out of range");
}

bool is_unknown_to_client(Request words) {
  const auto is = [&](std::string_view subcommand, std::size_t count) {
    return is_word(words[1], subcommand) && words.size() == count;
  };
  return !is("setname", 3) && !is("getname", 2) && !is("id", 2) && !is("setinfo", 4);
}

void client(Call& call) {
  if (is_unknown_to_client(call.words)) return refuse_subcommand(call, "CLIENT");
  std::string& name = call.client.name;
  if (is_word(call.words[1], "getname"))
    return name.empty() ? call.reply.null() : call.reply.bulk(name);
  if (is_word(call.words[1], "id")) return call.reply.integer(call.client.id);
  if (is_word(call.words[1], "setname")) {
    if (!is_name(call.words[2])) return call.reply.error(kBadName);
    name = call.words[2];
  }
  call.reply.ok();
}

bool is_unknown_to_config(Request words) { return !is_word(words[1], "get") || words.size() < 3; }

void config(Call& call) {
  if (!is_word(call.words[1], "get")) return refuse_subcommand(call, "CONFIG");
  if (call.words.size() < 3) return refuse_arity(call.reply, "config|get");
  const bool durable = !call.server.options.file.empty();
  std::vector<std::array<const char*, 2>> settings{{"save", ""},
                                                   {"appendonly", durable ? "yes" : "no"},
                                                   {"appendfsync", "always"},
                                                   {"databases", "1"}};
  std::erase_if(settings, [&](const auto& setting) {
    return std::ranges::none_of(call.words.subspan(2), [&](std::string_view pattern) {
      return pattern.size() <= kLongestPattern && matches(pattern, setting[0]);
    });
  });
  call.reply.map(settings.size());
  for (const auto& [name, value] : settings) {
    call.reply.bulk(name);
    call.reply.bulk(value);
  }
}

bool is_unknown_to_command(Request words) { return words.size() > 1; }

// redis-cli asks, for its hints. Given an error it uses its own, but it takes any list as the
// whole.
void command(Call& call) {
  is_unknown_to_command(call.words) ? refuse_subcommand(call, "COMMAND") : call.reply.array(0);
}

void info(Call& call) {
  const ServerState& server = call.server;
  const caper::kv::StoreStatistics counts = server.store.statistics();
  const bool durable = !server.options.file.empty();
  const std::uint64_t keys = call.keyspace.count();
  const auto uptime = std::chrono::steady_clock::now() - server.started;
  const std::array<std::array<std::string, 3>, 7> sections{{
      {"server", "Server",
       fmt::format("redis_version:{}\r\nredis_mode:standalone\r\nserver_name:caper-kv\r\n"
                   "process_id:{}\r\ntcp_port:{}\r\nuptime_in_seconds:{}\r\n",
                   kRedisVersion, getpid(), server.port, uptime / std::chrono::seconds(1))},
      {"clients", "Clients", fmt::format("connected_clients:{}\r\n", server.clients)},
      {"memory", "Memory",
       fmt::format("data_bytes:{}\r\ncached_bytes:{}\r\nbuckets:{}\r\n", counts.data_bytes,
                   counts.cached_bytes, counts.buckets)},
      {"persistence", "Persistence",
       fmt::format("loading:0\r\naof_enabled:{:d}\r\nfile_bytes:{}\r\ncommits:{}\r\n"
                   "values_from_flash:{}\r\n",
                   durable, counts.file_bytes, counts.commits, counts.values_from_flash)},
      {"stats", "Stats",
       fmt::format("total_connections_received:{}\r\ntotal_commands_processed:{}\r\n",
                   server.connections, server.commands)},
      {"card", "Card",
       fmt::format("card_lookups:{}\r\ncard_found:{}\r\ncard_nodes_visited:{}\r\n", counts.lookups,
                   counts.found, counts.nodes_visited) +
           counts_of("card", counts.card) + (durable ? counts_of("flash", counts.flash_card) : "")},
      {"keyspace", "Keyspace",
       keys == 0 ? "" : fmt::format("db0:keys={},expires=0,avg_ttl=0\r\n", keys)},
  }};
  const auto asks_for = [&](std::string_view name) {
    return std::ranges::any_of(call.words.subspan(1),
                               [&](std::string_view word) { return is_word(word, name); });
  };
  const bool all =
      call.words.size() == 1 || asks_for("all") || asks_for("default") || asks_for("everything");
  std::string text;
  for (const auto& [name, title, fields] : sections) {
    if (all || asks_for(name))
      text += fmt::format("{}# {}\r\n{}", text.empty() ? "" : "\r\n", title, fields);
  }
  call.reply.verbatim(text);
}

void quit(Call& call) {
  call.reply.ok();
  call.client.closing = true;
}

}  // namespace kv_server
