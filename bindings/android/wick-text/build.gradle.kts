plugins {
    id("com.android.library")
}

android {
    namespace = "wick.android.text"
    defaultConfig.externalNativeBuild.cmake.targets += listOf("wick_text_jni", "wick_text_shared")
    // The other AAR has these.
    packaging.jniLibs.excludes += listOf("**/libwick.so", "**/libc++_shared.so")
}

dependencies {
    api(project(":wick"))
}
