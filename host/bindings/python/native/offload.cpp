#include "host/bindings/python/native/graph.hpp"

namespace caper::python {
namespace {

py::object output_of(const graph::Array& array) {
  if (!array) return py::none();
  const graph::Type type = graph::numpy_type(array.type());
  return py::cast(type == array.type() ? array : array.copy_as(type));
}

py::object describe_attribute(const graph::Attribute& attribute) {
  if (const auto* array = std::get_if<graph::Array>(&attribute)) return output_of(*array);
  if (const auto* shape = std::get_if<graph::Shape>(&attribute))
    return py::cast(std::vector<std::int64_t>(*shape));
  return std::visit([](const auto& value) { return py::cast(value); }, attribute);
}

py::object describe_spec(const std::optional<graph::Spec>& spec) {
  if (!spec) return py::none();
  return py::make_tuple(graph::name_of(spec->type),
                        py::tuple(py::cast(std::vector<std::int64_t>(spec->shape))));
}

py::tuple describe_task(const graph::Task& task) {
  py::dict attributes;
  py::list inputs;
  py::list outputs;
  for (const auto& [name, value] : task.attributes)
    attributes[text(name)] = describe_attribute(value);
  for (const auto& spec : task.inputs) inputs.append(describe_spec(spec));
  for (const auto& spec : task.outputs) outputs.append(describe_spec(spec));
  return py::make_tuple(text(task.layer), task.operation, attributes, inputs, outputs);
}

/// A caper.Offload. A session calls it without the GIL.
class PythonUnit final : public graph::Unit {
 public:
  explicit PythonUnit(py::object offload)
      : offload_(std::move(offload)), place_(py::str(offload_.attr("place"))) {}
  PythonUnit(const PythonUnit&) = delete;
  PythonUnit& operator=(const PythonUnit&) = delete;
  ~PythonUnit() override {
    const PyGILState_STATE before = PyGILState_Ensure();
    Py_XDECREF(offload_.release().ptr());
    PyGILState_Release(before);
  }

  bool accepts(const graph::Task& task) override {
    const py::gil_scoped_acquire held;
    return py::bool_(offload_.attr("_is_accepted")(describe_task(task)));
  }

  std::vector<graph::Array> run(const graph::Task& task,
                                const std::vector<graph::Array>& inputs) override {
    const py::gil_scoped_acquire held;
    py::list operands;
    for (const graph::Array& input : inputs) operands.append(output_of(input));
    std::vector<graph::Array> results;
    const py::list given = offload_.attr("_compute")(describe_task(task), operands);
    for (const py::handle result : given) results.push_back(copy_of(result));
    return results;
  }

  void passed(const graph::Task& task, double error) override {
    const py::gil_scoped_acquire held;
    offload_.attr("_passed")(describe_task(task), error);
  }

  [[nodiscard]] std::string place() const override { return place_; }

  [[nodiscard]] Statistics statistics() const override {
    const py::gil_scoped_acquire held;
    Statistics counts;
    std::tie(counts.cycles, counts.seconds, counts.bytes_read, counts.bytes_written) =
        offload_.attr("_counts")()
            .cast<std::tuple<std::uint64_t, double, std::uint64_t, std::uint64_t>>();
    return counts;
  }

 private:
  py::object offload_;
  std::string place_;
};

}  // namespace

std::vector<std::size_t> add_offloads(graph::Graph& graph, const py::list& offloads) {
  using Names = std::vector<std::string>;
  std::vector<std::size_t> chosen;
  for (const py::handle each : offloads) {
    graph::Offload offload{
        .unit = std::make_shared<PythonUnit>(py::reinterpret_borrow<py::object>(each)),
        .operations = each.attr("operations").cast<Names>(),
        .layers = each.attr("layers").cast<Names>(),
        .tolerance = graph::Tolerance{each.attr("rtol").cast<std::optional<double>>(),
                                      each.attr("atol").cast<std::optional<double>>()}};
    if (!py::bool_(each.attr("check"))) offload.tolerance.reset();
    chosen.push_back(graph::offload(graph, offload));
  }
  return chosen;
}

}  // namespace caper::python
