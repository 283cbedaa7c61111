/* The C API of wick::text: chat with a language model, and transcribe speech. The rules of <wick/wick.h> hold
 * here too, and the C++ headers in <wick/text/> say more about each function.
 *
 * - Threads: a tokenizer may be used from any thread at any time. A conversation or a transcriber takes one
 *   call at a time, and refuses one that overlaps another. The functions that cancel or free are safe at any
 *   time.
 * - Lifetime: a conversation or a transcriber goes on working after its model and tokenizer have been freed.
 * - Text is UTF-8. That of users and models may contain zeros, so it comes with its length in bytes. What
 *   wick gives back also ends with a zero, which the length does not count.
 * - Options may be null. Otherwise start from zeros, which give the defaults, and set `size` to the struct's
 *   size.
 * - A function that makes a handle sets it to null if it fails.
 */
#pragma once

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): This is C. */
#include <stddef.h>
#include <stdint.h>

#include <wick/export.h>
#include <wick/wick.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Tokenizers ---- */

/* The tokenizer of a model's Hugging Face folder, with the folder's chat template and other settings. */
typedef struct wick_tokenizer wick_tokenizer;

typedef struct wick_named_file {
  const char* name; /* Like "tokenizer.json". */
  const void* data;
  size_t bytes;
} wick_named_file;

/* `path` is the folder, or a tokenizer.json or tokenizer.model in it. */
WICK_API wick_status wick_tokenizer_load(const char* path, wick_tokenizer** tokenizer);
/* The same from memory, such as an app's assets. The files are borrowed only during the call. */
WICK_API wick_status wick_tokenizer_load_files(const wick_named_file* files, size_t count,
                                               wick_tokenizer** tokenizer);
/* The files that wick reads if a folder has them. The list is a constant. */
WICK_API wick_status wick_tokenizer_file_names(const char* const** names, size_t* count);
WICK_API wick_status wick_tokenizer_free(wick_tokenizer* tokenizer);

enum {
  WICK_ADD_SPECIAL = 1,  /* Adds the tokens that the model expects around a text. */
  WICK_PARSE_SPECIAL = 2 /* Reads the name of a special token as that token. Never use it for users' text. */
};

/* `flags` is a sum of those. Free `*tokens` with wick_free(). */
WICK_API wick_status wick_tokenizer_encode(const wick_tokenizer* tokenizer, const char* text, size_t bytes,
                                           uint32_t flags, int32_t** tokens, size_t* count);
/* Special tokens are left out if `keep_special` is 0. Free `*text` with wick_free(). */
WICK_API wick_status wick_tokenizer_decode(const wick_tokenizer* tokenizer, const int32_t* tokens,
                                           size_t count, int32_t keep_special, char** text, size_t* bytes);
/* One more than the highest id. */
WICK_API wick_status wick_tokenizer_size(const wick_tokenizer* tokenizer, size_t* size);
/* The token that the vocabulary spells this way, such as "<|im_end|>". */
WICK_API wick_status wick_tokenizer_find(const wick_tokenizer* tokenizer, const char* name, int32_t* token);

/* ---- Conversations ---- */

/* A chat with a language model. It keeps the model's cache, so each turn reads only what is new. */
typedef struct wick_conversation wick_conversation;

typedef struct wick_conversation_options {
  size_t size;
  const char* chat_template; /* The app's own, in Jinja. Null means that of the tokenizer's folder. */
  size_t context;            /* The most tokens that the model is given. 0 means all that it has room for. */
  size_t threads;            /* 0 means one for each fast core. */
  int32_t
      drop_oldest_turns;  /* Not 0 forgets the oldest turns when the context is full, in place of an error. */
  int32_t no_speculation; /* Not 0 never guesses the next tokens. */
} wick_conversation_options;

typedef struct wick_sampling {
  size_t size;
  float temperature;        /* 0 takes the likeliest token. */
  float top_p;              /* 0 means 1, which keeps all tokens. */
  float repetition_penalty; /* 0 means 1, which is none. */
  int32_t has_seed;         /* With 0, each reply has a seed of its own. */
  uint64_t seed;
  size_t top_k;            /* 0 keeps all tokens. */
  size_t max_tokens;       /* 0 means no limit but the context's. */
  const char* const* stop; /* The reply ends before the first of these that it would contain. */
  size_t stop_count;
} wick_sampling;

typedef int32_t wick_role;
enum { WICK_ROLE_SYSTEM = 0, WICK_ROLE_USER = 1, WICK_ROLE_ASSISTANT = 2 };

typedef struct wick_message {
  wick_role role;
  const char* text;
  size_t bytes;
} wick_message;

typedef int32_t wick_finish;
enum {
  WICK_FINISH_NONE = 0, /* The reply goes on, or there has been none. */
  WICK_FINISH_END_OF_TURN = 1,
  WICK_FINISH_STOP = 2,
  WICK_FINISH_MAX_TOKENS = 3,
  WICK_FINISH_CANCELLED = 4,
  WICK_FINISH_FAILED = 5
};

