// Fourier transforms, their windows and filters, and determinants: the operators that use Eigen.
#include <Eigen/LU>
#include <numbers>
#include <unsupported/Eigen/FFT>

#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/operators/term.hpp"

namespace caper::graph::detail {
namespace {

/// Along the last axis but one. The last has the real part, and perhaps the imaginary one.
struct Fourier {
  void operator()(const Views& in, const Views& out) const {
    const Index given = std::min(in[0].extent(-2), inverse && onesided ? length / 2 + 1 : length);
    const View taken = in[0].sliced(in[0].rank() - 2, 0, given);
    Cursor reader(taken);
    Cursor writer(out[0]);
    Eigen::FFT<double> fft;
    const auto size = static_cast<std::size_t>(length);
    std::vector<std::complex<double>> signal;
    std::vector<std::complex<double>> result;
    for (Index left = out[0].size(); left > 0; left -= out[0].extent(-2) * out[0].extent(-1)) {
      signal.assign(size, 0);
      for (std::size_t i = 0; std::cmp_less(i, given); ++i) {
        reader.read(reinterpret_cast<double*>(&signal[i]), taken.shape.back());
        if (inverse && onesided && i > 0 && 2 * i != size) signal[size - i] = std::conj(signal[i]);
      }
      // Eigen can't transform one element.
      size == 1 ? void(result = signal)
      : inverse ? fft.inv(result, signal)
                : fft.fwd(result, signal);
      for (const std::complex<double>& value :
           std::span(result).first(static_cast<std::size_t>(out[0].extent(-2))))
        writer.write(reinterpret_cast<const double*>(&value), out[0].shape.back());
    }
  }

  View emit(Tracer& tracer, const View& x) const {
    if (x.shape.back() != 1 && x.shape.back() != 2)
      refuse("the last axis of {} is not one real or complex number", text_of(x.shape));
    if (length < 1 || length > kMostElements) refuse("the length is {}", length);
    const Shape last = !onesided ? Shape{length, 2}
                       : inverse ? Shape{length, 1}
                                 : Shape{length / 2 + 1, 2};
    return tracer.on_host({x.type, joined(part_of(x.shape, 0, x.rank() - 2), last)}, {x}, *this);
  }

  Index length;
  bool inverse;
  bool onesided;
};

Views lower_dft(OperatorCall& call) {
  call.require_float();
  call.require_rank(0, 2);
  const std::size_t rank = call[0].rank();
  const std::size_t axis = axis_in(call[2] ? call.scalar_integer(2) : -2, rank);
  if (axis == rank - 1) refuse("the last axis holds the parts of one number");
  Fourier fourier{call[0].shape[axis], call.flag("inverse"), call.flag("onesided")};
  if (fourier.inverse && fourier.onesided) fourier.length = 2 * (fourier.length - 1);
  if (call[1]) fourier.length = call.scalar_integer(1);
  const Shape order = with_last({axis, rank - 1}, rank);
  return {fourier.emit(call.tracer, call[0].permuted(order)).permuted(inverse_of(order))};
}

Views lower_stft(OperatorCall& call) {
  call.require_float();
  call.require_rank(0, 2, 3);
  const View signal = call[0].rank() == 2 ? call[0].with_axis(2) : call[0];
  const Index step = call.scalar_integer(1);
  const Index length = call[3]   ? call.scalar_integer(3)
                       : call[2] ? call[2].size()
                                 : signal.shape[1];
  if (step < 1 || length < 1 || length > signal.shape[1])
    refuse("frames of {}, every {}, don't fit the signal {}", length, step, text_of(signal.shape));
  call.require_shape(2, {length});
  Term frames(call, signal.sliced(1, 0, (signal.shape[1] - length) / step + 1, step).with_axis(2));
  std::tie(frames.shape[2], frames.strides[2]) = std::pair(length, signal.strides[1]);
  if (call[2]) frames = frames * call[2].with_axis(1);
  return {Fourier{length, false, call.flag("onesided", true)}.emit(call.tracer, frames)};
}

Views lower_hamming_window(OperatorCall& call) {
  const Index size = call.scalar_integer(0);
  const auto period = static_cast<double>(call.flag("periodic", true) ? size : size - 1);
  const Term phases = positions(call, size).as(Type::Float64) * (2 * std::numbers::pi / period);
  return {(phases.of(Function::Cos) * -call.number("beta", 0.46F) + call.number("alpha", 0.54F))
              .as(call.type("output_datatype", Type::Float32))};
}

Views lower_mel_weight_matrix(OperatorCall& call) {
  const Index bands = count_of({call.scalar_integer(0)});
  const Index length = count_of({call.scalar_integer(1)});
  const auto mel = [&](std::size_t slot) {
    return std::log10(1 + call.tracer.number(call[slot]) / 700);
  };
  const Term mels = positions(call, bands + 2).as(Type::Float64) *
                        ((mel(4) - mel(3)) / static_cast<double>(bands + 2)) +
                    mel(3);
  const Term hertz = ((mels * std::numbers::ln10).of(Function::Exp) - 1) * 700;
  const Term edges =
      (hertz * static_cast<double>(length + 1) / call.tracer.number(call[2])).of(Function::Floor);
  const Term bins = positions(call, length / 2 + 1, 1).as(Type::Float64);
  const auto edge = [&](Index first) { return edges.like(edges.sliced(0, first, bands)); };
  // A triangle for each band, which is 1 at its centre even if a side has no width.
  const Term rise = (edge(1) - bins) / (edge(1) - edge(0)).of(Function::Maximum, 1);
  const Term fall = (bins - edge(1)) / (edge(2) - edge(1)).of(Function::Maximum, 1);
  return {(rise.of(Function::Maximum, fall) * -1 + 1)
              .of(Function::Relu)
              .as(call.type("output_datatype", Type::Float32))};
}

Views lower_det(OperatorCall& call) {
  call.require_float();
  call.require_rank(0, 2);
  const View& x = call[0];
  if (x.extent(-1) != x.extent(-2)) refuse("{} is not square", text_of(x.shape));
  const auto code = [](const Views& in, const Views& out) {
    Cursor reader(in[0]);
    std::vector<double> determinants = lanes<double>(out[0].size());
    Eigen::MatrixXd matrix(in[0].extent(-1), in[0].extent(-1));
    for (double& determinant : determinants) {
      reader.read(matrix.data(), matrix.size());
      determinant = matrix.size() == 0 ? 1 : matrix.fullPivLu().determinant();
    }
    Cursor(out[0]).write(determinants);
  };
  return {call.tracer.on_host({x.type, part_of(x.shape, 0, x.rank() - 2)}, call.in, code)};
}

constexpr auto kSignal = std::to_array<NativeOperator>({
    {"DFT", 1, 3, "inverse onesided", lower_dft},
    {"Det", 1, 1, "", lower_det},
    {"HammingWindow", 1, 1, "alpha beta output_datatype periodic", lower_hamming_window},
    {"MelWeightMatrix", 5, 5, "output_datatype", lower_mel_weight_matrix},
    {"STFT", 2, 4, "onesided", lower_stft},
});

}  // namespace

std::span<const NativeOperator> signal_operators() { return kSignal; }

}  // namespace caper::graph::detail
