// Options from Python's keywords, and counts back as keywords.
#pragma once

#include <fmt/core.h>

#include <caper/tensor.hpp>

#include "host/bindings/python/native/without_gil.hpp"

namespace caper::python {

/// The value of an enumeration that `name` stands for, given all their names in order.
template <typename Enum>
Enum choose(const char* what, const py::handle& name, std::initializer_list<const char*> names) {
  const std::string given = py::str(name);
  std::string all;
  for (const char* const& known : names) {
    if (given == known) return static_cast<Enum>(&known - names.begin());
    all += fmt::format("{}'{}'", all.empty() ? "" : ", ", known);
  }
  throw std::invalid_argument(fmt::format("{} is '{}', which is not one of {}", what, given, all));
}

template <typename T>
T keyword(const py::dict& keywords, const char* name) {
  const py::object value = keywords[name];
  try {
    return value.cast<T>();
  } catch (const py::cast_error&) {
    throw std::invalid_argument(fmt::format("{} can't be {}", name, std::string(py::repr(value))));
  }
}

std::optional<tensor::Precision> precision_from(const py::handle& name);
const char* precision_name(tensor::Precision precision);
CardOptions card_options_from(const py::dict& keywords);
tensor::Options accelerator_options_from(const py::dict& keywords);
py::dict keywords_of(const Statistics& statistics);

template <typename Counted>
py::dict statistics_of(Counted& counted) {
  Statistics statistics;
  {
    const WithoutGil released;
    statistics = counted.statistics();
  }
  return keywords_of(statistics);
}

}  // namespace caper::python
