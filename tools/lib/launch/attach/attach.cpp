#include "tools/lib/launch/attach/attach.hpp"

#include "tools/lib/launch/attach/console.hpp"
#include "tools/lib/launch/attach/list_walk.hpp"

namespace caper::tool::launch {

int attach(const AttachOptions& options) {
  const memory::TargetProcess process(options.pid, options.write);
  AddressResolver addresses(process);
  const psl::Address start = addresses.resolve(options.walk ? options.walk->head : options.wed);
  CardSet cards(options.cards);
  const auto began = std::chrono::steady_clock::now();
  Termination termination;
  try {
    const AttachWatchdog watchdog(cards, options.timeout);
    ProcessAttachment attachment(process, cards.config(0), options, watchdog);
    if (options.walk) {
      walk_list(attachment, *options.walk, start);
    } else {
      attachment.start(start);
      run_console(attachment, addresses);
    }
    attachment.finish();
  } catch (const AttachAborted& cut) {
    if (*cut.what() != '\0') say_on_one_line(cut.what());
    termination = cut.termination;
  }
  termination.wall_time = std::chrono::steady_clock::now() - began;
  return cards.finish(termination);
}

}  // namespace caper::tool::launch
