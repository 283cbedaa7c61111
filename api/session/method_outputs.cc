#include "api/session/method_outputs.h"

#include <algorithm>

#include "api/session/signature.h"
#include "runtime/dim_order.h"
#include "runtime/file/flatbuffer.h"
#include "runtime/message.h"

namespace wick {

Status MethodOutputs::start(Method& method, Diagnostic& diag) {
  method_ = &method;
  outputs_.resize(method.info().output_count());
  values_.resize(outputs_.size());
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const ValueInfo info = method.info().output(i);
    if (!info.unplanned) continue;
    ReservedMemory& memory = outputs_[i].unplanned;
    WICK_TRY_AT(diag, memory.reserve(bytes_of(info.declared.tensor()), diag), "output {} of '{}' ", i,
                method.info().name());
    WICK_TRY(method.set_output_buffer(i, memory.bytes(), diag));
  }
  return Status::Ok;
}

void MethodOutputs::set_movables(std::vector<Movable> movables) {
  for (size_t i = 0; i < outputs_.size(); ++i) outputs_[i].movable = std::move(movables[i]);
}

Status MethodOutputs::bind(size_t index, Span<uint8_t> buffer, Diagnostic& diag) {
  WICK_CHECK(diag, index < outputs_.size(), InvalidArgument, "does not exist: the method has {}",
             outputs_.size());
  const ValueInfo info = method_->info().output(index);
  const TensorView& declared = info.declared.tensor();
  if (!buffer.empty()) {
    WICK_CHECK(diag, info.declared.kind() == Kind::Tensor, InvalidArgument,
               "is of kind {}, but only a tensor can be bound", info.declared.kind());
    WICK_CHECK(diag, buffer.data() != nullptr && is_aligned(buffer.data(), element_size(declared.dtype())),
               InvalidArgument, "needs a buffer that is aligned for {}", declared.dtype());
    WICK_CHECK(diag, info.dynamic || buffer.size() >= bytes_of(declared), InvalidArgument,
               "is {} {}, which takes {} bytes, but the buffer has {}", declared.dtype(), declared.shape(),
               bytes_of(declared), buffer.size());
  }
  for (size_t other = 0; other < outputs_.size(); ++other) {
    WICK_CHECK(diag, other == index || !overlap(buffer, outputs_[other].bound), InvalidArgument,
               "cannot be bound to memory that output {} has.\nGive each a buffer of its own.", other);
  }
  outputs_[index].bound = buffer;
  is_placed_ = false;
  return Status::Ok;
}

bool MethodOutputs::may_overwrite(Bytes memory) const {
  return std::any_of(outputs_.begin(), outputs_.end(), [&](const Output& output) {
    return overlap(memory, output.bound) || overlap(memory, output.unplanned.bytes());
  });
}

Status MethodOutputs::place(Diagnostic& diag) {
  if (is_placed_) return Status::Ok;
  for (Output& output : outputs_) {
    if (!output.movable.exists()) continue;
    WICK_TRY(output.bound.empty() ? output.movable.move_home(diag)
                                  : output.movable.move_to({output.bound.data(), output.bound.size()}, diag));
  }
  is_placed_ = true;
  return Status::Ok;
}

// An output that does not fit its buffer fails in the operator that makes it.
void MethodOutputs::explain_failure(Diagnostic& diag) const {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const size_t bound = outputs_[i].bound.size();
    const uint64_t most = bytes_of(method_->info().output(i).declared.tensor());
    if (bound > 0 && bound < most)
      WICK_MESSAGE(Append, diag, "\nOutput {} is bound to {} bytes, and can need up to {}.", i, bound, most);
  }
}

Status MethodOutputs::collect(Diagnostic& diag) {
  const std::string_view name = method_->info().name();
  for (size_t i = 0; i < outputs_.size(); ++i) {
    values_[i] = method_->output(i);
    if (values_[i].kind() != Kind::Tensor) continue;
    const TensorView& tensor = values_[i].tensor();
    Output& output = outputs_[i];
    void* place = output.bound.data();
    if (!output.bound.empty()) {
      WICK_CHECK(
          diag, tensor.nbytes() <= output.bound.size(), InvalidArgument,
          "output {} of '{}' is {} {}, which takes {} bytes, but it is bound to {}.\nBind a larger buffer.",
          i, name, tensor.dtype(), tensor.shape(), tensor.nbytes(), output.bound.size());
    } else if (!is_in_c_order(tensor)) {
      WICK_TRY_AT(diag, output.reordered.reserve(bytes_of(tensor), diag), "output {} of '{}' ", i, name);
      place = output.reordered.bytes().data();
    } else {
      place = const_cast<void*>(tensor.data());
    }
    if (place != tensor.data()) {
      copy_reordered(tensor.shape(), element_size(tensor.dtype()), tensor.data(),
                     tensor.dim_order().empty() ? kCOrder : tensor.dim_order().data(), place, kCOrder);
    }
    values_[i] = TensorView(tensor.dtype(), place, tensor.shape());
  }
  return Status::Ok;
}

void MethodOutputs::release_memory() {
  for (const Output& output : outputs_) {
    discard_pages(output.unplanned.bytes());
    discard_pages(output.reordered.bytes());
  }
}

}  // namespace wick
