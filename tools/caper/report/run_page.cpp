#include "report/run_page.hpp"

#include "system/refusal.hpp"

namespace caper::tool {

std::string report_page(const std::string& /*statistics*/) { refuse("this build has no reports"); }

}  // namespace caper::tool
