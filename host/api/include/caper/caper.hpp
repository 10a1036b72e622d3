// The host API; docs/reference/host-api.md is its manual. Link caper::caper.
#pragma once

#include <caper/axi.hpp>
#include <caper/card.hpp>
#include <caper/errors.hpp>
#include <caper/layout.hpp>
#include <caper/queue.hpp>
#include <caper/test_bench.hpp>
