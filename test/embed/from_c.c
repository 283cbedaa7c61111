#include <stddef.h>

#include "wick_for_c.h"

_Static_assert(wick_for_c_forward_output0_bytes == 2 * 3 * 4 * sizeof(float), "the sizes are constants");

/* Null, or the error. */
const char* run_from_c(const float* input, float* output) {
  const void* inputs[] = {input};
  void* outputs[] = {output};
  return wick_for_c_forward_load() == 0 && wick_for_c_forward_run(inputs, outputs) == 0 ? NULL : wick_for_c_message();
}
