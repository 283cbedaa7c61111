/* wick's C API. It is C99, and its ABI is stable: functions, codes and the members of options may be added,
 * but none changes.
 *
 * Errors: a function that can fail returns a status, and leaves the reason in wick_error_message(). A null
 *   pointer, and a handle that has been freed or is of another type, are such errors.
 * Threads: a model may be used from any thread at any time. A session takes one call at a time, and refuses
 * one that overlaps another. wick_session_cancel() and the functions that free are safe at any time. Text is
 * UTF-8, and ends with a zero.
 */
#pragma once

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): This is C. */
#include <stddef.h>
#include <stdint.h>

#include <wick/export.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t wick_status;
enum {
  WICK_OK = 0,
  WICK_INVALID_PROGRAM = 1,  /* A file is damaged, or of another format. */
  WICK_INVALID_ARGUMENT = 2, /* An input, or a value computed from it, is not one that the model takes. */
  WICK_NOT_FOUND = 3,        /* No such method, name, file or external weight. */
  WICK_UNSUPPORTED = 4,      /* The model needs an operator, backend or feature that this build lacks. */
  WICK_OUT_OF_MEMORY = 5,
  WICK_LIMIT_EXCEEDED = 6,
  WICK_IO_ERROR = 7,
  WICK_MISMATCH = 8,
  WICK_CANCELLED = 9
};

/* Why this thread's last failed call failed: what was wrong and, on a second line, the fix. It is never null,
 * and is valid until another call fails on this thread. */
WICK_API const char* wick_error_message(void);
/* Like "0.1.0". */
WICK_API const char* wick_version(void);

/* ---- Tensors and other values ---- */

typedef int32_t wick_dtype;
enum {
  WICK_UINT8 = 0,
  WICK_INT8 = 1,
  WICK_INT16 = 2,
  WICK_INT32 = 3,
  WICK_INT64 = 4,
  WICK_FLOAT16 = 5,
  WICK_FLOAT32 = 6,
  WICK_FLOAT64 = 7,
  WICK_COMPLEX32 = 8,
  WICK_COMPLEX64 = 9,
  WICK_COMPLEX128 = 10,
  WICK_BOOL = 11,
  WICK_QINT8 = 12,
  WICK_QUINT8 = 13,
  WICK_QINT32 = 14,
  WICK_BFLOAT16 = 15,
  WICK_QUINT4X2 = 16,
  WICK_QUINT2X4 = 17,
  WICK_BITS16 = 22,
  WICK_FLOAT8_E5M2 = 23,
  WICK_FLOAT8_E4M3FN = 24,
  WICK_FLOAT8_E5M2FNUZ = 25,
  WICK_FLOAT8_E4M3FNUZ = 26,
  WICK_UINT16 = 27,
  WICK_UINT32 = 28,
  WICK_UINT64 = 29
};

/* The bytes of one element; 0 for a number that names no dtype. */
WICK_API size_t wick_dtype_size(wick_dtype dtype);
/* PyTorch's name, such as "float32". It is never null. */
WICK_API const char* wick_dtype_name(wick_dtype dtype);

/* A dense tensor. It owns nothing that it points to. */
typedef struct wick_tensor {
  const void* data;
  size_t bytes; /* At `data`. An input may have more than its shape needs, but not fewer. */
  const int64_t* sizes;
  /* Null for C order. Else the dimensions from the outermost in memory to the innermost. */
  const uint8_t* dim_order;
  int32_t rank;
  wick_dtype dtype;
} wick_tensor;

typedef int32_t wick_kind;
enum {
  WICK_KIND_NONE = 0,
  WICK_KIND_INT = 1,
  WICK_KIND_BOOL = 2,
  WICK_KIND_DOUBLE = 3,
  WICK_KIND_TENSOR = 4,
  WICK_KIND_STRING = 5
};

/* An input or an output. Start from zeros, and set `kind` and the member that goes with it. */
typedef struct wick_value {
  /* An input with a name may stand anywhere. One with null or "" takes the first position that is free. In
   * what wick gives back this is never null, and is valid for as long as the model or one of its sessions. */
  const char* name;
  wick_kind kind;
  wick_tensor tensor;
  int64_t integer; /* Also of a bool, as 0 or 1. */
  double real;
  const char* text;
} wick_value;

/* ---- Models ---- */

/* A model's files, optimized methods and packed weights, which any number of sessions share. */
typedef struct wick_model wick_model;

