#include "runtime/card_chooser.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cerrno>
#include <cstdlib>
#include <sstream>

#include "runtime/error.hpp"
#include "runtime/module_loader.hpp"

namespace caper::runtime {
namespace {

namespace fs = std::filesystem;

// Found at load time: the library's path may be relative to a directory that the program leaves.
const fs::path& builtin_directory() {
  static const auto* const directory = [] {
    Dl_info library{};
    ::dladdr(reinterpret_cast<void*>(&builtin_directory), &library);
    std::error_code ignored;
    return new fs::path(fs::weakly_canonical(library.dli_fname, ignored).parent_path() / "afu");
  }();
  return *directory;
}

__attribute__((constructor)) void find_builtin_directory() { builtin_directory(); }

fs::path module_file(const std::string& spec) {
  return fs::absolute(find_afu(spec, builtin_directory()));
}

}  // namespace

RunBlock* CardChooser::run() {
  const char* path = ::secure_getenv(kRunVariable);
  if (run_ == nullptr && path != nullptr) run_ = &map_run_block(path);
  return run_;
}

const std::vector<fs::path>& CardChooser::numbered() {
  if (!numbered_.empty()) return numbered_;
  std::vector<fs::path> modules;
  if (run() != nullptr) {
    for (const CardSetup& setup : std::span(run_->cards).first(run_->chosen_cards)) {
      modules.emplace_back(setup.module.str());
    }
  } else if (const char* chosen = ::secure_getenv("CAPER_AFU")) {
    std::istringstream specs(chosen);
    for (std::string spec; std::getline(specs, spec, ':');) {
      if (!spec.empty()) modules.push_back(module_file(spec));
    }
  }
  if (modules.empty()) {
    throw Error(
        ENODEV,
        std::string("no AFU is chosen: start this program with `caper run --afu SPEC -- PROGRAM`") +
            (run_ != nullptr ? ""
                             : ", or set CAPER_AFU to an .afu file or a name from `caper list`"));
  }
  if (modules.size() > kMaxCards) {
    throw Error(ENODEV, fmt::format("CAPER_AFU names more than {} cards", kMaxCards));
  }
  return numbered_ = std::move(modules);
}

CardConfig CardChooser::for_number(unsigned index) {
  const fs::path& module = numbered().at(index);
  return run_ != nullptr ? under_run(index) : alone(fmt::format("card{}", index), module);
}

CardConfig CardChooser::for_name(const std::string& spec, const psl::Parameters& wish,
                                 bool own_profile) {
  if (run() == nullptr) {
    CardConfig config = alone(fs::path(spec).filename(), module_file(spec));
    config.parameters = wish;
    return config;
  }
  auto index = static_cast<unsigned>(std::ranges::find(names_, spec) - names_.begin());
  if (index >= run_->chosen_cards) {
    index = add_to_run(spec, module_file(spec));
  } else if (index == names_.size()) {
    names_.push_back(spec);
  }
  CardConfig config = under_run(index);
  config.name += fmt::format(" ({})", fs::path(run_->cards[index].spec.str()).filename().string());
  if (!run_->speed_is_chosen) config.parameters.fast = wish.fast;
  if (!config.parameters.chaos.any() && wish.chaos.any()) {
    config.parameters.chaos = wish.chaos;
    config.parameters.seed = wish.seed;
  }
  if (own_profile && !std::exchange(told_of_profile_, true)) {
    say(config.name + ": the program's profile is set aside for that of `caper run`");
  }
  return config;
}

unsigned CardChooser::add_to_run(const std::string& spec, const fs::path& module) {
  load_module(module);
  for (unsigned index = run_->chosen_cards; index < kMaxCards; ++index) {
    CardSetup& setup = run_->cards[index];
    CardSetup::Use use = CardSetup::Use::Free;
    if (setup.use.compare_exchange_strong(use, CardSetup::Use::Claimed)) {
      setup.spec.assign(spec);
      setup.module.assign(module.string());
      setup.use = CardSetup::Use::Set;
      return index;
    }
    if (use == CardSetup::Use::Set && setup.module.str() == module) return index;
  }
  throw Error(
      ENOSPC,
      fmt::format("more than {} different AFUs have been used under one `caper run`", kMaxCards));
}

CardConfig CardChooser::under_run(unsigned index) {
  CardSetup& setup = run_->cards[index];
  CardConfig config{.name = fmt::format("card{}", index),
                    .module = &load_module(setup.module.str()),
                    .parameters = run_->parameters,
                    .bursts = run_->logs_bursts ? &run_->bursts : nullptr,
                    .wave_setup = setup.wave.str().empty() ? nullptr : &setup,
                    .wave_from = run_->wave_from,
                    .wave_to = run_->wave_to};
  // So that twin cards don't make the same choices, nor one seed's card 1 those of another's card
  // 0.
  config.parameters.seed += std::uint64_t{index} << 48;
  if (const auto spare = std::ranges::find(spare_records_, index, &CardRecord::card);
      spare != spare_records_.end()) {
    config.record = *spare;
    spare_records_.erase(spare);
    return config;
  }
  const std::uint32_t record = run_->records_taken++;
  if (record >= RunBlock::kMaxRecords) {
    throw Error(ENOSPC, fmt::format("more than {} cards have been used under one `caper run`",
                                    RunBlock::kMaxRecords));
  }
  config.record = &run_->records[record];
  config.record->card = index;
  return config;
}

CardConfig CardChooser::alone(std::string name, const fs::path& module) {
  return {.name = std::move(name),
          .module = &load_module(module),
          .record = &private_records_.emplace_back()};
}

void CardChooser::give_back(CardRecord& record) {
  const auto is_it = [&record](const CardRecord& other) { return &other == &record; };
  // A record that tells of a failure is left for `caper run` to find.
  if (private_records_.remove_if(is_it) == 0 && record.failure.str().empty())
    spare_records_.push_back(&record);
}

}  // namespace caper::runtime
