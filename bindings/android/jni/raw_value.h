// Converts between wick_value and its likeness in Kotlin, wick.internal.RawValue.
#pragma once

#include <jni.h>

#include <cstdint>
#include <string>
#include <vector>

#include <wick/wick.h>

#include "support.h"

namespace wick::jni {

/// Owns what a wick_value points to, but for a tensor's elements.
struct InputParts {
  std::string name;
  std::string text;
  std::string dim_order;
  std::vector<int64_t> sizes;
};

class RawValueClass {
 public:
  bool find(JNIEnv* env) {
    jclass type = env->FindClass("wick/internal/RawValue");
    if (type == nullptr) return false;
    const auto field = [&](const char* name, const char* signature) {
      return env->ExceptionCheck() ? nullptr : env->GetFieldID(type, name, signature);
    };
    type_ = static_cast<jclass>(env->NewGlobalRef(type));
    constructor_ = env->GetMethodID(type, "<init>", "([BII[J[BLjava/nio/ByteBuffer;JD[BZ)V");
    name_ = field("name", "[B");
    kind_ = field("kind", "I");
    dtype_ = field("dtype", "I");
    sizes_ = field("sizes", "[J");
    dim_order_ = field("dimOrder", "[B");
    data_ = field("data", "Ljava/nio/ByteBuffer;");
    integer_ = field("integer", "J");
    real_ = field("real", "D");
    text_ = field("text", "[B");
    return type_ != nullptr && !env->ExceptionCheck();
  }

  jclass type() const { return type_; }

  /// The result is valid for as long as `parts` and `object`.
  wick_value read(JNIEnv* env, jobject object, InputParts& parts) const {
    wick_value value{};
    parts.name = text_of(env, env->GetObjectField(object, name_));
    parts.text = text_of(env, env->GetObjectField(object, text_));
    value.name = parts.name.c_str();
    value.text = parts.text.c_str();
    value.kind = env->GetIntField(object, kind_);
    value.integer = env->GetLongField(object, integer_);
    value.real = env->GetDoubleField(object, real_);
    if (value.kind == WICK_KIND_TENSOR) value.tensor = read_tensor(env, object, parts);
    return value;
  }

  /// A tensor's buffer is a view of wick's memory. Null if a call failed.
  jobject make(JNIEnv* env, const wick_value& value, bool dynamic = false) const {
    const wick_tensor tensor = value.kind == WICK_KIND_TENSOR ? value.tensor : wick_tensor{};
    jlongArray sizes = env->NewLongArray(tensor.rank);
    if (sizes == nullptr || !fits_the_vm(env, tensor.data != nullptr ? tensor.bytes : 0)) return nullptr;
    if (tensor.rank > 0) env->SetLongArrayRegion(sizes, 0, tensor.rank, tensor.sizes);
    jobject data = nullptr;
    if (tensor.data != nullptr && tensor.bytes > 0) {
      data = env->NewDirectByteBuffer(const_cast<void*>(tensor.data), static_cast<jlong>(tensor.bytes));
    }
    jbyteArray name = new_text(env, value.name);
    jbyteArray order = tensor.dim_order != nullptr ? new_bytes(env, tensor.dim_order, tensor.rank) : nullptr;
    jbyteArray text = value.kind == WICK_KIND_STRING ? new_text(env, value.text) : nullptr;
    if (env->ExceptionCheck()) return nullptr;
    return env->NewObject(type_, constructor_, name, value.kind, tensor.dtype, sizes, order, data,
                          jlong{value.integer}, value.real, text, jboolean{dynamic});
  }

 private:
  wick_tensor read_tensor(JNIEnv* env, jobject object, InputParts& parts) const {
    wick_tensor tensor{};
    auto* sizes = static_cast<jlongArray>(env->GetObjectField(object, sizes_));
    tensor.dtype = env->GetIntField(object, dtype_);
    tensor.rank = env->GetArrayLength(sizes);
    parts.sizes.resize(tensor.rank);
    if (tensor.rank > 0) env->GetLongArrayRegion(sizes, 0, tensor.rank, parts.sizes.data());
    tensor.sizes = parts.sizes.data();
    parts.dim_order = text_of(env, env->GetObjectField(object, dim_order_));
    if (!parts.dim_order.empty()) tensor.dim_order = reinterpret_cast<const uint8_t*>(parts.dim_order.data());
    jobject data = env->GetObjectField(object, data_);
    tensor.data = env->GetDirectBufferAddress(data);
    tensor.bytes = tensor.data != nullptr ? static_cast<size_t>(env->GetDirectBufferCapacity(data)) : 0;
    return tensor;
  }

  jclass type_ = nullptr;
  jmethodID constructor_ = nullptr;
  jfieldID name_ = nullptr;
  jfieldID kind_ = nullptr;
  jfieldID dtype_ = nullptr;
  jfieldID sizes_ = nullptr;
  jfieldID dim_order_ = nullptr;
  jfieldID data_ = nullptr;
  jfieldID integer_ = nullptr;
  jfieldID real_ = nullptr;
  jfieldID text_ = nullptr;
};

}  // namespace wick::jni
