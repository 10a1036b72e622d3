#include "tools/lib/launch/run.hpp"

#include <sys/personality.h>

#include <cstdlib>

#include "host/base/error.hpp"
#include "tools/lib/launch/serve.hpp"

namespace caper::tool::launch {
namespace {

enum class Place : std::uint8_t { First, Last };

void add_to_search_path(const char* variable, const fs::path& folder, Place place) {
  std::string search = folder.string();
  if (search.find_first_of(":;") != std::string::npos || !fs::exists(folder)) return;
  if (const char* before = std::getenv(variable); before != nullptr && *before != '\0') {
    search = place == Place::First ? search + ":" + before : before + (":" + search);
  }
  ::setenv(variable, search.c_str(), 1);
}

/// So that a binary linked to IBM's libcxl or to Xilinx's XRT gets Caper's, and Python finds it.
void offer_libraries() {
  add_to_search_path("LD_LIBRARY_PATH", library_directory() / "xrt", Place::First);
  add_to_search_path("LD_LIBRARY_PATH", library_directory(), Place::First);
  add_to_search_path("PYTHONPATH", library_directory() / "python", Place::Last);
}

/// So that a program's buffers lie the same way in every run, and its counts repeat. Some
/// containers refuse, and then the model's own placing of pages has to do.
void turn_off_address_randomisation() {
  constexpr unsigned long kOnlyAsk = 0xFFFF'FFFF;
  const int persona = ::personality(kOnlyAsk);
  if (persona != -1) ::personality(static_cast<unsigned long>(persona) | ADDR_NO_RANDOMIZE);
}

}  // namespace

int run_program(const RunOptions& options) {
  CardSet cards(options.cards.server ? with_server_cards(options.cards) : options.cards);
  ::setenv(instrument::kRunVariable, cards.block_name().c_str(), 1);
  offer_libraries();
  turn_off_address_randomisation();

  const Termination termination = supervise(options.program, options.timeout, [&] {
    say(fmt::format("timed out after {} s",
                    options.timeout.value_or(std::chrono::seconds(0)).count()));
    cards.print_activities();
  });

  return cards.finish(termination);
}

}  // namespace caper::tool::launch
