// The backend of a build without XNNPACK. A Model lifts delegates into operators, and so seldom gets here.
#include <wick/xnnpack.h>

#include "backends/xnnpack/built_in.h"
#include "runtime/extend/backend.h"

namespace wick {

bool xnn::is_built_in() { return false; }

const Backend& xnnpack_backend() {
  static constexpr Backend kBackend{
      "XnnpackBackend", [](Allocator* /*tables*/, BackendSession*& /*opened*/, Diagnostic& diag) {
        return WICK_FAIL(diag, Unsupported,
                         "it needs XNNPACK, which this build leaves out.\nExport the model with no "
                         "partitioner, or build wick with -DWICK_XNNPACK=ON.");
      }};
  return kBackend;
}

}  // namespace wick
