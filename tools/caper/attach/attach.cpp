#include "attach/attach.hpp"

#include "attach/console.hpp"
#include "attach/list_walk.hpp"

namespace caper::tool {

int attach(const AttachOptions& options) {
  const memory::TargetProcess process(options.pid, options.write);
  Addresses addresses(process);
  const psl::Address start = addresses.resolve(options.walk ? options.walk->head : options.wed);
  Cards cards(options.cards);
  const auto began = std::chrono::steady_clock::now();
  Ending ending;
  try {
    const EarlyEnd early_end(cards, options.timeout);
    Loan loan(process, cards.config(0), options, early_end);
    if (options.walk) {
      walk_list(loan, *options.walk, start);
    } else {
      loan.start(start);
      play_host(loan, addresses);
    }
    loan.finish();
  } catch (const CutShort& cut) {
    if (*cut.what() != '\0') say_on_one_line(cut.what());
    ending = cut.ending;
  }
  ending.took = std::chrono::steady_clock::now() - began;
  return cards.conclude(ending);
}

}  // namespace caper::tool
