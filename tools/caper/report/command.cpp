#include "report/command.hpp"

#include "system/refusal.hpp"

namespace caper::tool {

int report_command(const Arguments& /*arguments*/) { refuse("this build has no `caper report`"); }

}  // namespace caper::tool
