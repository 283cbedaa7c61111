plugins {
    id("com.android.library")
}

android {
    namespace = "wick.android"
    defaultConfig.externalNativeBuild.cmake.targets += listOf("wick_jni", "wick_shared")
}
