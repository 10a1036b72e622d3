// The cards of this process. All are coherent with each other, and are stopped at exit. A forked
// child starts with none made. Thread-safe; calls throw SystemError.
#pragma once

#include "host/api/card_resolver.hpp"
#include "host/runtime/card.hpp"

namespace caper::api {

/// How many `caper run` or the environment has chosen: at least 1, or an SystemError says how to
/// choose one.
unsigned card_count();

/// For an index below card_count(). It is made at first use, and lasts as long as the process.
runtime::Card& card(unsigned index);

/// A new card, as the program asks unless `caper run` says otherwise. It stops with its last
/// owner.
std::shared_ptr<runtime::Card> open_card(const CardRequest& request);

}  // namespace caper::api