/* About the latest reply. Set `size` to sizeof(wick_reply_info), and wick fills in the rest. */
typedef struct wick_reply_info {
  size_t size;
  wick_finish finish;
  size_t prompt_tokens;    /* All that came before the reply. */
  size_t read_tokens;      /* Those of them that the cache did not have yet. */
  size_t reply_tokens;     /* Without the one that ends the turn. */
  size_t guessed_tokens;   /* Those of them that speculation guessed, so that they took no run. */
  size_t dropped_messages; /* The oldest ones, which the model no longer sees. */
  size_t context;          /* The most tokens that the prompt and the reply may have together. */
} wick_reply_info;

WICK_API wick_status wick_conversation_start(const wick_model* model, const wick_tokenizer* tokenizer,
                                             const wick_conversation_options* options,
                                             wick_conversation** conversation);
/* If another thread is in a call, the conversation ends when that returns. Null is ignored. */
WICK_API wick_status wick_conversation_free(wick_conversation* conversation);

/* Adds a message that needs no reply: the system message, or one of an earlier chat. */
WICK_API wick_status wick_conversation_add(wick_conversation* conversation, wick_role role, const char* text,
                                           size_t bytes);
/* Adds the user's message, and an empty reply for wick_conversation_next() to fill. If it fails, as with
 * WICK_LIMIT_EXCEEDED when the context has no room, nothing is added. */
WICK_API wick_status wick_conversation_ask(wick_conversation* conversation, const char* text, size_t bytes,
                                           const wick_sampling* sampling);
/* Runs the model until the reply has more text. The piece is whole characters, and is valid until the
 * conversation's next call. `*bytes` is 0 only when the reply has ended. A reply need not be read to its end.
 */
WICK_API wick_status wick_conversation_next(wick_conversation* conversation, const char** piece,
                                            size_t* bytes);
/* Ends the reply in progress soon, with no error. It does not wait, and has no effect on a later reply. */
WICK_API wick_status wick_conversation_cancel(wick_conversation* conversation);

WICK_API wick_status wick_conversation_reply_info(const wick_conversation* conversation,
                                                  wick_reply_info* info);
/* A copy of all messages. One wick_free() of `*messages` frees their texts too. */
WICK_API wick_status wick_conversation_messages(const wick_conversation* conversation,
                                                wick_message** messages, size_t* count);

/* Keeps only the first `count` messages. */
WICK_API wick_status wick_conversation_rewind(wick_conversation* conversation, size_t count);
/* Another conversation, with a copy of the messages and the cache. */
WICK_API wick_status wick_conversation_fork(wick_conversation* conversation, wick_conversation** fork);
/* The messages and the cache. Free `*data` with wick_free(). */
WICK_API wick_status wick_conversation_save(wick_conversation* conversation, void** data, size_t* bytes);
/* Takes what a conversation with the same model has saved. If it is refused, nothing changes. */
WICK_API wick_status wick_conversation_restore(wick_conversation* conversation, const void* data,
                                               size_t bytes);

/* ---- Speech ---- */

/* Turns speech into text with Whisper. */
typedef struct wick_transcriber wick_transcriber;

typedef struct wick_transcriber_options {
  size_t size;
  const char* language; /* Whisper's code for it, such as "en". Null lets the model tell. */
  size_t threads;       /* 0 means one for each fast core. */
} wick_transcriber_options;

/* What is said in up to 30 seconds of a recording. Times are in seconds. */
typedef struct wick_segment {
  const char* text; /* The texts of all segments, joined as they are, make the transcript. */
  size_t bytes;
  double start;
  double end;
  double duration; /* Of the whole recording, so end / duration is the progress. */
} wick_segment;

WICK_API wick_status wick_transcriber_start(const wick_model* model, const wick_tokenizer* tokenizer,
                                            const wick_transcriber_options* options,
                                            wick_transcriber** transcriber);
/* If another thread is in a call, the transcriber ends when that returns. Null is ignored. */
WICK_API wick_status wick_transcriber_free(wick_transcriber* transcriber);

/* Each of these three begins a recording, in place of the one before. What is given in memory is copied. */
WICK_API wick_status wick_transcriber_open(wick_transcriber* transcriber, const char* wav_path);
WICK_API wick_status wick_transcriber_open_wav(wick_transcriber* transcriber, const void* wav, size_t bytes);
/* `count` samples from -1 to 1. Those of several channels take turns. */
WICK_API wick_status wick_transcriber_open_samples(wick_transcriber* transcriber, const float* samples,
                                                   size_t count, uint32_t sample_rate, uint32_t channels);
/* Transcribes the next part of the recording. The segment is valid until the transcriber's next call. After
 * the last one, `*segment` becomes null. */
WICK_API wick_status wick_transcriber_next(wick_transcriber* transcriber, const wick_segment** segment);
/* Makes wick_transcriber_next() fail soon with WICK_CANCELLED. It has no effect on a later recording. */
WICK_API wick_status wick_transcriber_cancel(wick_transcriber* transcriber);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */
