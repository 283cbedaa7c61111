#include <wick/xnnpack.h>

#include "runtime/backend.h"

namespace wick {

const Backend& xnnpack_backend() {
  static constexpr Backend kBackend{"XnnpackBackend", [](BackendSession*&, Diagnostic& diag) {
                                      return WICK_FAIL(diag, Unsupported, "this build cannot run delegates");
                                    }};
  return kBackend;
}

}  // namespace wick
