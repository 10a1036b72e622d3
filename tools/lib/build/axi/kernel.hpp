#pragma once

#include "tools/lib/build/axi/binding.hpp"
#include "tools/lib/build/axi/choices.hpp"

namespace caper::tool::build {

/// The slave of that name, or null. HLS gives `s_axi_control` a module `KERNEL_control_s_axi`, so
/// it also goes by `kernel_control`.
const psl::AxiPort* registers_named(const std::string& name, const Binding& binding);

/// Gives each argument its kind and its port among those of `binding`.
Kernel bind_kernel(const KernelChoices& chosen, const Binding& binding);

}  // namespace caper::tool::build
