// The methods of wick.internal.Native. Kotlin takes care of locks and lifetimes.

#include <jni.h>

#include <string>
#include <vector>

#include <wick/wick.h>

#include "raw_value.h"
#include "support.h"

namespace wick::jni {
namespace {

RawValueClass raw_value;  // Written only while the library loads.

wick_session* session_of(jlong number) { return handle_of<wick_session>(number); }

jobjectArray new_values(JNIEnv* env, const wick_value* values, size_t count) {
  return new_array(env, raw_value.type(), count, [&](size_t i) { return raw_value.make(env, values[i]); });
}

// From `path`, or else from `bytes`, or else from a region of an open file.
jlong load_model(JNIEnv* env, jclass /*type*/, jbyteArray path, jobject bytes, jint descriptor, jlong offset,
                 jlong length, jobjectArray data_paths, jlong memory_limit, jboolean as_is,
                 jboolean share_state) {
  const Texts paths(env, data_paths);
  wick_model_options options{};
  options.size = sizeof(options);
  options.data_paths = paths.data();
  options.data_path_count = paths.size();
  options.memory_limit = memory_limit;
  options.as_is = as_is;
  options.share_state = share_state;

  wick_model* model = nullptr;
  if (path != nullptr) {
    succeeded(env, wick_model_load(text_of(env, path).c_str(), &options, &model));
  } else if (bytes != nullptr) {
    const auto size = static_cast<size_t>(env->GetDirectBufferCapacity(bytes));
    succeeded(env, wick_model_load_buffer(env->GetDirectBufferAddress(bytes), size, &options, &model));
  } else {
    succeeded(env, wick_model_load_region(descriptor, offset, length, &options, &model));
  }
  return number_of(model);
}

jobjectArray methods(JNIEnv* env, jclass /*type*/, jlong model) {
  const char* const* names = nullptr;
  size_t count = 0;
  if (!succeeded(env, wick_model_methods(handle_of<wick_model>(model), &names, &count))) return nullptr;
  return new_texts(env, names, count);
}

template <auto list>
jobjectArray declared(JNIEnv* env, jclass /*type*/, jlong model, jbyteArray method) {
  const wick_value_info* values = nullptr;
  size_t count = 0;
  if (!succeeded(env, list(handle_of<wick_model>(model), text_of(env, method).c_str(), &values, &count))) {
    return nullptr;
  }
  return new_array(env, raw_value.type(), count,
                   [&](size_t i) { return raw_value.make(env, values[i].declared, values[i].dynamic != 0); });
}

jlong create_session(JNIEnv* env, jclass /*type*/, jlong model, jint threads) {
  wick_session* session = nullptr;
  succeeded(env, wick_session_create(handle_of<wick_model>(model), threads, &session));
  return number_of(session);
}

void load_method(JNIEnv* env, jclass /*type*/, jlong session, jbyteArray method) {
  succeeded(env, wick_session_load_method(session_of(session), text_of(env, method).c_str()));
}

jobjectArray run(JNIEnv* env, jclass /*type*/, jlong session, jbyteArray method, jobjectArray inputs) {
  std::vector<InputParts> parts(env->GetArrayLength(inputs));
  std::vector<wick_value> values(parts.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const LocalFrame frame(env);
    if (!frame) return nullptr;
    values[i] = raw_value.read(env, env->GetObjectArrayElement(inputs, static_cast<jsize>(i)), parts[i]);
  }
  const wick_value* outputs = nullptr;
  size_t count = 0;
  const wick_status status = wick_session_run(session_of(session), text_of(env, method).c_str(),
                                              values.data(), values.size(), &outputs, &count);
  return succeeded(env, status) ? new_values(env, outputs, count) : nullptr;
}

void bind_output(JNIEnv* env, jclass /*type*/, jlong session, jbyteArray method, jint index, jobject buffer) {
  void* data = buffer != nullptr ? env->GetDirectBufferAddress(buffer) : nullptr;
  const size_t bytes = data != nullptr ? static_cast<size_t>(env->GetDirectBufferCapacity(buffer)) : 0;
  succeeded(env,
            wick_session_bind_output(session_of(session), text_of(env, method).c_str(), index, data, bytes));
}

// A session that has been freed has no run to stop, which is no error.
jboolean cancel(JNIEnv* /*env*/, jclass /*type*/, jlong session) {
  int32_t stopped = 0;
  return wick_session_cancel(session_of(session), &stopped) == WICK_OK && stopped != 0;
}

jobjectArray state(JNIEnv* env, jclass /*type*/, jlong session, jbyteArray method) {
  const wick_value* buffers = nullptr;
  size_t count = 0;
  const wick_status status =
      wick_session_state(session_of(session), text_of(env, method).c_str(), &buffers, &count);
  return succeeded(env, status) ? new_values(env, buffers, count) : nullptr;
}

void set_state(JNIEnv* env, jclass /*type*/, jlong session, jbyteArray method, jint index, jobject tensor) {
  InputParts parts;
  const wick_value value = raw_value.read(env, tensor, parts);
  succeeded(env,
            wick_session_set_state(session_of(session), text_of(env, method).c_str(), index, &value.tensor));
}

void reset(JNIEnv* env, jclass /*type*/, jlong session, jbyteArray method) {
  const std::string name = text_of(env, method);
  succeeded(env, wick_session_reset(session_of(session), method != nullptr ? name.c_str() : nullptr));
}

std::vector<JNINativeMethod> native_methods() {
  return {
      method("loadModel", "([BLjava/nio/ByteBuffer;IJJ[[BJZZ)J", load_model),
      method("freeModel", "(J)V", call<wick_model, wick_model_free>),
      method("methods", "(J)[[B", methods),
      method("inputs", "(J[B)[Lwick/internal/RawValue;", declared<wick_model_inputs>),
      method("outputs", "(J[B)[Lwick/internal/RawValue;", declared<wick_model_outputs>),
      method("createSession", "(JI)J", create_session),
      method("cloneSession", "(J)J", duplicate<wick_session, wick_session_clone>),
      method("freeSession", "(J)V", call<wick_session, wick_session_free>),
      method("loadMethod", "(J[B)V", load_method),
      method("run", "(J[B[Lwick/internal/RawValue;)[Lwick/internal/RawValue;", run),
      method("bindOutput", "(J[BILjava/nio/ByteBuffer;)V", bind_output),
      method("cancel", "(J)Z", cancel),
      method("state", "(J[B)[Lwick/internal/RawValue;", state),
      method("setState", "(J[BILwick/internal/RawValue;)V", set_state),
      method("reset", "(J[B)V", reset),
      method("save", "(J)[B", save<wick_session, wick_session_save>),
      method("restore", "(J[B)V", give_bytes<wick_session, wick_session_restore>),
      method("releaseMemory", "(J)V", call<wick_session, wick_session_release_memory>),
  };
}

}  // namespace
}  // namespace wick::jni

extern "C" JNIEXPORT jint JNI_OnLoad(JavaVM* vm, void* /*reserved*/) {
  JNIEnv* env = wick::jni::env_of(vm);
  if (env == nullptr || !wick::jni::raw_value.find(env)) return JNI_ERR;
  return wick::jni::register_methods(env, "wick/internal/Native", wick::jni::native_methods());
}
