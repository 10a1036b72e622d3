#include "host/bindings/python/native/operations.hpp"

#include <map>

#include "host/bindings/python/native/options.hpp"

namespace caper::python {
namespace {

using tensor::Operation;
using tensor::Tensor;

/// An operation's keywords. A tensor is a View or None.
struct Arguments {
  Tensor operator[](const char* name) const {
    const py::object view = keywords[name];
    return view.is_none() ? Tensor() : view.cast<const View&>().tensor();
  }
  Tensor output(const char* name) const {
    Tensor found = (*this)[name];
    if (found && !found.writable())
      throw std::invalid_argument(fmt::format("{} is read-only", name));
    return found;
  }
  float real(const char* name) const { return keyword<float>(keywords, name); }
  std::int64_t integer(const char* name) const { return keyword<std::int64_t>(keywords, name); }
  bool flag(const char* name) const { return keyword<bool>(keywords, name); }
  tensor::Pair pair(const char* name) const { return keyword<tensor::Pair>(keywords, name); }
  [[nodiscard]] tensor::Shape axes() const {
    return keyword<std::vector<std::int64_t>>(keywords, "axes");
  }
  template <typename Enum>
  Enum choice(const char* name, std::initializer_list<const char*> names) const {
    return choose<Enum>(name, keywords[name], names);
  }
  const Table& table(const char* name, decltype(&table_of_rows) make) {
    return tables.emplace_back(
        make(keywords[name].cast<std::vector<View>>(), keywords["out"].cast<const View&>()));
  }

