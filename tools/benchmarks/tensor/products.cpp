// Multiplies beside OpenBLAS and convolutions beside oneDNN: float32, one job for each call.
#include <cblas.h>

#include <numeric>
#include <oneapi/dnnl/dnnl.hpp>

#include "tools/benchmarks/tensor/parts.hpp"
#include "tools/benchmarks/tensor/workloads.hpp"

extern "C" void omp_set_num_threads(int threads);

namespace caper::bench {
namespace {

using namespace tensor;
using dnnl::memory;

constexpr double kProductTarget = 0.8;

struct Comparison {
  void report(const std::string& name, double multiply_adds, const std::vector<double>& ours,
              const std::vector<double>& theirs, const std::string& remark = {}) {
    const Samples ratios = speedups(ours, theirs);
    const auto gflops = [&](const std::vector<double>& seconds) {
      return 2e-9 * multiply_adds / median_of(seconds);
    };
    table.row(
        name.c_str(),
        fmt::format("{:5.1f} {:5.1f}  {} {}", gflops(ours), gflops(theirs), ratios.text(), remark),
        " >= 0.8", ratios.median() >= kProductTarget);
  }

  Table& table;
  const std::string& only;
  int threads;
  Accelerator accelerator{{.threads = static_cast<unsigned>(threads)}};
};

void compare_matmul(Comparison& comparison, int batch, int m, int k, int n, bool turned) {
  const std::string name = fmt::format("{} x {}x{}x{}{}, {}t", batch, m, k, n,
                                       turned ? ", b transposed" : "", comparison.threads);
  if (name.find(comparison.only) == std::string::npos) return;
  const std::vector<float> a = random_floats(batch * m * k), b = random_floats(batch * k * n);
  std::vector<float> ours = random_floats(batch * m * n), theirs = ours;
  const Operation operation =
      matmul(Tensor(a, {batch, m, k}), Tensor(b, turned ? Shape{batch, n, k} : Shape{batch, k, n}),
             Tensor(ours, {batch, m, n}), {.transpose_b = turned});
  const auto peer = [&] {
    for (std::ptrdiff_t i = 0; i < batch; ++i) {
      cblas_sgemm(CblasRowMajor, CblasNoTrans, turned ? CblasTrans : CblasNoTrans, m, n, k, 1,
                  a.data() + i * m * k, k, b.data() + i * k * n, turned ? k : n, 0,
                  theirs.data() + i * m * n, n);
    }
  };
  const auto seconds =
      scenario({[&] { comparison.accelerator.run(operation); }, peer}, comparison.threads);
  require_agreement(ours, theirs);
  comparison.report(name, 1.0 * batch * m * k * n, seconds[0], seconds[1]);
}

/// oneDNN on the program's arrays: as they are, or copied to and from the layouts that it prefers.
class PeerConvolution {
 public:
  PeerConvolution(const ConvolutionShape& shape, const std::array<float*, 4>& arrays,
                  bool as_they_are) {
    using Tag = memory::format_tag;
    const Tag image = shape.channels_last ? Tag::nhwc : Tag::nchw;
    const std::array<std::pair<memory::dims, Tag>, 4> given{
        {{{1, shape.channels, shape.side, shape.side}, image},
         {{shape.filters, shape.channels, shape.kernel, shape.kernel},
          shape.channels_last ? Tag::hwio : Tag::oihw},
         {{shape.filters}, Tag::x},
         {{1, shape.filters, shape.output_side(), shape.output_side()}, image}}};
    std::array<memory::desc, 4> asked;
    for (std::size_t i = 0; i < given.size(); ++i) {
      own_[i] =
          memory({given[i].first, memory::data_type::f32, given[i].second}, engine_, arrays[i]);
      asked[i] = {given[i].first, memory::data_type::f32, as_they_are ? given[i].second : Tag::any};
    }
    dnnl::post_ops relu;
    relu.append_eltwise(1, dnnl::algorithm::eltwise_relu, 0, 0);
    dnnl::primitive_attr attributes;
    attributes.set_post_ops(relu);
    const memory::dims padding{shape.kernel / 2, shape.kernel / 2};
    const dnnl::convolution_forward::primitive_desc chosen({dnnl::prop_kind::forward_inference,
                                                            dnnl::algorithm::convolution_direct,
                                                            asked[0],
                                                            asked[1],
                                                            asked[2],
                                                            asked[3],
                                                            {shape.stride, shape.stride},
                                                            padding,
                                                            padding},
                                                           attributes, engine_);
    convolution_ = dnnl::convolution_forward(chosen);
    const std::array wanted{chosen.src_desc(), chosen.weights_desc(), chosen.bias_desc(),
                            chosen.dst_desc()};
    for (std::size_t i = 0; i < given.size(); ++i) {
      used_[i] = wanted[i] == own_[i].get_desc() ? own_[i] : memory(wanted[i], engine_);
      if (used_[i] != own_[i])
        copies_[i] = i == 3 ? dnnl::reorder(used_[i], own_[i]) : dnnl::reorder(own_[i], used_[i]);
    }
  }

  void run(bool kernel_has_changed) {
    for (const std::size_t i : {0U, 1U}) {
      if (copies_[i] && (i == 0 || kernel_has_changed))
        copies_[i].execute(stream_, own_[i], used_[i]);
    }
    convolution_.execute(stream_, {{DNNL_ARG_SRC, used_[0]},
                                   {DNNL_ARG_WEIGHTS, used_[1]},
                                   {DNNL_ARG_BIAS, used_[2]},
                                   {DNNL_ARG_DST, used_[3]}});
    if (copies_[3]) copies_[3].execute(stream_, used_[3], own_[3]);
    stream_.wait();
  }