/* Start from zeros, which give the defaults, and set `size` to sizeof(wick_model_options). */
typedef struct wick_model_options {
  size_t size;
  const char* const* data_paths; /* The .ptd files of a model with external weights. */
  size_t data_path_count;
  uint64_t memory_limit; /* The most bytes that a method's tensors may take. 0 means no limit. */
  int32_t as_is;         /* Not 0 runs each method as the file has it, without optimizing it. */
  int32_t share_state;   /* Not 0 refuses a model whose methods do not share their state. */
} wick_model_options;

/* `options` may be null in all three. A failure sets `*model` to null. */

/* Maps a .pte file, which must not be written to while the model or one of its sessions lives. */
WICK_API wick_status wick_model_load(const char* path, const wick_model_options* options, wick_model** model);
/* The same for part of an open file, such as an asset in an APK. The descriptor may be closed at once. */
WICK_API wick_status wick_model_load_region(int descriptor, int64_t offset, int64_t length,
                                            const wick_model_options* options, wick_model** model);
/* Borrows the bytes, which must stay unchanged while the model or one of its sessions lives. */
WICK_API wick_status wick_model_load_buffer(const void* data, size_t bytes, const wick_model_options* options,
                                            wick_model** model);
/* Its sessions go on working. Null is ignored. */
WICK_API wick_status wick_model_free(wick_model* model);

/* What these give is valid for as long as the model or one of its sessions. They load nothing. */

WICK_API wick_status wick_model_methods(const wick_model* model, const char* const** names, size_t* count);

/* What a method declares about an input or output. */
typedef struct wick_value_info {
  /* A tensor has no data. Any other input has to be given with the value that it has here. */
  wick_value declared;
  int32_t dynamic; /* Not 0 if the tensor's sizes are upper bounds. */
} wick_value_info;

WICK_API wick_status wick_model_inputs(const wick_model* model, const char* method,
                                       const wick_value_info** inputs, size_t* count);
WICK_API wick_status wick_model_outputs(const wick_model* model, const char* method,
                                        const wick_value_info** outputs, size_t* count);

/* ---- Sessions ---- */

/* One user's state, memory and threads for running a model. */
typedef struct wick_session wick_session;

/* `threads` counts the calling one. 0 means one for each fast core. A failure sets `*session` to null. */
WICK_API wick_status wick_session_create(const wick_model* model, size_t threads, wick_session** session);
/* Another session, with a copy of this one's state. */
WICK_API wick_status wick_session_clone(wick_session* session, wick_session** clone);
/* If another thread is in a call, the session ends when that returns. Null is ignored. */
WICK_API wick_status wick_session_free(wick_session* session);

/* Takes the cost of loading out of a method's first run. */
WICK_API wick_status wick_session_load_method(wick_session* session, const char* method);

/* Runs a method. The inputs are borrowed only during the call, and are never written to. The outputs are in C
 * order, and are valid until the method is run again or the session's memory is released. `outputs` and
 * `output_count` may be null. */
WICK_API wick_status wick_session_run(wick_session* session, const char* method, const wick_value* inputs,
                                      size_t input_count, const wick_value** outputs, size_t* output_count);

/* From now on, each run leaves this output at `data`, with no copy if its layout allows. The memory must be
 * aligned for the dtype, and stay valid until it is replaced or the session ends. Null ends the binding. */
WICK_API wick_status wick_session_bind_output(wick_session* session, const char* method, size_t index,
                                              void* data, size_t bytes);

/* Makes the run in progress fail with WICK_CANCELLED, and does not wait for that. `*stopped`, unless that is
 * null, becomes 0 if there was no run to stop. That has no effect on a later run. */
WICK_API wick_status wick_session_cancel(wick_session* session, int32_t* stopped);

/* A method's mutable buffers, such as a KV cache. The list is valid for as long as the session, and its
 * tensors are the buffers themselves. */
WICK_API wick_status wick_session_state(wick_session* session, const char* method, const wick_value** buffers,
                                        size_t* count);
/* Copies a tensor of the same dtype and shape into one of those. */
WICK_API wick_status wick_session_set_state(wick_session* session, const char* method, size_t index,
                                            const wick_tensor* tensor);
/* Gives the state of a method, or with null of all methods, its first contents again. */
WICK_API wick_status wick_session_reset(wick_session* session, const char* method);

/* The state of all methods. Free `*data` with wick_free(). */
WICK_API wick_status wick_session_save(wick_session* session, void** data, size_t* bytes);
/* Takes what a session of the same model has saved. If it is refused, nothing changes. */
WICK_API wick_status wick_session_restore(wick_session* session, const void* data, size_t bytes);
WICK_API void wick_free(void* data);

/* Gives the system back the memory that only a run needs, as on a low-memory warning. State is kept. */
WICK_API wick_status wick_session_release_memory(wick_session* session);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */
