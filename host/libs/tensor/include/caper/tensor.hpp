// caper::tensor: an accelerator that works on the program's own arrays. See
// docs/libraries/tensor.md. Link caper::tensor.
#pragma once

#include <caper/tensor/accelerator.hpp>
#include <caper/tensor/capabilities.hpp>
#include <caper/tensor/cost.hpp>
#include <caper/tensor/operations.hpp>
#include <caper/tensor/tensor.hpp>
