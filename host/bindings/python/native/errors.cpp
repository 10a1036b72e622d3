#include <caper/forest.hpp>
#include <caper/graph.hpp>

#include "host/bindings/python/native/bindings.hpp"

namespace caper::python {
namespace {

py::object make_error(const char* kind, const std::exception& error) {
  return py::module_::import("caper._errors").attr(kind)(text(error.what()));
}

py::object make_card_error(const char* kind, const Error& error) {
  py::object made = make_error(kind, error);
  made.attr("address") = error.address();
  return made;
}

py::object python_error_for(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const tensor::OperationError& error) {
    py::object made = make_error("OperationError", error);
    made.attr("index") = error.index();
    return made;
  } catch (const graph::ModelError& error) {
    return make_error("ModelError", error);
  } catch (const forest::ModelError& error) {
    return make_error("ModelError", error);
  } catch (const graph::MismatchError& error) {
    return make_error("MismatchError", error);
  } catch (const graph::InputError& error) {
    return make_error("InputError", error);
  } catch (const std::invalid_argument& error) {
    return make_error("InputError", error);
  } catch (const OpenError& error) {
    return make_error("OpenError", error);
  } catch (const AllocationError& error) {
    return make_error("AllocationError", error);
  } catch (const AfuError& error) {
    py::object made =
        make_card_error(error.code() == kViolationError ? "ViolationError" : "AfuError", error);
    made.attr("code") = error.code();
    return made;
  } catch (const JobError& error) {
    py::object made = make_card_error("JobError", error);
    made.attr("status") = error.status();
    return made;
  } catch (const FaultError& error) {
    return make_card_error("FaultError", error);
  } catch (const BusyError& error) {
    return make_card_error("BusyError", error);
  } catch (const DetachedError& error) {
    return make_card_error("DetachedError", error);
  } catch (const Error& error) {
    return make_card_error("CardError", error);
  }
}

}  // namespace

void bind_errors() {
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 gives the signature.
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    const py::object error = python_error_for(thrown);
    PyErr_SetObject(py::type::handle_of(error).ptr(), error.ptr());
  });
}

}  // namespace caper::python
