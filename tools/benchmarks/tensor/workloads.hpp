// Jobs that both tensor AFUs can run, for comparing their cycles. The tests use them too.
#pragma once

#include <fmt/core.h>

#include <caper/tensor.hpp>
#include <cstdlib>
#include <random>

namespace caper::bench {

struct Workload {
  using Index = std::int64_t;

  /// Zeros, `misalignment` bytes into a page, and too far from all else to share a modelled one.
  tensor::Tensor array(tensor::DataType type, const tensor::Shape& shape,
                       std::size_t misalignment = 0) {
    constexpr std::size_t kPage = 65536;
    std::size_t bytes = tensor::size_of(type);
    for (const Index size : shape) bytes *= static_cast<std::size_t>(size);
    auto* start = memory.emplace_back(bytes + 5 * kPage).data();
    return {start + 3 * kPage - reinterpret_cast<std::uintptr_t>(start) % kPage + misalignment,
            type, shape};
  }

  std::string name;
  tensor::Job job{};
  std::vector<std::vector<char>> memory{};
};

struct MatmulShape {
  std::int64_t m, k, n;
  tensor::DataType type = tensor::DataType::BFloat16;
  bool transposed = false;
  std::size_t misalignment = 0;
  std::int64_t batch = 1;
};

inline Workload workload_of(const MatmulShape& shape) {
  using namespace tensor;
  const auto [m, k, n, type, transposed, misalignment, batch] = shape;
  const bool integer = type == DataType::Int8;
  Workload work{fmt::format("{} x {}x{}x{}, {} bytes{}{}", batch, m, k, n, size_of(type),
                            transposed ? ", b turned" : "",
                            misalignment != 0 ? ", misaligned" : "")};
  const Tensor b = transposed ? work.array(type, {n, k}, misalignment).transposed()
                              : work.array(type, {k, n}, misalignment);
  work.job = {{matmul(work.array(type, {batch, m, k}, misalignment), b,
                      work.array(integer ? DataType::Int32 : type, {batch, m, n}, misalignment),
                      {.bias = work.array(integer ? DataType::Int32 : type, {n})})},
              integer ? Precision::Int8 : Precision::BFloat16};
  return work;
}

struct ConvolutionShape {
  std::int64_t side, channels, filters, kernel, stride = 1;
  bool channels_last = true;
  std::int64_t groups = 1;

