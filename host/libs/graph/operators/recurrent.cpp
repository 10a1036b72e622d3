// RNN, LSTM and GRU: one operation where the card has that form, and otherwise a step at a time.
#include <algorithm>

#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/operators/operators.hpp"

namespace caper::graph::detail {
namespace {

struct Activation {
  std::string name;
  double alpha = 0;
  double beta = 0;
};

View activated(Tracer& tracer, const Activation& activation, const View& x) {
  using enum Function;
  const auto& [name, alpha, beta] = activation;
  const auto line = [&](const View& y, double slope, double height) {
    return tracer.map_with(Add, tracer.map_with(Multiply, y, slope), height);
  };
  const auto above = [&](double threshold, const View& otherwise) {
    const View passes = tracer.map(Greater, {x, tracer.scalar(threshold, x.type)}, Type::Bool);
    return tracer.map(Where, {passes, x, otherwise});
  };
  if (name == "sigmoid") return tracer.map(Sigmoid, {x});
  if (name == "tanh") return tracer.map(Tanh, {x});
  if (name == "relu") return tracer.map(Relu, {x});
  if (name == "softplus") return tracer.map(Softplus, {x});
  if (name == "affine") return line(x, alpha, beta);
  if (name == "leakyrelu") return tracer.map(LeakyRelu, {x}, {}, {.factor = alpha});
  if (name == "thresholdedrelu") return above(alpha, tracer.scalar(0, x.type));
  if (name == "scaledtanh") return line(tracer.map(Tanh, {line(x, beta, 0)}), alpha, 0);
  if (name == "hardsigmoid") return tracer.map(Relu, {line(x, alpha, beta)}, {}, {.clip = 1});
  if (name == "elu") return above(0, line(tracer.map(Exp, {x}), alpha, -alpha));
  if (name == "softsign")
    return tracer.map(Divide, {x, tracer.map_with(Add, tracer.map(Abs, {x}), 1)});
  refuse("there is no activation {}", name);
}

/// Each that has parameters takes the next ones of the two lists.
std::vector<Activation> activations_of(const OperatorCall& call, std::vector<std::string> names) {
  static const std::map<std::string, std::vector<double>> kDefaults{
      {"affine", {1, 0}},     {"leakyrelu", {0.01F}},       {"thresholdedrelu", {1}},
      {"scaledtanh", {1, 1}}, {"hardsigmoid", {0.2F, 0.5}}, {"elu", {1}}};
  if (auto given = call.texts("activations"); !given.empty()) {
    // An RNN's default names two, even for one direction.
    if (names.size() == 1 && given.size() == 2) given.pop_back();
    if (given.size() != names.size())
      refuse("it takes {} activations, not {}", names.size(), given.size());
    names = given;
  }
  const std::array lists{call.numbers("activation_alpha"), call.numbers("activation_beta")};
  std::array<std::size_t, 2> taken{};
  std::vector<Activation> activations;
  for (std::string& name : names) {
    for (char& letter : name)
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    std::vector<double> values =
        kDefaults.contains(name) ? kDefaults.at(name) : std::vector<double>();
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (taken[i] < lists[i].size()) values[i] = lists[i][taken[i]++];
    }
    values.resize(2);
    activations.push_back({name, values[0], values[1]});
  }
  return activations;
}

class Recurrence {
 public:
  /// An RNN has 1 gate, a GRU 3 and an LSTM 4.
  Recurrence(OperatorCall& call, Index gates)
      : call_(call), tracer_(call.tracer), gates_(gates), lstm_(gates == 4) {
    call.require_float();
    for (const std::size_t slot : {kX, kW, kR, kHidden, kCell}) call.require_rank(slot, 3, 3);
    const std::string direction = call.text("direction", "forward");
    if (direction != "forward" && direction != "reverse" && direction != "bidirectional") {
      refuse("there is no direction {}", direction);
    }
    directions_ = direction == "bidirectional" ? 2 : 1;
    reverse_ = direction == "reverse";
    x_ = time_first(call[kX]);
    hidden_ = call[kR].shape[2];
    width_ = hidden_ * gates;
    check_inputs();
    std::vector<std::string> usual;
    for (Index each = 0; each < directions_; ++each) {
      if (gates > 1) usual.emplace_back("sigmoid");
      usual.insert(usual.end(), lstm_ ? 2 : 1, "tanh");
    }
    activations_ = activations_of(call, usual);
    plain_ = std::ranges::equal(activations_, usual, {}, &Activation::name) && !call.has("clip") &&
             !call.flag("input_forget") && !call[kPeepholes] && gates > 1;
  }

