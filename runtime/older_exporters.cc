#include "runtime/older_exporters.h"

#include "runtime/dim_order.h"
#include "runtime/message.h"

namespace wick {

Status check_older_constants(const fb::Program& root, Diagnostic& diag) {
  for (const fb::Method& method : tables_of(root.methods())) {
    for (const fb::Value& value : tables_of(method.values())) {
      const fb::Tensor* tensor = value.body_as_Tensor();
      if (tensor == nullptr || tensor->data_index() == 0) continue;
      WICK_CHECK(diag, same_layout(shape_of(*tensor), dim_order_of(*tensor), kCOrder), Unsupported,
                 "'{}' has channels-last weights {}, which its exporter stored in the wrong order.\n"
                 "Export it again with ExecuTorch 1.2 or later, or with contiguous weights.",
                 text_of(method.name()), shape_of(*tensor));
    }
  }
  return Status::Ok;
}

}  // namespace wick
