#include <new>

#include <wick/embedded.h>

#include "runtime/dim_order.h"
#include "runtime/message.h"

namespace wick {
namespace {

Status check_loaded(const Method& method, Diagnostic& diag) {
  WICK_CHECK(diag, method.is_loaded(), InvalidArgument,
             "the method is not loaded.\nCall its load function first.");
  return Status::Ok;
}

}  // namespace

EmbeddedMethod& CMethod::start() {
  if (method_ == nullptr) method_ = new (room_) EmbeddedMethod;
  return *method_;
}

Status CMethod::reset_state(Diagnostic& diag) {
  WICK_TRY(check_loaded(start(), diag));
  return start().reset_state(diag);
}

Status CMethod::run(const void* const* inputs, void* const* outputs, Diagnostic& diag) {
  Method& method = start();
  WICK_TRY(check_loaded(method, diag));
  const MethodInfo info = method.info();
  for (size_t i = 0; i < info.input_count(); ++i) {
    WICK_CHECK(diag, inputs != nullptr && inputs[i] != nullptr, InvalidArgument, "input {} is a null pointer",
               i);
    const TensorView declared = info.input(i).declared.tensor();
    WICK_TRY(method.set_input(i, TensorView(declared.dtype(), inputs[i], declared.shape()), diag));
  }
  for (size_t i = 0; i < info.output_count(); ++i)
    WICK_CHECK(diag, outputs != nullptr && outputs[i] != nullptr, InvalidArgument,
               "output {} is a null pointer", i);
  WICK_TRY(method.execute(diag));
  for (size_t i = 0; i < info.output_count(); ++i) {
    const TensorView result = method.output(i).tensor();
    const uint8_t* order = result.dim_order().empty() ? kCOrder : result.dim_order().data();
    copy_reordered(result.shape(), element_size(result.dtype()), result.data(), order, outputs[i], kCOrder);
  }
  return Status::Ok;
}

}  // namespace wick
