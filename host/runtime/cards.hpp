// The cards of this process, as chosen by `caper run` or CAPER_AFU. They are made at first use and
// stopped at exit. A forked child starts with none made. Thread-safe; calls throw Error.
#pragma once

#include "runtime/card.hpp"

namespace caper::runtime {

/// At least 1. With no AFU chosen it throws an Error that says how to choose one.
unsigned card_count();

/// For an index below card_count(). The reference stays valid for the life of the process.
Card& card(unsigned index);

}  // namespace caper::runtime
