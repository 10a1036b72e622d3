// The kit for writing an AFU in C++; docs/guides/cpp-afu.md is its manual.
//
// All of an AFU's code runs on its card's thread, one task at a time, and a task gives way only at
// a co_await. So its members need no lock (a static is shared with other cards, though), and
// nothing here may be called from another thread. Code between two awaits takes no modelled time,
// and the card answers nobody while it runs.
#pragma once

// First, as it says if the language is too old.
#include <caper/layout.hpp>
// The kit.
#include <caper/afu/access.hpp>
#include <caper/afu/mmio.hpp>
#include <caper/afu/task.hpp>
#include <caper/afu/unit.hpp>
