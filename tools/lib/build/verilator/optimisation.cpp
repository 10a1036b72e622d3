#include "tools/lib/build/verilator/optimisation.hpp"

#include <algorithm>

namespace caper::tool::build {
namespace {

// From here on, both the build and the simulation spend most of their time on the design's code.
constexpr std::size_t kLargeCodeBytes = 1 << 19;

// The ELF property GNU_PROPERTY_X86_ISA_1_NEEDED, with the bit for x86-64-v3.
constexpr const char* kNeedsAvx2 = R"(
asm(".pushsection .note.gnu.property, \"a\", @note\n.p2align 3\n"
    ".long 4, 16, 5\n.asciz \"GNU\"\n.long 0xC0008002, 4, 4, 0\n.popsection");
)";

}  // namespace

Processors processors_like_this() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
      __builtin_cpu_supports("fma")) {
    return Processors::WithAvx2;
  }
#endif
  return Processors::Any;
}

Optimisation choose_optimisation(std::size_t code_bytes, Processors processors,
                                 const Arguments& command) {
  // -O3 measured no faster, and -O1 and -Os up to a third slower.
  Optimisation chosen{{"-O2"}, ""};
  if (code_bytes < kLargeCodeBytes) return chosen;
  // Such code outgrows the processor's caches, so padding costs more than it gains.
  append(chosen.flags, {"-fno-align-jumps", "-fno-align-labels", "-fno-align-loops"});
  // These passes and searches take long on it, and find little.
  append(chosen.flags,
         {"-fno-gcse", "-fno-schedule-insns2", "--param=sccvn-max-alias-queries-per-access=50",
          "--param=dse-max-alias-queries-per-store=16"});
  const auto names_processor = [](const std::string& flag) { return flag.starts_with("-march="); };
  if (processors == Processors::WithAvx2 && std::ranges::none_of(command, names_processor)) {
    // A fused multiply and add would round a `real` differently.
    append(chosen.flags, {"-march=x86-64-v3", "-ffp-contract=off"});
    chosen.requirement = kNeedsAvx2;
  }
  return chosen;
}

}  // namespace caper::tool::build
