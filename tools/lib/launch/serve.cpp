#include "tools/lib/launch/serve.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <csignal>

#include "host/base/distinct_files.hpp"
#include "host/remote/client/handshake.hpp"
#include "host/remote/server/server.hpp"

namespace caper::tool::launch {
namespace {

/// As CardInfo has it.
std::string describe_profile(const profile::Profile& profile) {
  return fmt::format("{}\n{}\n{}", on_one_line(profile.name), profile.base->name,
                     fmt::join(profile.settings, "\n"));
}

UniqueFd watch_for_stop() {
  sigset_t stops;
  sigemptyset(&stops);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // nohup has asked for that one to be ignored, and a blocked signal never is.
    if (signal == SIGHUP && std::signal(signal, SIG_IGN) == SIG_IGN) continue;
    sigaddset(&stops, signal);
  }
  pthread_sigmask(SIG_BLOCK, &stops, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  return UniqueFd(::signalfd(-1, &stops, SFD_CLOEXEC));
}

/// Each client takes two.
void allow_many_descriptors() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

int serve(const ServeOptions& options) {
  CardSet cards(options.cards);
  for (const fs::path& file : outputs_of(options.cards)) {
    require_distinct_files({file, options.socket}, {});
  }
  allow_many_descriptors();
  const UniqueFd stop = watch_for_stop();
  const auto start = std::chrono::steady_clock::now();
  auto server = std::make_unique<remote::server::Server>(options.socket);
  const Arguments& specs = options.cards.specs;
  for (unsigned i = 0; i < specs.size(); ++i) {
    server->add_card(cards.config(i), specs[i], describe_profile(options.cards.profile));
  }
  fmt::print("caper: ready: {}\n",
             on_one_line(
                 fmt::format("serving {} at {}", fmt::join(specs, ", "), options.socket.string())));
  std::fflush(stdout);

  const bool asked_to_stop = server->serve(stop.get());
  if (!server->shut_down()) {
    say("a card doesn't stop: its AFU is stuck in one cycle");
    std::ignore = cards.finish({.wall_time = std::chrono::steady_clock::now() - start});
    std::_Exit(kStatusSimulationFailed);
  }
  server.reset();
  const int status = cards.finish({.wall_time = std::chrono::steady_clock::now() - start});
  return asked_to_stop ? status : kStatusSimulationFailed;
}

CardSetOptions with_server_cards(CardSetOptions options) {
  const std::vector<remote::CardInfo> cards =
      remote::client::cards_of_server(options.server.value_or(""));
  for (const remote::CardInfo& card : cards) options.specs.push_back(card.spec.str());
  const std::string description = cards.front().profile.str();
  std::string_view lines = description;
  const std::string name(take_line(lines));
  options.profile = profile::load_profile(std::string(take_line(lines)), {});
  options.profile.name = name;
  while (!lines.empty()) options.profile.settings.emplace_back(take_line(lines));
  options.profile.parameters = cards.front().parameters;
  return options;
}

}  // namespace caper::tool::launch
