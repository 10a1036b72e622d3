#include "host/bindings/python/native/graph.hpp"

#include "host/bindings/python/native/view.hpp"

namespace caper::python {
namespace {

graph::Type type_named(const std::string& name) {
  for (int number = 0; number <= static_cast<int>(graph::Type::Bool); ++number) {
    const auto type = static_cast<graph::Type>(number);
    if (graph::name_of(type) == name) return type;
  }
  throw std::invalid_argument("a graph's input can't be " + name);
}

graph::Attribute attribute_from(const py::handle& value) {
  if (py::isinstance<py::int_>(value)) return value.cast<std::int64_t>();
  if (py::isinstance<py::float_>(value)) return value.cast<double>();
  if (py::isinstance<py::str>(value)) return value.cast<std::string>();
  if (!py::isinstance<py::list>(value)) return copy_of(value);
  const auto has = [&]<typename Kind>(const Kind& /*kind*/) {
    return std::any_of(value.begin(), value.end(),
                       [](const py::handle& each) { return py::isinstance<Kind>(each); });
  };
  if (has(py::str())) return value.cast<std::vector<std::string>>();
  if (has(py::float_())) return value.cast<std::vector<double>>();
  return graph::Shape(value.cast<std::vector<std::int64_t>>());
}

graph::Values apply_operator(graph::Graph& graph, const std::string& name,
                             const std::vector<std::optional<graph::Value>>& inputs,
                             std::size_t outputs, const py::dict& keywords, std::string layer) {
  graph::Values values;
  for (const std::optional<graph::Value>& each : inputs)
    values.push_back(each.value_or(graph::Value()));
  graph::Attributes attributes;
  for (const auto& [key, value] : keywords) attributes[py::str(key)] = attribute_from(value);
  return graph.apply_many(name, values, outputs, std::move(attributes), std::move(layer));
}

}  // namespace

graph::Array copy_of(const py::handle& array) {
  const View view = View::of(py::reinterpret_borrow<py::object>(array));
  return graph::Array::borrow(view.data, view.type, view.shape, view.strides).copy_as(view.type);
}

void bind_graph(py::module_& module) {
  const py::class_<graph::Value> values(module, "Value");
  py::class_<graph::Graph>(module, "Graph")
      .def(py::init())
      .def("input",
           [](graph::Graph& graph, std::string name, const std::string& type) {
             return graph.input({std::move(name), type_named(type)});
           })
      .def("constant",
           [](graph::Graph& graph, const py::object& array, const std::string& type) {
             return graph.constant(copy_of(array).copy_as(type_named(type)));
           })
      .def("apply", &apply_operator)
      .def("offload", &add_offloads)
      .def("output", py::overload_cast<std::string, graph::Value>(&graph::Graph::output));
}

}  // namespace caper::python
