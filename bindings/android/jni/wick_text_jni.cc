// The methods of wick.text.Native. Kotlin takes care of locks and lifetimes.

#include <jni.h>

#include <iterator>
#include <string>
#include <vector>

#include <wick/wick_text.h>

#include "support.h"

namespace wick::jni {
namespace {

wick_tokenizer* tokenizer_of(jlong number) { return handle_of<wick_tokenizer>(number); }
wick_conversation* conversation_of(jlong number) { return handle_of<wick_conversation>(number); }
wick_transcriber* transcriber_of(jlong number) { return handle_of<wick_transcriber>(number); }

// What has been freed has nothing to stop, which is no error.
template <class Handle, wick_status (*function)(Handle*)>
void cancel(JNIEnv* /*env*/, jclass /*type*/, jlong handle) {
  function(handle_of<Handle>(handle));
}

// ---- Tokenizers ----

jlong load_tokenizer(JNIEnv* env, jclass /*type*/, jbyteArray path) {
  wick_tokenizer* tokenizer = nullptr;
  succeeded(env, wick_tokenizer_load(text_of(env, path).c_str(), &tokenizer));
  return number_of(tokenizer);
}

jlong load_tokenizer_files(JNIEnv* env, jclass /*type*/, jobjectArray name_arrays,
                           jobjectArray content_arrays) {
  const Texts names(env, name_arrays);
  const Texts contents(env, content_arrays);
  std::vector<wick_named_file> files(names.size());
  for (size_t i = 0; i < files.size(); ++i)
    files[i] = {names[i].c_str(), contents[i].data(), contents[i].size()};
  wick_tokenizer* tokenizer = nullptr;
  succeeded(env, wick_tokenizer_load_files(files.data(), files.size(), &tokenizer));
  return number_of(tokenizer);
}

jobjectArray tokenizer_file_names(JNIEnv* env, jclass /*type*/) {
  const char* const* names = nullptr;
  size_t count = 0;
  return succeeded(env, wick_tokenizer_file_names(&names, &count)) ? new_texts(env, names, count) : nullptr;
}

jintArray encode(JNIEnv* env, jclass /*type*/, jlong tokenizer, jbyteArray array, jboolean add_special,
                 jboolean parse_special) {
  const std::string text = text_of(env, array);
  const uint32_t flags = (add_special ? WICK_ADD_SPECIAL : 0) | (parse_special ? WICK_PARSE_SPECIAL : 0);
  int32_t* tokens = nullptr;
  size_t count = 0;
  const wick_status status =
      wick_tokenizer_encode(tokenizer_of(tokenizer), text.data(), text.size(), flags, &tokens, &count);
  if (!succeeded(env, status)) return nullptr;
  const Owned<int32_t> owned(tokens, wick_free);
  jintArray result = fits_the_vm(env, count) ? env->NewIntArray(static_cast<jsize>(count)) : nullptr;
  if (result != nullptr && count > 0) env->SetIntArrayRegion(result, 0, static_cast<jsize>(count), tokens);
  return result;
}

jbyteArray decode(JNIEnv* env, jclass /*type*/, jlong tokenizer, jintArray array, jboolean keep_special) {
  jint* tokens = env->GetIntArrayElements(array, nullptr);
  if (tokens == nullptr) return nullptr;
  char* text = nullptr;
  size_t bytes = 0;
  const wick_status status = wick_tokenizer_decode(tokenizer_of(tokenizer), tokens,
                                                   env->GetArrayLength(array), keep_special, &text, &bytes);
  env->ReleaseIntArrayElements(array, tokens, JNI_ABORT);
  if (!succeeded(env, status)) return nullptr;
  const Owned<char> owned(text, wick_free);
  return new_bytes(env, text, bytes);
}

jint tokenizer_size(JNIEnv* env, jclass /*type*/, jlong tokenizer) {
  size_t size = 0;
  succeeded(env, wick_tokenizer_size(tokenizer_of(tokenizer), &size));
  return static_cast<jint>(size);
}

jint find_token(JNIEnv* env, jclass /*type*/, jlong tokenizer, jbyteArray name) {
  int32_t token = 0;
  succeeded(env, wick_tokenizer_find(tokenizer_of(tokenizer), text_of(env, name).c_str(), &token));
  return token;
}

// ---- Conversations ----

jlong start_conversation(JNIEnv* env, jclass /*type*/, jlong model, jlong tokenizer, jbyteArray chat_template,
                         jint context, jint threads, jboolean drop_oldest_turns, jboolean speculate) {
  const std::string jinja = text_of(env, chat_template);
  wick_conversation_options options{};
  options.size = sizeof(options);
  options.chat_template = chat_template != nullptr ? jinja.c_str() : nullptr;
  options.context = context;
  options.threads = threads;
  options.drop_oldest_turns = drop_oldest_turns;
  options.no_speculation = !speculate;
  wick_conversation* chat = nullptr;
  succeeded(env,
            wick_conversation_start(handle_of<wick_model>(model), tokenizer_of(tokenizer), &options, &chat));
  return number_of(chat);
}

void add(JNIEnv* env, jclass /*type*/, jlong chat, jint role, jbyteArray array) {
  const std::string text = text_of(env, array);
  succeeded(env, wick_conversation_add(conversation_of(chat), role, text.data(), text.size()));
}

void ask(JNIEnv* env, jclass /*type*/, jlong chat, jbyteArray array, jfloat temperature, jint top_k,
         jfloat top_p, jfloat repetition_penalty, jboolean has_seed, jlong seed, jint max_tokens,
         jobjectArray stop_arrays) {
  const std::string text = text_of(env, array);
  const Texts stop(env, stop_arrays);
  wick_sampling sampling{};
  sampling.size = sizeof(sampling);
  sampling.temperature = temperature;
  sampling.top_k = top_k;
  sampling.top_p = top_p;
  sampling.repetition_penalty = repetition_penalty;
  sampling.has_seed = has_seed;
  sampling.seed = seed;
  sampling.max_tokens = max_tokens;
  sampling.stop = stop.data();
  sampling.stop_count = stop.size();
  succeeded(env, wick_conversation_ask(conversation_of(chat), text.data(), text.size(), &sampling));
}

jbyteArray next_piece(JNIEnv* env, jclass /*type*/, jlong chat) {
  const char* piece = nullptr;
  size_t bytes = 0;
  if (!succeeded(env, wick_conversation_next(conversation_of(chat), &piece, &bytes))) return nullptr;
  return bytes > 0 ? new_bytes(env, piece, bytes) : nullptr;
}

// In the order of ReplyInfo's members.
jintArray reply_info(JNIEnv* env, jclass /*type*/, jlong chat) {
  wick_reply_info info{};
  info.size = sizeof(info);
  if (!succeeded(env, wick_conversation_reply_info(conversation_of(chat), &info))) return nullptr;
  std::vector<jint> numbers = {info.finish};
  for (const size_t count : {info.prompt_tokens, info.read_tokens, info.reply_tokens, info.guessed_tokens,
                             info.dropped_messages, info.context}) {
    numbers.push_back(static_cast<jint>(count));
  }
  jintArray result = env->NewIntArray(static_cast<jsize>(numbers.size()));
  if (result != nullptr)
    env->SetIntArrayRegion(result, 0, static_cast<jsize>(numbers.size()), numbers.data());
  return result;
}

// Each is its role in one byte, and then its text.
jobjectArray messages(JNIEnv* env, jclass /*type*/, jlong chat) {
  wick_message* list = nullptr;
  size_t count = 0;
  if (!succeeded(env, wick_conversation_messages(conversation_of(chat), &list, &count))) return nullptr;
  const Owned<wick_message> owned(list, wick_free);
  return new_array(env, env->FindClass("[B"), count, [&](size_t i) {
    return new_text(env, static_cast<char>(list[i].role) + std::string(list[i].text, list[i].bytes));
  });
}

void rewind(JNIEnv* env, jclass /*type*/, jlong chat, jint count) {
  succeeded(env, wick_conversation_rewind(conversation_of(chat), count));
}

// ---- Speech ----

jlong start_transcriber(JNIEnv* env, jclass /*type*/, jlong model, jlong tokenizer, jbyteArray language,
                        jint threads) {
  const std::string code = text_of(env, language);
  wick_transcriber_options options{};
  options.size = sizeof(options);
  options.language = language != nullptr ? code.c_str() : nullptr;
  options.threads = threads;
  wick_transcriber* whisper = nullptr;
  succeeded(
      env, wick_transcriber_start(handle_of<wick_model>(model), tokenizer_of(tokenizer), &options, &whisper));
  return number_of(whisper);
}

void open_file(JNIEnv* env, jclass /*type*/, jlong whisper, jbyteArray path) {
  succeeded(env, wick_transcriber_open(transcriber_of(whisper), text_of(env, path).c_str()));
}

void open_samples(JNIEnv* env, jclass /*type*/, jlong whisper, jfloatArray array, jint rate, jint channels) {
  jfloat* samples = env->GetFloatArrayElements(array, nullptr);
  if (samples == nullptr) return;
  const wick_status status = wick_transcriber_open_samples(transcriber_of(whisper), samples,
                                                           env->GetArrayLength(array), rate, channels);
  env->ReleaseFloatArrayElements(array, samples, JNI_ABORT);
  succeeded(env, status);
}

// Gives the text, and leaves the start, the end and the duration in `times`.
jbyteArray next_segment(JNIEnv* env, jclass /*type*/, jlong whisper, jdoubleArray times) {
  const wick_segment* segment = nullptr;
  if (!succeeded(env, wick_transcriber_next(transcriber_of(whisper), &segment)) || segment == nullptr) {
    return nullptr;
  }
  const jdouble seconds[] = {segment->start, segment->end, segment->duration};
  env->SetDoubleArrayRegion(times, 0, std::size(seconds), seconds);
  return new_bytes(env, segment->text, segment->bytes);
}

std::vector<JNINativeMethod> native_methods() {
  return {
      method("loadTokenizer", "([B)J", load_tokenizer),
      method("loadTokenizerFiles", "([[B[[B)J", load_tokenizer_files),
      method("tokenizerFileNames", "()[[B", tokenizer_file_names),
      method("freeTokenizer", "(J)V", call<wick_tokenizer, wick_tokenizer_free>),
      method("encode", "(J[BZZ)[I", encode),
      method("decode", "(J[IZ)[B", decode),
      method("tokenizerSize", "(J)I", tokenizer_size),
      method("findToken", "(J[B)I", find_token),
      method("startConversation", "(JJ[BIIZZ)J", start_conversation),
      method("freeConversation", "(J)V", call<wick_conversation, wick_conversation_free>),
      method("add", "(JI[B)V", add),
      method("ask", "(J[BFIFFZJI[[B)V", ask),
      method("nextPiece", "(J)[B", next_piece),
      method("cancelReply", "(J)V", cancel<wick_conversation, wick_conversation_cancel>),
      method("replyInfo", "(J)[I", reply_info),
      method("messages", "(J)[[B", messages),
      method("rewind", "(JI)V", rewind),
      method("fork", "(J)J", duplicate<wick_conversation, wick_conversation_fork>),
      method("save", "(J)[B", save<wick_conversation, wick_conversation_save>),
      method("restore", "(J[B)V", give_bytes<wick_conversation, wick_conversation_restore>),
      method("startTranscriber", "(JJ[BI)J", start_transcriber),
      method("freeTranscriber", "(J)V", call<wick_transcriber, wick_transcriber_free>),
      method("openFile", "(J[B)V", open_file),
      method("openWav", "(J[B)V", give_bytes<wick_transcriber, wick_transcriber_open_wav>),
      method("openSamples", "(J[FII)V", open_samples),
      method("nextSegment", "(J[D)[B", next_segment),
      method("cancelTranscript", "(J)V", cancel<wick_transcriber, wick_transcriber_cancel>),
  };
}

}  // namespace
}  // namespace wick::jni

extern "C" JNIEXPORT jint JNI_OnLoad(JavaVM* vm, void* /*reserved*/) {
  JNIEnv* env = wick::jni::env_of(vm);
  return env != nullptr ? wick::jni::register_methods(env, "wick/text/Native", wick::jni::native_methods())
                        : JNI_ERR;
}