  Views lower() {
    const Index time = x_.shape[0];
    const Index batch = x_.shape[1];
    const bool batch_first = call_.flag("layout");
    const View y = tracer_.temporary(x_.type, {time, directions_, batch, hidden_},
                                     batch_first ? Shape{2, 0, 1, 3} : Shape());
    Views out{y};
    for (int state = 0; state < (lstm_ ? 2 : 1); ++state) {
      out.push_back(tracer_.temporary(x_.type, {directions_, batch, hidden_},
                                      batch_first ? Shape{1, 0, 2} : Shape()));
    }
    const View lengths = short_lengths();
    if (!plain_ || lengths || !tracer_.try_emit(whole_step(out))) {
      for (Index direction = 0; direction < directions_; ++direction)
        unroll(direction, lengths, out);
    }
    if (batch_first) out[0] = y.permuted({2, 0, 1, 3});
    for (std::size_t state = 1; state < out.size(); ++state) out[state] = time_first(out[state]);
    return out;
  }

 private:
  enum Slot : std::uint8_t { kX, kW, kR, kBiases, kLengths, kHidden, kCell, kPeepholes };

  [[nodiscard]] View time_first(const View& view) const {
    return view && call_.flag("layout") ? view.permuted({1, 0, 2}) : view;
  }

  void check_inputs() const {
    if (call_.integer("hidden_size", hidden_) != hidden_)
      refuse("hidden_size is not that of the weights");
    call_.require_one_type(kX, kLengths);
    const Index batch = x_.shape[1];
    call_.require_shape(kW, {directions_, width_, x_.shape[2]});
    call_.require_shape(kR, {directions_, width_, hidden_});
    call_.require_shape(kBiases, {directions_, 2 * width_});
    call_.require_shape(kLengths, {batch});
    call_.require_shape(kPeepholes, {directions_, 3 * hidden_});
    for (const std::size_t slot : {kHidden, kCell}) {
      call_.require_shape(slot, call_.flag("layout") ? Shape{batch, directions_, hidden_}
                                                     : Shape{directions_, batch, hidden_});
    }
  }

  /// The sequences' lengths as a column, unless all are known to be whole.
  View short_lengths() {
    const View& lengths = call_[kLengths];
    if (!lengths) return {};
    if (is_float(lengths.type)) refuse("the lengths are {}, not int32", name_of(lengths.type));
    if (tracer_.program.is_constant(lengths) &&
        std::ranges::count(tracer_.integers(lengths), x_.shape[0]) == lengths.size())
      return {};
    const auto checked = [time = x_.shape[0]](const Views& in, const Views& out) {
      const std::vector<Index> all = read_all<Index>(in[0]);
      for (const Index length : all) {
        if (length < 0 || length > time) refuse("a length is {}, not from 0 to {}", length, time);
      }
      Cursor(out[0]).write(all);
    };
    return tracer_.on_host({Type::Int64, {lengths.size(), 1}}, {lengths}, checked);
  }

  [[nodiscard]] View bias(Index half) const {
    return call_[kBiases] ? call_[kBiases].sliced(1, half * width_, width_) : View();
  }

  [[nodiscard]] Step whole_step(const Views& out) const {
    using enum tensor::Direction;
    return {.kind = lstm_ ? Kind::Lstm : Kind::Gru,
            .in = {x_, call_[kW], call_[kR], bias(0), bias(1), time_first(call_[kHidden]),
                   time_first(call_[kCell])},
            .out = out,
            .direction = directions_ == 2 ? Both
                         : reverse_       ? Backward
                                          : Forward,
            .reset_before_linear = !lstm_ && !call_.flag("linear_before_reset")};
  }

  [[nodiscard]] View own(const View& view) const { return view ? view.at(0, direction_) : view; }

  /// Of the gates from `first` on, along the last axis.
  [[nodiscard]] View gates(const View& view, Index first, Index count = 1) const {
    return view ? view.sliced(view.rank() - 1, first * hidden_, count * hidden_) : view;
  }

  View add(const View& a, const View& b) { return tracer_.map(Function::Add, {a, b}); }
  View multiply(const View& a, const View& b) { return tracer_.map(Function::Multiply, {a, b}); }
  View complement(const View& x) {
    return tracer_.map(Function::Subtract, {tracer_.scalar(1, x.type), x});
  }

  View activate(std::size_t which, View x) {
    if (call_.has("clip") && which < 2) {
      const double limit = call_.number("clip", 0);
      x = tracer_.map_with(Function::Minimum, tracer_.map_with(Function::Maximum, x, -limit),
                           limit);
    }
    const auto first =
        static_cast<std::size_t>(direction_ * std::ssize(activations_) / directions_);
    return activated(tracer_, activations_[first + which], x);
  }

