import com.android.build.api.dsl.LibraryExtension

plugins {
    id("com.android.library") version "9.1.0" apply false
}

val abis = providers.gradleProperty("wick.abis").getOrElse("arm64-v8a,armeabi-v7a,x86_64").split(",")
val nativeProject = file("CMakeLists.txt")

subprojects {
    group = "wick"
    pluginManager.withPlugin("com.android.library") {
        extensions.configure<LibraryExtension> {
            compileSdk = 36
            defaultConfig {
                minSdk = 24
                ndk.abiFilters += abis
                consumerProguardFiles("consumer-rules.pro")
                externalNativeBuild.cmake {
                    // Otherwise a debug build of the app gets kernels that are not optimized.
                    arguments += "-DCMAKE_BUILD_TYPE=Release"
                    // libwick_text.so calls libwick.so in C++, so the two need one C++ library.
                    arguments += "-DANDROID_STL=c++_shared"
                }
            }
            externalNativeBuild.cmake {
                path = nativeProject
                version = "3.25.0+"
            }
        }
    }
}
