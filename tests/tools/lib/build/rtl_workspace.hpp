#pragma once

#include "tests/tools/workspace.hpp"

namespace caper::tool::test {

class RtlWorkspace : public Workspace {
 protected:
  /// The default Verilator, and the one on PATH, which on Debian is an old one.
  static inline const Arguments kEachVerilator{
      "", "if command -v verilator > /dev/null; then export CAPER_VERILATOR=verilator; fi; "};
  /// Resets the AFU, and then ends.
  static inline const std::string kOpen = " -- \"$scenario\" open";

  /// Writes afu.v, which holds a module `part` with this body, from the second line of `file`.
  static void write_part(const std::string& body, const fs::path& file = "part.sv") {
    write(file, "module part (input clock, input go);\n" + body + "\nendmodule\n");
    ASSERT_EQ(shell("sed 's/^endmodule/part part (.clock(ha_pclock), .go(ha_jval)); &/' "
                    "\"$source/tests/afus/legacy_afu.v\" > afu.v")
                  .status,
              0);
  }
};

}  // namespace caper::tool::test
