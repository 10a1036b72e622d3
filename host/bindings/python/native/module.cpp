#include <caper/region.h>

#include "host/bindings/python/native/bindings.hpp"

PYBIND11_MODULE(_native, module) {
  using namespace caper::python;
  module.attr("version") = CAPER_VERSION;
  module.def("begin_region", caper_region_begin);
  module.def("end_region", caper_region_end);
  bind_errors();
  bind_card(module);
  bind_view(module);
  bind_operations(module);
  bind_accelerator(module);
  bind_graph(module);
  bind_session(module);
  bind_scorer(module);
}
