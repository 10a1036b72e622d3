#include "host/runtime/card_config.hpp"

#include <fmt/core.h>

#include "host/runtime/module_loader.hpp"

namespace caper::runtime {

CardConfig config_of(instrument::RunBlock& run, unsigned index) {
  instrument::CardSetup& setup = run.cards.at(index);
  CardConfig config{.name = fmt::format("card{}", index),
                    .parameters = run.parameters,
                    .run = &run,
                    .wave_setup = setup.wave.str().empty() ? nullptr : &setup,
                    .wave_from = run.wave_from,
                    .wave_to = run.wave_to};
  if (const std::string server = run.server.str(); !server.empty()) {
    config.served = {server, index};
  } else {
    config.module = &load_module(setup.module.str());
  }
  // So that twin cards don't make the same choices, nor one seed's card 1 those of another's card
  // 0.
  config.parameters.seed += std::uint64_t{index} << 48;
  return config;
}

}  // namespace caper::runtime
