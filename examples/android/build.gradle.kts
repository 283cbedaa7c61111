plugins {
    id("com.android.application") version "9.1.0"
}

android {
    namespace = "com.example.digits"
    compileSdk = 36
    defaultConfig {
        minSdk = 24
        targetSdk = 36
    }
    // wick maps the model where it lies in the APK.
    androidResources.noCompress += "pte"
    buildTypes.getByName("release") {
        isMinifyEnabled = true
        proguardFiles(getDefaultProguardFile("proguard-android-optimize.txt"))
    }
}

dependencies {
    implementation("wick:wick")
}