  View from_state(const View& state, Index first, Index count) {
    return tracer_.matmul(state, gates(own(call_[kR]).transposed(), first, count),
                          gates(own(bias(1)), first, count));
  }

  /// The gates are input, output, forget and cell.
  Views lstm_step(const View& fed, const Views& state) {
    const View sums = add(fed, from_state(state[0], 0, 4));
    const auto gate = [&](Index which, const View& cell) {
      const View peephole = gates(own(call_[kPeepholes]), which);
      return activate(
          0, peephole ? add(gates(sums, which), multiply(cell, peephole)) : gates(sums, which));
    };
    const View input = gate(0, state[1]);
    const View forget = call_.flag("input_forget") ? complement(input) : gate(2, state[1]);
    const View cell = add(multiply(forget, state[1]), multiply(input, activate(1, gates(sums, 3))));
    return {multiply(gate(1, cell), activate(2, cell)), cell};
  }

  /// The gates are update, reset and hidden.
  Views gru_step(const View& fed, const View& state) {
    const View both = activate(0, add(gates(fed, 0, 2), from_state(state, 0, 2)));
    const View update = gates(both, 0);
    const View recalled = call_.flag("linear_before_reset")
                              ? multiply(gates(both, 1), from_state(state, 2, 1))
                              : from_state(multiply(gates(both, 1), state), 2, 1);
    const View candidate = activate(1, add(gates(fed, 2), recalled));
    return {add(multiply(complement(update), candidate), multiply(update, state))};
  }

  void unroll(Index direction, const View& lengths, const Views& out) {
    direction_ = direction;
    const View zero = tracer_.scalar(0, x_.type);
    const View fed = tracer_.matmul(x_, own(call_[kW]).transposed(), own(bias(0)));
    Views state;
    for (std::size_t i = 1; i < out.size(); ++i) {
      const View first = own(time_first(call_[kHidden + i - 1]));
      state.push_back(first ? tracer_.cast(first, x_.type)
                            : zero.broadcast({x_.shape[1], hidden_}));
    }
    const Index time = out[0].size() == 0 ? 0 : x_.shape[0];
    for (Index done = 0; done < time; ++done) {
      const Index now = reverse_ || direction == 1 ? time - 1 - done : done;
      const View input = fed.at(0, now);
      Views next = lstm_         ? lstm_step(input, state)
                   : gates_ == 3 ? gru_step(input, state[0])
                                 : Views{activate(0, add(input, from_state(state[0], 0, 1)))};
      View output = next[0];
      if (lengths) {
        const View moment = tracer_.scalar(static_cast<double>(now), lengths.type);
        const View in_sequence = tracer_.map(Function::Greater, {lengths, moment}, Type::Bool);
        output = tracer_.map(Function::Where, {in_sequence, output, zero});
        for (std::size_t i = 0; i < next.size(); ++i) {
          next[i] = tracer_.map(Function::Where, {in_sequence, next[i], state[i]});
        }
      }
      tracer_.copy(output, own(out[0].at(0, now)));
      state = next;
    }
    for (std::size_t i = 0; i < state.size(); ++i) {
      // A sequence of no steps has no last state, and ONNX Runtime gives zeros.
      const View last =
          lengths ? tracer_.map(Function::Where, {lengths, state[i], zero}) : state[i];
      tracer_.copy(last, own(out[i + 1]));
    }
  }

  OperatorCall& call_;
  Tracer& tracer_;
  Index gates_;
  bool lstm_;
  bool reverse_ = false;
  bool plain_ = false;
  View x_;
  Index directions_ = 1;
  Index direction_ = 0;
  Index hidden_ = 0;
  Index width_ = 0;
  std::vector<Activation> activations_;
};

template <Index kGates>
Views lower_recurrent(OperatorCall& call) {
  return Recurrence(call, kGates).lower();
}

constexpr auto kRecurrent = std::to_array<NativeOperator>({
    {"GRU", 3, 6,
     "activation_alpha activation_beta activations clip direction hidden_size layout "
     "linear_before_reset",
     lower_recurrent<3>, 2},
    {"LSTM", 3, 8,
     "activation_alpha activation_beta activations clip direction hidden_size input_forget layout",
     lower_recurrent<4>, 3},
    {"RNN", 3, 6, "activation_alpha activation_beta activations clip direction hidden_size layout",
     lower_recurrent<1>, 2},
});

}  // namespace

std::span<const NativeOperator> recurrent_operators() { return kRecurrent; }

}  // namespace caper::graph::detail
