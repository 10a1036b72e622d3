#pragma once

#include "run/cards.hpp"

namespace caper::tool {

struct ServeOptions {
  CardSetOptions cards;
  fs::path socket;
};

/// `caper serve`. Returns the exit status.
int serve(const ServeOptions& options);

/// `caper status`.
void show_status(const fs::path& socket);

/// With the specs and the profile of their server.
CardSetOptions with_server_cards(CardSetOptions options);

}  // namespace caper::tool
