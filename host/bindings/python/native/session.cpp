#include <caper/onnx.hpp>

#include "host/bindings/python/native/options.hpp"
#include "host/bindings/python/native/view.hpp"
#include "host/bindings/python/native/without_gil.hpp"

namespace caper::python {
namespace {

struct LoadedModel {
  graph::Session session;
  std::map<std::string, onnx::Labels> labels;
};

std::unique_ptr<LoadedModel> load_model(const py::bytes& source, bool is_path,
                                        const py::dict& keywords) {
  const graph::Options options{.accelerator = accelerator_options_from(keywords),
                               .precision = precision_from(keywords["precision"])};
  const auto bytes = static_cast<std::string_view>(source);
  WithoutGil released;
  onnx::Model model = is_path ? onnx::load(bytes) : onnx::parse(bytes);
  released.check_signals();
  return std::make_unique<LoadedModel>(
      LoadedModel{graph::Session(std::move(model.graph), options), std::move(model.labels)});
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

py::dict describe_labels(const LoadedModel& model) {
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

py::tuple run_model(LoadedModel& model, std::vector<std::string> outputs, const py::dict& arrays,
                    graph::KvCache* cache, bool measure_layers,
                    const py::function& note_conversion) {
  std::vector<View> held;
  graph::Feeds feeds;
  for (const auto& [key, array] : arrays) {
    const std::string name = py::str(key);
    feeds.emplace(name, borrow_input(name, array, held));
  }
  for (const graph::Port& port : model.session.inputs()) {
    const auto fed = feeds.find(port.name);
    if (fed == feeds.end() || fed->second.type() == port.type) continue;
    const graph::Array given = std::exchange(fed->second, graph::convert_input(port, fed->second));
    note_conversion(port.name, graph::name_of(given.type()), graph::name_of(port.type));
  }
  graph::Result result;
  {
    WithoutGil released;
    result = model.session.run(
        feeds, {.outputs = std::move(outputs),
                .cache = cache,
                .measure_layers = measure_layers,
                .progress = [&](std::size_t, std::size_t) { released.check_signals(); }});
    for (graph::Array& output : result.outputs) {
      const graph::Type type = graph::numpy_type(output.type());
      if (type != output.type()) output = output.copy_as(type);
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
  py::class_<LoadedModel>(module, "Session")
      .def(py::init(&load_model))
      .def("inputs", [](LoadedModel& model) { return describe_ports(model.session.inputs()); })
      .def("outputs", [](LoadedModel& model) { return describe_ports(model.session.outputs()); })
      .def("labels", &describe_labels)
      .def("cached_inputs", [](LoadedModel& model) { return model.session.cached_inputs(); })
      .def("precision",
           [](LoadedModel& model) { return precision_name(model.session.precision()); })
      .def("run", &run_model)
      .def("statistics", [](LoadedModel& model) { return statistics_of(model.session); });
}

}  // namespace caper::python
