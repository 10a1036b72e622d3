// The parts of caper._native. They are thin: defaults, shapes and types are in ../caper.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace caper::python {

namespace py = pybind11;

void bind_errors();
void bind_card(py::module_& module);
void bind_view(py::module_& module);
void bind_operations(py::module_& module);
void bind_accelerator(py::module_& module);
void bind_graph(py::module_& module);
void bind_session(py::module_& module);
void bind_scorer(py::module_& module);

/// Names and messages may quote a file that isn't UTF-8.
inline py::str text(std::string_view bytes) {
  PyObject* decoded =
      PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "backslashreplace");
  if (decoded == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(decoded);
}

}  // namespace caper::python
