#include <caper/onnx.hpp>

#include "host/bindings/python/native/options.hpp"
#include "host/bindings/python/native/view.hpp"
#include "host/bindings/python/native/without_gil.hpp"

namespace caper::python {
namespace {

onnx::Model load_model(const py::bytes& source, bool is_path, std::set<std::string> fed) {
  const auto bytes = static_cast<std::string_view>(source);
  const onnx::LoadOptions options{.fed = std::move(fed)};
  const WithoutGil released;
  return is_path ? onnx::load(bytes, options) : onnx::parse(bytes, options);
}

/// It empties the graph, so that the weights are not held twice.
graph::Session open_session(graph::Graph& graph, const py::dict& keywords) {
  graph::Options options{.accelerator = accelerator_options_from(keywords),
                         .precision = precision_from(keywords["precision"])};
  if (keywords.contains("host_only")) {
    tensor::Capabilities& left = options.accelerator.capabilities;
    for (const tensor::Feature feature : left.features()) left = left.without(feature);
  }
  const WithoutGil released;
  return graph::Session(std::move(graph), options);
}

py::list describe_ports(const std::vector<graph::Port>& ports) {
  py::list described;
  for (const graph::Port& port : ports) {
    py::list shape;
    for (const graph::Dimension& each : port.shape.value_or(std::vector<graph::Dimension>())) {
      shape.append(each.size || each.name.empty() ? py::cast(each.size) : text(each.name));
    }
    described.append(py::make_tuple(text(port.name), graph::name_of(port.type), shape));
  }
  return described;
}

py::dict describe_labels(const onnx::Model& model) {
  py::dict described;
  for (const auto& [output, labels] : model.labels) {
    py::list values = py::cast(labels.numbers);
    for (const std::string& name : labels.names) values.append(text(name));
    described[text(output)] = py::make_tuple(labels.of_columns, values);
  }
  return described;
}

py::dict describe_report(const graph::Report& report) {
  py::list layers;
  for (const graph::Layer& layer : report.layers) {
    layers.append(py::make_tuple(text(layer.name), text(layer.operation), text(layer.place),
                                 text(layer.why_host), layer.cycles, layer.bytes, layer.utilisation,
                                 layer.host_seconds));
  }
  py::dict described;
  described["layers"] = layers;
  described["lists"] = report.lists;
  described["intermediate_bytes"] = report.intermediate_bytes;
  described["bytes_without_reuse"] = report.bytes_without_reuse;
  described["cycles"] = report.cycles;
  described["seconds"] = report.seconds;
  described["bytes_read"] = report.bytes_read;
  described["bytes_written"] = report.bytes_written;
  described["host_layers"] = report.host_layers;
  described["host_seconds"] = report.host_seconds;
  described["latency"] = report.latency();
  return described;
}

py::buffer_info buffer_of(graph::Array& array) {
  // In the order of graph::Type. No output is left as bfloat16.
  constexpr std::string_view kFormats = "feHdbhilBHIL?";
  const auto size = static_cast<py::ssize_t>(graph::size_of(array.type()));
  std::vector<py::ssize_t> strides;
  for (const std::int64_t stride : array.strides()) strides.push_back(stride * size);
  return {array.data(),
          size,
          std::string(1, kFormats.at(static_cast<std::size_t>(array.type()))),
          std::ssize(strides),
          std::vector<py::ssize_t>(array.shape()),
          strides};
}

graph::Array borrow_input(const std::string& name, const py::handle& array,
                          std::vector<View>& held) {
  try {
    const View& view = held.emplace_back(View::of(py::reinterpret_borrow<py::object>(array)));
    if (!view.is_aligned()) throw std::invalid_argument("the array is not aligned: pass a copy");
    return graph::Array::borrow(view.data, view.type, view.shape, view.strides);
  } catch (const std::invalid_argument& error) {
    throw graph::InputError("the input " + name, error.what());
  }
}

py::tuple run_model(graph::Session& session, std::vector<std::string> outputs,
                    const py::dict& arrays, graph::KvCache* cache, bool measure_layers,
                    bool keep_types, const py::object& note_conversion, const py::object& poll) {
  std::vector<View> held;
  graph::Feeds feeds;
  for (const auto& [key, array] : arrays) {
    const std::string name = py::str(key);
    feeds.emplace(name, borrow_input(name, array, held));
  }
  for (const graph::Port& port : session.inputs()) {
    const auto fed = feeds.find(port.name);
    if (fed == feeds.end() || fed->second.type() == port.type) continue;
    const graph::Array given = std::exchange(fed->second, graph::convert_input(port, fed->second));
    note_conversion(port.name, graph::name_of(given.type()), graph::name_of(port.type));
  }
  graph::Result result;
  {
    WithoutGil released;
    const auto progress = [&](std::size_t, std::size_t) {
      released.check_signals();
      if (poll.is_none()) return;
      const py::gil_scoped_acquire gil;
      poll();
    };
    result = session.run(feeds, {.outputs = std::move(outputs),
                                 .cache = cache,
                                 .measure_layers = measure_layers,
                                 .progress = progress});
    for (graph::Array& output : result.outputs) {
      const graph::Type type = graph::numpy_type(output.type());
      if (type != output.type() && !keep_types) output = output.copy_as(type);
    }
  }
  py::list named;
  for (std::size_t i = 0; i < result.outputs.size(); ++i) {
    named.append(py::make_tuple(text(result.names[i]), std::move(result.outputs[i])));
  }
  return py::make_tuple(named, std::move(result.report));
}

}  // namespace

void bind_session(py::module_& module) {
  py::class_<graph::Array>(module, "Output", py::buffer_protocol()).def_buffer(&buffer_of);
  py::class_<graph::Report>(module, "Report").def("describe", &describe_report);
  py::class_<graph::KvCache>(module, "KvCache")
      .def(py::init())
      .def("length", &graph::KvCache::length)
      .def("pages", &graph::KvCache::pages)
      .def("truncate", &graph::KvCache::truncate);
  module.def("supports", &onnx::supports);
  py::class_<onnx::Model>(module, "Model")
      .def(py::init(&load_model))
      .def_readonly("graph", &onnx::Model::graph)
      .def("labels", &describe_labels)
      .def("initialisers",
           [](const onnx::Model& model) { return describe_ports(model.initialisers); });
  py::class_<graph::Session>(module, "Session")
      .def(py::init(&open_session))
      .def("inputs", [](graph::Session& session) { return describe_ports(session.inputs()); })
      .def("outputs", [](graph::Session& session) { return describe_ports(session.outputs()); })
      .def("cached_inputs", &graph::Session::cached_inputs)
      .def("precision", [](graph::Session& session) { return precision_name(session.precision()); })
      .def("run", &run_model)
      .def("statistics", &statistics_of<graph::Session>);
}

}  // namespace caper::python
