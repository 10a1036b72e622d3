#pragma once

#include "psl/address_space.hpp"
#include "psl/bursts.hpp"
#include "psl/chaos.hpp"
#include "psl/checker.hpp"
#include "psl/link.hpp"
#include "psl/lookout.hpp"

namespace caper::psl {

/// What every stage of one PSL uses.
struct SharedParts {
  SharedParts(const Parameters& chosen, Observer& listener, Statistics& counts,
              Watcher* watcher = nullptr)
      : parameters(chosen), observer(listener), statistics(counts), lookout(watcher, counts) {}

  const Parameters parameters;
  Observer& observer;
  Statistics& statistics;
  Lookout lookout;
  Chaos chaos{parameters};
  Link link{parameters, statistics};
  Bursts bursts{&observer, statistics};
  Checker checker{parameters, observer, statistics};
};

}  // namespace caper::psl
