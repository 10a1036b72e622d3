#include "tests/afus/quirks_afu.hpp"

class DirectedQuirks : public Quirks {
 public:
  static constexpr caper::Descriptor kDescriptor{.interrupts = 3, .contexts = kQuirkContexts};

  DirectedQuirks() { attaches().set(attaches().get() + 1); }

  Task<> run(QuirkJob& job) override {
    return job.arguments.quirk == Quirk::Fill ? fill(job) : Quirks::run(job);
  }

 private:
  Task<> fill(QuirkJob& job) {
    const std::vector<std::uint64_t> ones(job.arguments.number, 1);
    while (gate_.get() == 0) co_await compute(1000);
    const std::uint64_t start = cycle();
    co_await write(job.arguments.address, ones);
    job.results = cycle() - start;
  }

  static Mmio<kAttaches>& attaches() { return shared<Mmio<kAttaches>>(); }

  Mmio<kGate>& gate_ = shared<Mmio<kGate>>();
  Mmio<kOwnHandle> handle_{context()};
};

CAPER_EXPORT_AFU(DirectedQuirks);
