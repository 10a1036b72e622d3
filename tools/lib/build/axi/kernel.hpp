#pragma once

#include "tools/lib/build/axi/binding.hpp"
#include "tools/lib/build/axi/choices.hpp"

namespace caper::tool::build {

/// Gives each argument its kind and its port among those of `binding`.
Kernel bind_kernel(const KernelChoices& chosen, const Binding& binding);

}  // namespace caper::tool::build