 private:
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  std::array<memory, 4> own_, used_;
  std::array<dnnl::reorder, 4> copies_;
  dnnl::convolution_forward convolution_;
};

void compare_convolution(Comparison& comparison, const ConvolutionShape& shape) {
  const std::string name = fmt::format("{}, {}t", shape.text(), comparison.threads);
  if (name.find(comparison.only) == std::string::npos) return;
  const auto [side, channels, filters, taps, stride, channels_last, groups] = shape;
  const std::int64_t out_side = shape.output_side();
  std::vector<float> x = random_floats(side * side * channels),
                     w = random_floats(filters * channels * taps * taps);
  std::vector<float> bias = random_floats(filters),
                     ours = random_floats(out_side * out_side * filters), theirs = ours;
  const auto image = [&](std::vector<float>& array, std::int64_t size, std::int64_t depth) {
    return shape.channels_last ? from_nhwc(Tensor(array, {1, size, size, depth}))
                               : Tensor(array, {1, depth, size, size});
  };
  const Operation operation =
      convolution(image(x, side, channels),
                  channels_last ? from_hwck(Tensor(w, {taps, taps, channels, filters}))
                                : Tensor(w, {filters, channels, taps, taps}),
                  image(ours, out_side, filters),
                  {.bias = Tensor(bias, {filters}),
                   .stride = {stride, stride},
                   .padding = Padding::all(taps / 2),
                   .relu = true});
  const std::array arrays{x.data(), w.data(), bias.data(), theirs.data()};
  PeerConvolution direct(shape, arrays, true), copying(shape, arrays, false);
  const auto seconds =
      scenario({[&] { comparison.accelerator.run(operation); }, [&] { direct.run(true); },
                [&] { copying.run(true); }, [&] { copying.run(false); }},
               comparison.threads);
  require_agreement(ours, theirs);
  const auto& better = seconds[median_of(seconds[1]) < median_of(seconds[2]) ? 1 : 2];
  comparison.report(
      name, static_cast<double>(ours.size()) * static_cast<double>(channels * taps * taps),
      seconds[0], better, fmt::format("[{:.2f}]", speedups(seconds[0], seconds[3]).median()));
}

/// Why neither peer could be the AFU's kernel: its sums would not be the systolic array's.
void compare_bits() {
  constexpr int kM = 128, kK = 1536, kN = 384;
  std::vector<float> a = random_floats(kM * kK), b = random_floats(kK * kN);
  for (auto* values : {&a, &b})
    std::ranges::transform(*values, values->begin(), [](float x) { return BFloat16(x); });
  std::vector<float> ours(kM * kN), theirs(ours.size());
  Accelerator().run(matmul(Tensor(a, {kM, kK}), Tensor(b, {kK, kN}), Tensor(ours, {kM, kN})),
                    Precision::BFloat16);
  const auto report = [&](const char* name) {
    require_agreement(ours, theirs);
    const double same = std::transform_reduce(ours.begin(), ours.end(), theirs.begin(), 0.0,
                                              std::plus(), std::equal_to());
    Table::row(name, fmt::format("{:.0f}", 100 * same / (kM * kN)));
  };
  cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, kM, kN, kK, 1, a.data(), kK, b.data(), kN,
              0, theirs.data(), kN);
  report("% of OpenBLAS's sums with the array's bits");
  dnnl::sgemm('N', 'N', kM, kN, kK, 1, a.data(), kK, b.data(), kN, 0, theirs.data(), kN);
  report("% of oneDNN's");
}

}  // namespace

bool race_products(const std::string& only) {
  fmt::print(
      "Wall clock, float32: GFLOPS of Caper and of the peer, and their ratio with its range.\n"
      "Multiplies are beside {}, and convolutions beside oneDNN {}.{}.\n"
      "In brackets: the ratio if oneDNN may keep its own copy of the kernel between calls.\n",
      openblas_get_config(), dnnl::version()->major, dnnl::version()->minor);
  Table table;
  for (const int threads : {1, 2}) {
    const Cores cores(threads);
    openblas_set_num_threads(threads);
    omp_set_num_threads(threads);
    Comparison comparison{table, only, threads};
    // MiniLM's layers for 128 tokens, its attention's two products, and ResNet-18's last layer.
    for (const bool turned : {false, true}) {
      for (const auto& [k, n] : {std::pair{384, 384}, {384, 1536}, {1536, 384}})
        compare_matmul(comparison, 1, 128, k, n, turned);
    }
    compare_matmul(comparison, 12, 128, 32, 128, true);
    compare_matmul(comparison, 12, 128, 128, 32, false);
    compare_matmul(comparison, 1, 1, 512, 1000, true);
    for (const bool channels_last : {false, true}) {
      for (ConvolutionShape shape : std::initializer_list<ConvolutionShape>{{224, 3, 64, 7, 2},
                                                                            {56, 64, 64, 3},
                                                                            {56, 64, 128, 3, 2},
                                                                            {56, 64, 128, 1, 2},
                                                                            {28, 128, 128, 3},
                                                                            {28, 128, 256, 3, 2},
                                                                            {28, 128, 256, 1, 2},
                                                                            {14, 256, 256, 3},
                                                                            {14, 256, 512, 3, 2},
                                                                            {14, 256, 512, 1, 2},
                                                                            {7, 512, 512, 3}}) {
        shape.channels_last = channels_last;
        compare_convolution(comparison, shape);
      }
    }
  }
  if (only.empty()) compare_bits();
  return table.all_met();
}

}  // namespace caper::bench
