// A sweep's results, in each of the forms that it gives them.
#pragma once

#include "tools/lib/sweep/result.hpp"

namespace caper::tool::sweep {

/// The table, and then the failed and the missing points.
std::string terminal_text(const Sweep& sweep);
/// RFC 4180. Its columns never change; see docs/guides/sweep.md.
std::string csv_text(const Sweep& sweep);
std::string plots_page(const Sweep& sweep);

}  // namespace caper::tool::sweep
