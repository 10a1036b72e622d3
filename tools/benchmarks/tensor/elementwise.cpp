// Element-wise operations beside plain vectorised loops, on one thread.
#include <caper/tensor.hpp>

#include "tools/benchmarks/tensor/parts.hpp"
#include "tools/benchmarks/tensor/plain_loops.hpp"

namespace caper::bench {

bool race_elementwise(const std::string& only) {
  using namespace tensor;
  fmt::print(
      "Wall clock, float32: billions of elements a second for Caper and for a plain loop.\n");
  Table table;
  const Cores cores(1);
  Accelerator accelerator;
  // An activation of MiniLM's, the largest of ResNet-18's, and one that no cache holds.
  for (const std::int64_t count : {128 * 1536, 64 * 112 * 112, 1 << 24}) {
    const std::vector<float> first = random_floats(count, 0.1F, 4),
                             second = random_floats(count, 0.1F, 4);
    std::vector<float> ours(first.size()), theirs(first.size());
    const Tensor a(first, {count}), b(second, {count}), out(ours, {count});
    for (const auto& pair :
         std::initializer_list<std::pair<Loop, Operation>>{{Loop::Add, add(a, b, out)},
                                                           {Loop::Multiply, multiply(a, b, out)},
                                                           {Loop::Divide, divide(a, b, out)},
                                                           {Loop::Relu, relu(a, out)},
                                                           {Loop::Sqrt, sqrt(a, out)},
                                                           {Loop::Exp, exp(a, out)},
                                                           {Loop::Log, log(a, out)},
                                                           {Loop::Tanh, tanh(a, out)},
                                                           {Loop::Sigmoid, sigmoid(a, out)},
                                                           {Loop::GeluErf, gelu_erf(a, out)}}) {
      const std::string name = fmt::format("{} of {}", pair.second.name(), count);
      if (name.find(only) == std::string::npos) continue;
      const auto seconds = scenario({[&] { accelerator.run(pair.second); },
                                     [&] {
                                       run_plain_loop(pair.first, first.data(), second.data(),
                                                      theirs.data(), theirs.size());
                                     }},
                                    1);
      require_agreement(ours, theirs);
      const Samples ratios = speedups(seconds[0], seconds[1]);
      const double billions = static_cast<double>(count) / 1e9;
      table.row(name.c_str(),
                fmt::format("{:5.2f} {:5.2f}  {}", billions / median_of(seconds[0]),
                            billions / median_of(seconds[1]), ratios.text()),
                " >= 0.5", ratios.median() >= 0.5);
    }
  }
  return table.all_met();
}

}  // namespace caper::bench
