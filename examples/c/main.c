/* Runs a model from C, with ones for its inputs: run_from_c MODEL.pte [METHOD] */
#include <stdio.h>
#include <stdlib.h>

#include <wick/wick.h>

static size_t count_elements(const wick_tensor* tensor) {
  size_t count = 1;
  for (int32_t dim = 0; dim < tensor->rank; ++dim) count *= (size_t)tensor->sizes[dim];
  return count;
}

/* Gives a declared tensor data, in C order and at its largest shape. Other dtypes than these three get zeros.
 */
static int fill(wick_tensor* tensor) {
  const size_t count = count_elements(tensor);
  void* data = calloc(count + 1, wick_dtype_size(tensor->dtype));
  if (data == NULL) return 0;
  for (size_t i = 0; i < count; ++i) {
    if (tensor->dtype == WICK_FLOAT32) ((float*)data)[i] = 1;
    if (tensor->dtype == WICK_INT32) ((int32_t*)data)[i] = 1;
    if (tensor->dtype == WICK_INT64) ((int64_t*)data)[i] = 1;
  }
  tensor->data = data;
  tensor->bytes = count * wick_dtype_size(tensor->dtype);
  tensor->dim_order = NULL;
  return 1;
}

/* A name comes from the file, so it must not drive the terminal. */
static void print_name(const char* name) {
  if (*name != '\0') putchar(' ');
  for (; *name != '\0'; ++name) putchar(*name >= ' ' && *name <= '~' ? *name : '?');
}

static void print_tensor(const wick_tensor* tensor) {
  printf("%s [", wick_dtype_name(tensor->dtype));
  for (int32_t dim = 0; dim < tensor->rank; ++dim)
    printf(dim > 0 ? ", %lld" : "%lld", (long long)tensor->sizes[dim]);
  printf("]");
  for (size_t i = 0; tensor->dtype == WICK_FLOAT32 && i < count_elements(tensor) && i < 8; ++i)
    printf(" %g", ((const float*)tensor->data)[i]);
}

static void print_output(size_t index, const wick_value* value) {
  printf("output %zu", index);
  print_name(value->name);
  printf(": ");
  if (value->kind == WICK_KIND_TENSOR) print_tensor(&value->tensor);
  if (value->kind == WICK_KIND_INT || value->kind == WICK_KIND_BOOL)
    printf("%lld", (long long)value->integer);
  if (value->kind == WICK_KIND_DOUBLE) printf("%g", value->real);
  printf("\n");
}

/* Returns null, or why it failed. */
static const char* run(const wick_model* model, wick_session* session, const char* method) {
  const wick_value_info* infos = NULL;
  size_t count = 0;
  if (wick_model_inputs(model, method, &infos, &count) != WICK_OK) return wick_error_message();
  wick_value* inputs = calloc(count + 1, sizeof(wick_value));
  if (inputs == NULL) return "no memory";

  const char* failure = NULL;
  for (size_t i = 0; i < count; ++i) {
    inputs[i] = infos[i].declared;
    if (inputs[i].kind == WICK_KIND_TENSOR && !fill(&inputs[i].tensor)) failure = "no memory";
  }
  const wick_value* outputs = NULL;
  size_t output_count = 0;
  if (failure == NULL && wick_session_run(session, method, inputs, count, &outputs, &output_count) != WICK_OK)
    failure = wick_error_message();
  for (size_t i = 0; i < output_count; ++i) print_output(i, &outputs[i]);

  for (size_t i = 0; i < count; ++i) free((void*)inputs[i].tensor.data);
  free(inputs);
  return failure;
}

int main(int argc, char** argv) {
  if (argc < 2 || argc > 3) {
    fprintf(stderr, "usage: %s MODEL.pte [METHOD]\n", argv[0]);
    return 2;
  }
  wick_model* model = NULL;
  wick_session* session = NULL;
  const int is_ready =
      wick_model_load(argv[1], NULL, &model) == WICK_OK && wick_session_create(model, 0, &session) == WICK_OK;
  const char* failure = is_ready ? run(model, session, argc > 2 ? argv[2] : "forward") : wick_error_message();
  if (failure != NULL) fprintf(stderr, "error: %s\n", failure);
  wick_session_free(session);
  wick_model_free(model);
  return failure != NULL;
}