  [[nodiscard]] std::int64_t output_side() const { return (side + stride - 1) / stride; }
  [[nodiscard]] std::string text() const {
    return fmt::format("{0}x{0}x{1} to {2}, {3}x{3}/{4}, {5}", side, channels, filters, kernel,
                       stride, channels_last ? "NHWC" : "NCHW");
  }
};

inline Workload workload_of(const ConvolutionShape& shape) {
  using namespace tensor;
  constexpr DataType kType = DataType::Float32;
  Workload work{shape.text()};
  const auto image = [&](std::int64_t side, std::int64_t channels) {
    return shape.channels_last ? from_nhwc(work.array(kType, {1, side, side, channels}))
                               : work.array(kType, {1, channels, side, side});
  };
  const std::int64_t depth = shape.channels / shape.groups;
  const Tensor kernel =
      shape.channels_last
          ? from_hwck(work.array(kType, {shape.kernel, shape.kernel, depth, shape.filters}))
          : work.array(kType, {shape.filters, depth, shape.kernel, shape.kernel});
  work.job = {{convolution(image(shape.side, shape.channels), kernel,
                           image(shape.output_side(), shape.filters),
                           {.bias = work.array(kType, {shape.filters}),
                            .stride = {shape.stride, shape.stride},
                            .padding = Padding::all(shape.kernel / 2),
                            .groups = shape.groups,
                            .relu = true})},
              Precision::BFloat16};
  return work;
}

inline Workload embedding_workload(std::int64_t bags, std::int64_t entries, std::int64_t width,
                                   bool indexed) {
  using namespace tensor;
  constexpr std::int64_t kRows = 4096;
  Workload work{
      fmt::format("{} bags of {} rows of {}{}", bags, entries, width, indexed ? ", by index" : "")};
  const Tensor rows = work.array(DataType::Float32, {kRows, width + 4});
  const Tensor table = work.array(DataType::Pointer, indexed ? Shape{kRows} : Shape{bags, entries});
  const Tensor indices = work.array(DataType::Int64, {bags, entries});
  std::minstd_rand random;
  for (std::int64_t i = 0; i < (indexed ? kRows : bags * entries); ++i) {
    const auto row = static_cast<std::int64_t>(random() % kRows);
    static_cast<const void**>(const_cast<void*>(table.data()))[i] =
        rows.sliced(0, row, row + 1).data();
  }
  std::generate_n(static_cast<std::int64_t*>(const_cast<void*>(indices.data())), bags * entries,
                  [&] { return random() % kRows; });
  work.job = {{embedding(table, DataType::Float32, work.array(DataType::Float32, {bags, width}),
                         {.indices = indexed ? indices : Tensor()})},
              Precision::BFloat16};
  return work;
}

inline std::vector<Workload> small_workloads() {
  using enum tensor::DataType;
  std::vector<Workload> all;
  for (const MatmulShape& shape :
       std::initializer_list<MatmulShape>{{1, 1, 1},
                                          {16, 16, 16},
                                          {17, 33, 15, Float32},
                                          {64, 64, 64},
                                          {1, 256, 128, Float32},
                                          {1, 256, 128, Float32, true},
                                          {200, 8, 64, Float16},
                                          {3, 1000, 5},
                                          {128, 64, 1, Float32},
                                          {48, 96, 80, Int8},
                                          {31, 65, 47, Int8, true, 3},
                                          {40, 50, 60, Float32, false, 20},
                                          {16, 32, 32, BFloat16, false, 0, 6},
                                          {9, 20, 11, Float32, true, 4, 8}}) {
    all.push_back(workload_of(shape));
  }
  for (const ConvolutionShape& shape :
       std::initializer_list<ConvolutionShape>{{8, 16, 16, 3},
                                               {8, 16, 16, 3, 1, false},
                                               {16, 3, 16, 7, 2},
                                               {14, 32, 32, 1, 2},
                                               {10, 16, 8, 3, 1, false, 4}}) {
    all.push_back(workload_of(shape));
  }
  all.push_back(embedding_workload(16, 20, 32, false));
  all.push_back(embedding_workload(16, 20, 32, true));
  all.push_back(embedding_workload(3, 100, 64, true));
  return all;
}

/// One of each kind that only the C++ AFU has.
inline std::vector<Workload> vector_workloads() {
  using namespace tensor;
  std::vector<Workload> all;
  const auto add_one = [&](const auto& make) {
    Workload& work = all.emplace_back();
    const Operation operation =
        make([&](const Shape& shape) { return work.array(DataType::Float32, shape); });
    work.name = operation.name();
    work.job.operations = {operation};
  };
  add_one([](auto floats) { return add(floats({128, 768}), floats({768}), floats({128, 768})); });
  add_one([](auto floats) { return gelu(floats({100'000}), floats({100'000})); });
  add_one(
      [](auto floats) { return transform(floats({256, 320}).transposed(), floats({320, 256})); });
  add_one([](auto floats) { return softmax(floats({256, 128}), floats({256, 128})); });
  add_one(
      [](auto floats) { return reduce(floats({1000, 64}), Reduction::Mean, floats({64}), {0}); });
  add_one([](auto floats) { return max_pool(floats({1, 32, 56, 56}), floats({1, 32, 28, 28})); });
  add_one([](auto floats) {
    return lstm(floats({4, 2, 32}), floats({128, 32}), floats({128, 32}), floats({4, 2, 32}));
  });
  add_one([](auto floats) {
    return attention(floats({4, 32, 32}), floats({2, 96, 32}), floats({2, 96, 32}),
                     floats({4, 32, 32}));
  });
  return all;
}

}  // namespace caper::bench
