#pragma once

#include "tools/lib/launch/card_set.hpp"

namespace caper::tool::launch {

struct ServeOptions {
  CardSetOptions cards;
  fs::path socket;
};

/// `caper serve`. Returns the exit status.
int serve(const ServeOptions& options);

/// With the specs and the profile of their server.
CardSetOptions with_server_cards(CardSetOptions options);

}  // namespace caper::tool::launch
