// wick._native. It trusts the package's Python code to give it the types of _native.pyi.
#include "bindings/python/src/interrupt.h"
#include "bindings/python/src/model.h"
#include "bindings/python/src/values.h"

NB_MODULE(_native, module) {
  // A daemon thread may still hold a model when the interpreter exits.
  nanobind::set_leak_warnings(false);
  module.attr("VERSION") = WICK_VERSION;
  wick::python::CancelOnInterrupt::set_up();
  wick::python::define_values(module);
  wick::python::define_model(module);
  wick::python::define_session(module);
  wick::python::define_text(module);
}
