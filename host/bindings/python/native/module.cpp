#include "host/bindings/python/native/bindings.hpp"

PYBIND11_MODULE(_native, module) {
  using namespace caper::python;
  module.attr("version") = CAPER_VERSION;
  bind_errors();
  bind_card(module);
  bind_view(module);
  bind_operations(module);
  bind_accelerator(module);
  bind_session(module);
  bind_scorer(module);
}
