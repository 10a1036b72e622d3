#pragma once

#include <cstdint>

namespace caper::tensor::core {

/// What a recurrent operation's `mode` is, once it has been lowered to an element-wise one.
enum class RecurrentCell : std::uint8_t { Zero, LstmState, LstmHidden, GruReset, GruHidden };

}  // namespace caper::tensor::core
