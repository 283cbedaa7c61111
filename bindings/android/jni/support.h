// What both JNI libraries need. Text crosses as arrays of UTF-8 bytes, as JNI's own strings are not UTF-8.
// A function that fails leaves a Java exception, which takes effect when the native method returns.
#pragma once

#include <jni.h>

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <wick/wick.h>

namespace wick::jni {

template <class Handle>
Handle* handle_of(jlong number) {
  return reinterpret_cast<Handle*>(static_cast<intptr_t>(number));
}

inline jlong number_of(const void* handle) { return reinterpret_cast<intptr_t>(handle); }

/// For what wick gives away.
template <class T>
using Owned = std::unique_ptr<T, decltype(&wick_free)>;

/// Frees the local references that were made in its lifetime.
class LocalFrame {
 public:
  explicit LocalFrame(JNIEnv* env) : env_(env), is_open_(env->PushLocalFrame(16) == JNI_OK) {}
  LocalFrame(const LocalFrame&) = delete;
  LocalFrame& operator=(const LocalFrame&) = delete;
  ~LocalFrame() {
    if (is_open_) env_->PopLocalFrame(nullptr);
  }

  explicit operator bool() const { return is_open_; }

 private:
  JNIEnv* env_;
  bool is_open_;
};

inline jbyteArray new_bytes(JNIEnv* env, const void* data, size_t count);

inline void raise(JNIEnv* env, wick_status status, std::string_view message) {
  jbyteArray text = new_bytes(env, message.data(), message.size());
  jclass failures = text != nullptr ? env->FindClass("wick/internal/Failures") : nullptr;
  if (failures == nullptr) return;
  jmethodID method = env->GetStaticMethodID(failures, "raise", "(I[B)V");
  if (method != nullptr) env->CallStaticVoidMethod(failures, method, status, text);
}

inline bool succeeded(JNIEnv* env, wick_status status) {
  if (status != WICK_OK) raise(env, status, wick_error_message());
  return status == WICK_OK;
}

inline bool fits_the_vm(JNIEnv* env, size_t count) {
  if (count <= static_cast<size_t>(std::numeric_limits<jsize>::max())) return true;
  raise(env, WICK_LIMIT_EXCEEDED,
        "a result has a length of " + std::to_string(count) + ", but the JVM's limit is 2147483647\n" +
            "Use smaller inputs, or wick's C API.");
  return false;
}

/// Null if this or an earlier call failed.
inline jbyteArray new_bytes(JNIEnv* env, const void* data, size_t count) {
  if (env->ExceptionCheck() || !fits_the_vm(env, count)) return nullptr;
  jbyteArray array = env->NewByteArray(static_cast<jsize>(count));
  if (array != nullptr && count > 0) {
    env->SetByteArrayRegion(array, 0, static_cast<jsize>(count), static_cast<const jbyte*>(data));
  }
  return array;
}

inline jbyteArray new_text(JNIEnv* env, std::string_view text) {
  return new_bytes(env, text.data(), text.size());
}

/// An array of `type`, from `jobject make(size_t index)`. Null if a call failed.
template <class Make>
jobjectArray new_array(JNIEnv* env, jclass type, size_t count, Make make) {
  if (type == nullptr || !fits_the_vm(env, count)) return nullptr;
  jobjectArray array = env->NewObjectArray(static_cast<jsize>(count), type, nullptr);
  for (size_t i = 0; array != nullptr && i < count; ++i) {
    const LocalFrame frame(env);
    jobject item = frame ? make(i) : nullptr;
    if (env->ExceptionCheck()) return nullptr;
    env->SetObjectArrayElement(array, static_cast<jsize>(i), item);
  }
  return array;
}

inline jobjectArray new_texts(JNIEnv* env, const char* const* texts, size_t count) {
  return new_array(env, env->FindClass("[B"), count, [&](size_t i) { return new_text(env, texts[i]); });
}

/// A copy of a byte array. Null counts as empty.
inline std::string text_of(JNIEnv* env, jobject array) {
  if (array == nullptr) return {};
  auto* bytes = static_cast<jbyteArray>(array);
  std::string text(env->GetArrayLength(bytes), '\0');
  env->GetByteArrayRegion(bytes, 0, static_cast<jsize>(text.size()), reinterpret_cast<jbyte*>(text.data()));
  return text;
}

/// Copies of an array of byte arrays.
class Texts {
 public:
  Texts(JNIEnv* env, jobjectArray arrays) : texts_(env->GetArrayLength(arrays)) {
    for (size_t i = 0; i < texts_.size(); ++i) {
      jobject array = env->GetObjectArrayElement(arrays, static_cast<jsize>(i));
      texts_[i] = text_of(env, array);
      pointers_.push_back(texts_[i].c_str());
      env->DeleteLocalRef(array);
    }
  }
  Texts(const Texts&) = delete;
  Texts& operator=(const Texts&) = delete;

