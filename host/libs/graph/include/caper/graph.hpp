// caper::graph: whole models on the tensor accelerator. See docs/libraries/graph.md. Link
// caper::graph.
#pragma once

#include <caper/graph/array.hpp>
#include <caper/graph/graph.hpp>
#include <caper/graph/offload.hpp>
#include <caper/graph/session.hpp>
