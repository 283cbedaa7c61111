#pragma once

#include <wick/model.h>

#include "bindings/python/src/calls.h"

namespace wick::python {

/// A model, with the bytes objects that it borrows. Whatever is made from it keeps a copy.
struct HeldModel {
  nb::object buffers;
  Model model;
};

void define_model(nb::module_& module);
void define_session(nb::module_& module);
void define_text(nb::module_& module);

}  // namespace wick::python
