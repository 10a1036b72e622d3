#include "host/runtime/instruments.hpp"

#include <unistd.h>

namespace caper::runtime {

Instruments::Instruments(const CardConfig& config, psl::AfuPort& afu) : port_(&afu) {
  if (config.run == nullptr) return;
  instrument::Survey* survey = instrument::survey_for(*config.run, *config.record);
  if (survey != nullptr) surveyor_.emplace(*survey);
  instrument::Spools& spools = config.run->spools;
  const auto open = [&](instrument::Cargo cargo) {
    return instrument::SpoolWriter::open(
        spools, {cargo, config.record->card, ::getpid(), config.parameters});
  };
  if (spools.traces) trace_ = open(instrument::Cargo::Trace);
  if (spools.records) {
    if (auto spool = open(instrument::Cargo::Recording))
      port_ = &recorder_.emplace(afu, std::move(spool));
  }
  if (survey != nullptr && !afu.state().empty()) port_ = &sampler_.emplace(*port_, *survey);
}

void Instruments::attach(std::uint16_t space, pid_t process) {
  if (surveyor_) surveyor_->mappings().attach(space, process);
}

void Instruments::see(const psl::Sighting& sighting) {
  static_assert(std::is_trivially_copyable_v<psl::Sighting>);
  if (surveyor_) {
    std::visit([&surveyor = *surveyor_](const auto& seen) { surveyor.see(seen); }, sighting);
  }
  if (trace_) trace_->append(std::as_bytes(std::span(&sighting, 1)));
}

}  // namespace caper::runtime
