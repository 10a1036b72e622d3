#pragma once

#include <list>

#include "tables.hpp"

namespace caper::python {

/// An operation, with all that it points to.
struct HeldOperation {
  tensor::Operation operation;
  py::dict arguments;
  std::list<Table> tables;
};

}  // namespace caper::python