  py::dict keywords;
  std::list<Table> tables{};
};

template <auto kMake>
Operation unary(Arguments& a) {
  return kMake(a["x"], a.output("out"));
}

template <auto kMake>
Operation binary(Arguments& a) {
  return kMake(a["a"], a["b"], a.output("out"));
}

Operation inverse_sqrt(Arguments& a) {
  return tensor::inverse_sqrt(a["x"], a.output("out"), a.real("epsilon"));
}

Operation relu(Arguments& a) { return tensor::relu(a["x"], a.output("out"), a.real("clip")); }

Operation leaky_relu(Arguments& a) {
  return tensor::leaky_relu(a["x"], a.output("out"), a.real("slope"), a.real("clip"));
}

Operation batch_norm(Arguments& a) {
  return tensor::batch_norm(a["x"], a["scale"], a["bias"], a.output("out"),
                            {.mean = a["mean"],
                             .variance = a["variance"],
                             .epsilon = a.real("epsilon"),
                             .axis = a.integer("axis")});
}

Operation softmax(Arguments& a) {
  return tensor::softmax(
      a["x"], a.output("out"),
      {.axis = a.integer("axis"), .log = a.flag("log"), .count = a.integer("count")});
}

template <auto kMake>
Operation norm(Arguments& a) {
  return kMake(a["x"], a.output("out"),
               {.scale = a["scale"],
                .bias = a["bias"],
                .epsilon = a.real("epsilon"),
                .axes = a.integer("axes")});
}

Operation l2_normalise(Arguments& a) {
  return tensor::l2_normalise(a["x"], a.output("out"), a.integer("axis"), a.real("epsilon"));
}

Operation reduce(Arguments& a) {
  const auto reduction =
      a.choice<tensor::Reduction>("reduction", {"sum", "mean", "min", "max", "argmin", "argmax"});
  return tensor::reduce(a["x"], reduction, a.output("out"), a.axes());
}

Operation moments(Arguments& a) {
  return tensor::moments(a["x"], a.output("mean"), a.output("variance"), a.axes(),
                         a.flag("sample"));
}

Operation calibrate(Arguments& a) {
  return tensor::calibrate(a["x"], a.output("scale"), a.output("zero_point"), a.axes());
}

Operation rotary(Arguments& a) {
  return tensor::rotary(a["x"], a["cosine"], a["sine"], a.output("out"), a.flag("interleaved"));
}

Operation matmul(Arguments& a) {
  return tensor::matmul(a["a"], a["b"], a.output("out"),
                        {.bias = a["bias"],
                         .transpose_a = a.flag("transpose_a"),
                         .transpose_b = a.flag("transpose_b"),
                         .scale = a.real("scale"),
                         .relu = a.flag("relu"),
                         .clip = a.real("clip"),
                         .compare = a.choice<tensor::Comparison>(
                             "compare", {"None", ">", ">=", "==", "!=", "<=", "<"}),
                         .scales = a["scales"],
                         .b_zero_points = a["b_zero_points"],
                         .a_scale = a["a_scale"],
                         .a_zero_point = a["a_zero_point"]});
}

tensor::Padding padding_in(const Arguments& a) {
  return {.before = a.pair("before"), .after = a.pair("after"), .automatic = a.flag("same")};
}

template <auto kMake>
Operation convolution(Arguments& a) {
  return kMake(a["x"], a["kernel"], a.output("out"),
               {.bias = a["bias"],
                .stride = a.pair("stride"),
                .padding = padding_in(a),
                .dilation = a.pair("dilation"),
                .groups = a.integer("groups"),
                .relu = a.flag("relu"),
                .clip = a.real("clip")});
}

template <auto kMake>
Operation pool(Arguments& a) {
  return kMake(a["x"], a.output("out"),
               {.kernel = a.pair("kernel"),
                .stride = a.pair("stride"),
                .padding = padding_in(a),
                .dilation = a.pair("dilation"),
                .count_padding = a.flag("count_padding")});
}

template <auto kMake>
Operation recurrent(Arguments& a) {
  return kMake(
      a["x"], a["input_weights"], a["hidden_weights"], a.output("out"),
      {.input_bias = a["input_bias"],
       .hidden_bias = a["hidden_bias"],
       .first_hidden = a["first_hidden"],
       .first_cell = a["first_cell"],
       .last_hidden = a.output("last_hidden"),
       .last_cell = a.output("last_cell"),
       .direction = a.choice<tensor::Direction>("direction", {"forward", "backward", "both"}),
       .gates = a.choice<tensor::GateOrder>("gates", {"onnx", "pytorch", "telum"}),
       .reset_before_linear = a.flag("reset_before_linear")});
}

tensor::AttentionOptions attention_options_in(const Arguments& a) {
  return {.mask = a["mask"],
          .causal = a.flag("causal"),
          .scale = keyword<std::optional<float>>(a.keywords, "scale"),
          .drop_nan = a.flag("drop_nan")};
}

Operation attention(Arguments& a) {
  return tensor::attention(a["query"], a["key"], a["value"], a.output("out"),
                           attention_options_in(a));
}

Operation paged_attention(Arguments& a) {
  const Table& keys = a.table("key_pages", table_of_pages);
  const Table& values = a.table("value_pages", table_of_pages);
  const tensor::PagedCache cache{.key_table = keys.tensor(),
                                 .value_table = values.tensor(),
                                 .key_page = keys.block,
                                 .value_page = values.block,
                                 .length = a.integer("length")};
  return tensor::paged_attention(a["query"], cache, a.output("out"), attention_options_in(a));
}

Operation embedding(Arguments& a) {
  const Table& rows = a.table("table", table_of_rows);
  return tensor::embedding(rows.tensor(), rows.block.type(), a.output("out"),
                           {.indices = a["indices"], .scale = a.real("scale")});
}

std::unique_ptr<HeldOperation> describe(const std::string& name, const py::dict& keywords) {
  static const std::map<std::string_view, Operation (*)(Arguments&)> kMakers = {
      {"add", binary<tensor::add>},
      {"subtract", binary<tensor::subtract>},
      {"multiply", binary<tensor::multiply>},
      {"divide", binary<tensor::divide>},
      {"minimum", binary<tensor::minimum>},
      {"maximum", binary<tensor::maximum>},
      {"log", unary<tensor::log>},
      {"exp", unary<tensor::exp>},
      {"sqrt", unary<tensor::sqrt>},
      {"inverse_sqrt", inverse_sqrt},
      {"relu", relu},
      {"leaky_relu", leaky_relu},
      {"gelu", unary<tensor::gelu>},
      {"gelu_erf", unary<tensor::gelu_erf>},
      {"tanh", unary<tensor::tanh>},
      {"sigmoid", unary<tensor::sigmoid>},
      {"transform", unary<tensor::transform>},
      {"batch_norm", batch_norm},
      {"softmax", softmax},
      {"layer_norm", norm<tensor::layer_norm>},
      {"rms_norm", norm<tensor::rms_norm>},
      {"l2_normalise", l2_normalise},
      {"reduce", reduce},
      {"moments", moments},
      {"calibrate", calibrate},
      {"distance", binary<tensor::distance>},
      {"rotary", rotary},
      {"matmul", matmul},
      {"convolution", convolution<tensor::convolution>},
      {"depthwise_convolution", convolution<tensor::depthwise_convolution>},
      {"max_pool", pool<tensor::max_pool>},
      {"average_pool", pool<tensor::average_pool>},
      {"lstm", recurrent<tensor::lstm>},
      {"gru", recurrent<tensor::gru>},
      {"attention", attention},
      {"paged_attention", paged_attention},
      {"embedding", embedding}};
  Arguments arguments{keywords};
  const Operation operation = kMakers.at(name)(arguments);
  return std::make_unique<HeldOperation>(
      HeldOperation{operation, keywords, std::move(arguments.tables)});
}

}  // namespace

void bind_operations(py::module_& module) {
  py::class_<HeldOperation>(module, "Operation").def(py::init(&describe));
}

}  // namespace caper::python
