// The native methods of com.example.wick.Model: a model in the app's assets, with one float input.

#include <android/asset_manager.h>
#include <android/asset_manager_jni.h>
#include <jni.h>
#include <unistd.h>

#include <string>
#include <utility>
#include <vector>

#include <wick/module.h>

namespace {

// The exception takes effect when the native method returns.
template <class T>
T raise_error(JNIEnv* env, const std::string& message) {
  env->ThrowNew(env->FindClass("java/lang/RuntimeException"), message.c_str());
  return {};
}

wick::Result<wick::Module> load_asset(AAssetManager* assets, const char* name) {
  AAsset* asset = AAssetManager_open(assets, name, AASSET_MODE_RANDOM);
  if (asset == nullptr) return wick::Error(wick::Status::NotFound, std::string("there is no asset ") + name);
  off64_t offset = 0;
  off64_t length = 0;
  const int descriptor = AAsset_openFileDescriptor64(asset, &offset, &length);
  AAsset_close(asset);
  wick::Result<wick::Module> module = wick::Module::load(wick::FileRegion{descriptor, offset, length});
  if (descriptor >= 0) close(descriptor);
  return module;
}

}  // namespace

extern "C" {

JNIEXPORT jlong JNICALL Java_com_example_wick_Model_load(JNIEnv* env, jobject /*self*/, jobject assets,
                                                         jstring name) {
  const char* text = env->GetStringUTFChars(name, nullptr);
  if (text == nullptr) return 0;
  wick::Result<wick::Module> module = load_asset(AAssetManager_fromJava(env, assets), text);
  env->ReleaseStringUTFChars(name, text);
  if (!module) return raise_error<jlong>(env, module.error().message());
  return reinterpret_cast<jlong>(new wick::Module(*std::move(module)));
}

JNIEXPORT jfloatArray JNICALL Java_com_example_wick_Model_run(JNIEnv* env, jobject /*self*/, jlong handle,
                                                              jfloatArray input) {
  if (handle == 0) return raise_error<jfloatArray>(env, "the model is closed");
  wick::Module& module = *reinterpret_cast<wick::Module*>(handle);
  const wick::Result<wick::MethodInfo> info = module.method_info("forward");
  if (!info) return raise_error<jfloatArray>(env, info.error().message());

  const wick::TensorView declared = info->input(0).declared.tensor();
  std::vector<float> numbers(env->GetArrayLength(input));
  if (numbers.size() != declared.numel()) {
    return raise_error<jfloatArray>(env, "the model takes " + std::to_string(declared.numel()) + " numbers");
  }
  env->GetFloatArrayRegion(input, 0, static_cast<jsize>(numbers.size()), numbers.data());

  const auto outputs = module.forward({wick::TensorView(numbers.data(), declared.shape())});
  if (!outputs) return raise_error<jfloatArray>(env, outputs.error().message());
  const wick::Span<const float> scores = (*outputs)[0].tensor().elements<float>();
  const auto count = static_cast<jsize>(scores.size());
  jfloatArray result = env->NewFloatArray(count);
  if (result != nullptr) env->SetFloatArrayRegion(result, 0, count, scores.data());
  return result;
}

JNIEXPORT void JNICALL Java_com_example_wick_Model_free(JNIEnv* /*env*/, jobject /*self*/, jlong handle) {
  delete reinterpret_cast<wick::Module*>(handle);
}

}  // extern "C"
