#include <stddef.h>

#include "wick_model.h"
#include "wick_stream.h"

_Static_assert(WICK_MODEL_FORWARD_OUTPUT0_BYTES == 2 * 3 * 4 * sizeof(float), "the sizes are constants");

/* Null, or the error. */
const char* run_from_c(const float* input, float* output) {
  const void* inputs[] = {input};
  void* outputs[] = {output};
  return wick_model_forward_load() == 0 && wick_model_forward_run(inputs, outputs) == 0 ? NULL : wick_model_message();
}

/* The same, for a model with state. */
const char* stream_from_c(const float* input, float* output) {
  const void* inputs[] = {input};
  void* outputs[] = {output};
  return wick_stream_forward_run(inputs, outputs) == 0 ? NULL : wick_stream_message();
}

const char* load_stream_from_c(void) { return wick_stream_forward_load() == 0 ? NULL : wick_stream_message(); }

const char* reset_stream_from_c(void) { return wick_stream_forward_reset_state() == 0 ? NULL : wick_stream_message(); }
