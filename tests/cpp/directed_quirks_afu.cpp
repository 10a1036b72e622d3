#include "quirks_afu.hpp"

class DirectedQuirks : public Quirks {
 public:
  static constexpr caper::Descriptor kDescriptor{.interrupts = 3, .contexts = kQuirkContexts};

  DirectedQuirks() { attaches().set(attaches().get() + 1); }

 private:
  static Mmio<kAttaches>& attaches() { return shared<Mmio<kAttaches>>(); }

  Mmio<kOwnHandle> handle_{context()};
};

CAPER_EXPORT_AFU(DirectedQuirks);
