#pragma once

#include <string>

#include "tools/lib/build/axi/binding.hpp"
#include "tools/lib/system/installation.hpp"

namespace caper::tool::build {

/// C++ that defines `template <typename Pins> using CaperAdapter`, the Adapter of an RtlAfu for
/// these ports. The module must be linked with axi_library().
std::string axi_adapter_code(const Binding& binding);

/// The archive with the bridge. It is part of the kit, and so of the compiler's identity.
fs::path axi_library();

}  // namespace caper::tool::build
