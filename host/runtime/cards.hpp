// The cards of this process. All are coherent with each other, and are stopped at exit. A forked
// child starts with none made. Thread-safe; calls throw Error.
#pragma once

#include "runtime/card.hpp"
#include "runtime/card_chooser.hpp"

namespace caper::runtime {

/// How many `caper run` or the environment has chosen: at least 1, or an Error says how to choose
/// one.
unsigned card_count();

/// For an index below card_count(). It is made at first use, and lasts as long as the process.
Card& card(unsigned index);

/// A new card, as the program wishes unless `caper run` says otherwise. It stops with its last
/// owner.
std::shared_ptr<Card> open_card(const CardWish& wish);

}  // namespace caper::runtime