  const char* const* data() const { return pointers_.data(); }
  size_t size() const { return texts_.size(); }
  const std::string& operator[](size_t index) const { return texts_[index]; }

 private:
  std::vector<std::string> texts_;
  std::vector<const char*> pointers_;
};

/// Calls `wick_status use(const void* data, size_t bytes)` with an array that may be too large to copy.
template <class Use>
void lend_bytes(JNIEnv* env, jbyteArray array, Use use) {
  jbyte* data = env->GetByteArrayElements(array, nullptr);
  if (data == nullptr) return;
  const wick_status status = use(data, static_cast<size_t>(env->GetArrayLength(array)));
  env->ReleaseByteArrayElements(array, data, JNI_ABORT);
  succeeded(env, status);
}

// These make native methods of the C functions that have a common shape.

template <class Handle, wick_status (*function)(Handle*)>
void call(JNIEnv* env, jclass /*type*/, jlong handle) {
  succeeded(env, function(handle_of<Handle>(handle)));
}

template <class Handle, wick_status (*function)(Handle*, Handle**)>
jlong duplicate(JNIEnv* env, jclass /*type*/, jlong handle) {
  Handle* copy = nullptr;
  succeeded(env, function(handle_of<Handle>(handle), &copy));
  return number_of(copy);
}

template <class Handle, wick_status (*function)(Handle*, void**, size_t*)>
jbyteArray save(JNIEnv* env, jclass /*type*/, jlong handle) {
  void* data = nullptr;
  size_t bytes = 0;
  if (!succeeded(env, function(handle_of<Handle>(handle), &data, &bytes))) return nullptr;
  const Owned<void> owned(data, wick_free);
  return new_bytes(env, data, bytes);
}

template <class Handle, wick_status (*function)(Handle*, const void*, size_t)>
void give_bytes(JNIEnv* env, jclass /*type*/, jlong handle, jbyteArray array) {
  lend_bytes(env, array, [&](const void* data, size_t bytes) {
    return function(handle_of<Handle>(handle), data, bytes);
  });
}

/// The JDK's header wants text that is not const.
template <class Function>
JNINativeMethod method(const char* name, const char* signature, Function* function) {
  return {const_cast<char*>(name), const_cast<char*>(signature), reinterpret_cast<void*>(function)};
}

/// Null if the VM is too old.
inline JNIEnv* env_of(JavaVM* vm) {
  void* env = nullptr;
  vm->GetEnv(&env, JNI_VERSION_1_6);
  return static_cast<JNIEnv*>(env);
}

/// Gives what JNI_OnLoad() returns.
inline jint register_methods(JNIEnv* env, const char* class_name,
                             const std::vector<JNINativeMethod>& methods) {
  jclass type = env->FindClass(class_name);
  if (type == nullptr) return JNI_ERR;
  const jint status = env->RegisterNatives(type, methods.data(), static_cast<jint>(methods.size()));
  return status == JNI_OK ? JNI_VERSION_1_6 : JNI_ERR;
}

}  // namespace wick::jni
