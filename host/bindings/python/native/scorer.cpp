#include <caper/forest.hpp>

#include "host/bindings/python/native/options.hpp"
#include "host/bindings/python/native/view.hpp"
#include "host/bindings/python/native/without_gil.hpp"

namespace caper::python {
namespace {

std::unique_ptr<forest::Scorer> open_scorer(const std::string& path, const py::dict& keywords) {
  const forest::Options options{.afu = keyword<std::string>(keywords, "afu"),
                                .card = card_options_from(keywords),
                                .rows_in_flight = keyword<unsigned>(keywords, "rows_in_flight")};
  const WithoutGil released;
  return std::make_unique<forest::Scorer>(forest::Model::load(path), options);
}

py::list texts(const std::vector<std::string>& names) {
  py::list list;
  for (const std::string& name : names) list.append(text(name));
  return list;
}

/// Names are bytes, as they need not be UTF-8.
py::list categories_of(const forest::Model& model) {
  py::list lists;
  for (const std::vector<forest::Category>& column : model.categories()) {
    py::list list;
    for (const forest::Category& category : column) {
      const auto* name = std::get_if<std::string>(&category);
      list.append(name != nullptr ? py::bytes(*name) : py::cast(category));
    }
    lists.append(list);
  }
  return lists;
}

py::dict describe_forest(const forest::Scorer& scorer) {
  const forest::Model& model = scorer.model();
  py::dict described;
  described["features"] = model.features();
  described["feature_names"] = texts(model.feature_names());
  described["format"] = std::array{"xgboost", "lightgbm", "onnx", "pmml"}.at(
      static_cast<std::size_t>(model.format()));
  described["takes_wider_rows"] = model.takes_wider_rows();
  described["categories"] = categories_of(model);
  described["category_types"] = model.category_types();
  described["is_multilabel"] = model.is_multilabel();
  described["outputs"] = model.outputs();
  described["raw_outputs"] = model.raw_outputs();
  described["trees"] = model.trees();
  described["is_classifier"] = model.is_classifier();
  described["classes"] = model.class_names().empty() ? py::cast(model.classes())
                                                     : py::object(texts(model.class_names()));
  return described;
}

forest::Rows rows_in(const View& view) {
  if (view.type != graph::Type::Float32 && view.type != graph::Type::Float64) {
    throw std::invalid_argument(
        fmt::format("the rows are {}, not float32 or float64", graph::name_of(view.type)));
  }
  if (!view.is_aligned()) throw std::invalid_argument("the rows are not aligned: pass a copy");
  return {.data = view.data,
          .is_double = view.type == graph::Type::Float64,
          .count = view.shape.at(0),
          .features = view.shape.at(1),
          .row_stride = view.strides.at(0),
          .feature_stride = view.strides.at(1)};
}

template <typename T>
std::span<T> output_in(const View& view, const View& rows) {
  const graph::Array array = graph::Array::borrow(view.data, view.type, view.shape, view.strides);
  if (!view.writable) throw std::invalid_argument("the output is read-only");
  if (view.type != graph::type_of<T>() || !array.is_row_major() || !view.is_aligned()) {
    throw std::invalid_argument(fmt::format("the output must be {}, row-major and aligned",
                                            graph::name_of(graph::type_of<T>())));
  }
  if (view.may_overlap(rows)) throw std::invalid_argument("the output overlaps the rows");
  return array.values<T>();
}

std::tuple<std::uint64_t, double, std::uint64_t> score_rows(forest::Scorer& scorer,
                                                            const View& rows, const View& scores,
                                                            const View* classes, bool raw) {
  WithoutGil released;
  const forest::Report report =
      scorer.score(rows_in(rows), output_in<double>(scores, rows),
                   {.raw = raw,
                    .classes = classes != nullptr ? output_in<std::int64_t>(*classes, rows)
                                                  : std::span<std::int64_t>(),
                    .poll = [&] { released.check_signals(); }});
  return {report.cycles, report.seconds, report.nodes_visited};
}

}  // namespace

void bind_scorer(py::module_& module) {
  py::class_<forest::Scorer>(module, "Scorer")
      .def(py::init(&open_scorer))
      .def("describe", &describe_forest)
      .def("score", &score_rows)
      .def("statistics", &statistics_of<forest::Scorer>);
}

}  // namespace caper::python
