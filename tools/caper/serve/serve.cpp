#include "serve/serve.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <csignal>

#include "served/visit.hpp"
#include "server/server.hpp"
#include "support/distinct_files.hpp"
#include "system/refusal.hpp"

namespace caper::tool {
namespace {

/// As CardFacts has it.
std::string describe_profile(const Profile& profile) {
  return fmt::format("{}\n{}\n{}", runtime::on_one_line(profile.name), profile.base->name,
                     fmt::join(profile.settings, "\n"));
}

runtime::UniqueFd watch_for_stop() {
  sigset_t stops;
  sigemptyset(&stops);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // nohup has asked for that one to be ignored, and a blocked signal never is.
    if (signal == SIGHUP && std::signal(signal, SIG_IGN) == SIG_IGN) continue;
    sigaddset(&stops, signal);
  }
  pthread_sigmask(SIG_BLOCK, &stops, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  return runtime::UniqueFd(::signalfd(-1, &stops, SFD_CLOEXEC));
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
  Cards cards(options.cards);
  for (const auto& file : {options.cards.statistics, options.cards.report, options.cards.trace,
                           options.cards.recording, options.cards.wave}) {
    if (file) require_distinct_files({*file, options.socket}, {});
  }
  allow_many_descriptors();
  const runtime::UniqueFd stop = watch_for_stop();
  const auto start = std::chrono::steady_clock::now();
  auto server = std::make_unique<server::Server>(options.socket);
  const Arguments& specs = options.cards.specs;
  for (unsigned i = 0; i < specs.size(); ++i) {
    server->add_card(cards.config(i), specs[i], describe_profile(options.cards.profile));
  }
  fmt::print("caper: ready: {}\n",
             runtime::on_one_line(
                 fmt::format("serving {} at {}", fmt::join(specs, ", "), options.socket.string())));
  std::fflush(stdout);

  const bool asked_to_stop = server->serve(stop.get());
  if (!server->shut_down()) {
    runtime::say("a card doesn't stop: its AFU is stuck in one cycle");
    std::ignore = cards.conclude({.took = std::chrono::steady_clock::now() - start});
    std::_Exit(kStatusSimulationFailed);
  }
  server.reset();
  const int status = cards.conclude({.took = std::chrono::steady_clock::now() - start});
  return asked_to_stop ? status : kStatusSimulationFailed;
}

CardsOptions as_the_server_has_them(CardsOptions options) {
  const std::vector<served::CardFacts> cards = served::cards_of_server(options.server.value_or(""));
  for (const served::CardFacts& card : cards) options.specs.push_back(card.spec.str());
  const std::string description = cards.front().profile.str();
  std::string_view lines = description;
  const std::string name(take_line(lines));
  options.profile = load_profile(std::string(take_line(lines)), {});
  options.profile.name = name;
  while (!lines.empty()) options.profile.settings.emplace_back(take_line(lines));
  options.profile.parameters = cards.front().parameters;
  return options;
}

}  // namespace caper::tool
