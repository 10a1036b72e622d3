#pragma once

#include <list>

#include "host/bindings/python/native/tables.hpp"

namespace caper::python {

/// An operation, with all that it points to.
struct HeldOperation {
  tensor::Operation operation;
  py::dict arguments;
  std::list<Table> tables;
};

}  // namespace caper::python
