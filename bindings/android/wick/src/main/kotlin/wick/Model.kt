package wick

import android.content.res.AssetFileDescriptor
import android.content.res.AssetManager
import wick.internal.Handle
import wick.internal.InternalWickApi
import wick.internal.Native
import wick.internal.cString
import wick.internal.unsigned
import java.io.File
import java.io.FileNotFoundException
import java.nio.ByteBuffer

/**
 * @property dataFiles The .ptd files of a model with external weights.
 * @property memoryLimit The most bytes that a method's tensors may take. 0 means no limit.
 * @property optimize False runs each method as the file has it.
 * @property shareState True refuses a model whose methods do not share their state.
 */
public data class ModelOptions @JvmOverloads constructor(
    val dataFiles: List<File> = emptyList(),
    val memoryLimit: Long = 0,
    val optimize: Boolean = true,
    val shareState: Boolean = false,
) {
    init {
        require(memoryLimit >= 0) { "memoryLimit is $memoryLimit, but must not be negative" }
    }
}

/** A model's file and packed weights, which any number of sessions share. It may be used from any thread. */
@OptIn(InternalWickApi::class)
public class Model private constructor(
    @property:InternalWickApi @get:JvmSynthetic public val handle: Handle,
) : AutoCloseable {
    // A session needs these after the model has been closed. A method that cannot be described cannot be run.
    private val declaredOutputs by lazy {
        methods.associateWith { runCatching { outputs(it) }.getOrDefault(emptyList()) }
    }

    public val methods: List<String> get() = handle.use(Native::methods).map { it.decodeToString() }

    @JvmOverloads
    public fun inputs(method: String = "forward"): List<ValueInfo> =
        handle.use { Native.inputs(it, cString(method)) }.map { it.toInfo() }

    @JvmOverloads
    public fun outputs(method: String = "forward"): List<ValueInfo> =
        handle.use { Native.outputs(it, cString(method)) }.map { it.toInfo() }

    /** @param threads Counts the calling one. 0 means one for each fast core. */
    @JvmOverloads
    public fun session(threads: Int = 0): Session = handle.use { model ->
        val outputs = declaredOutputs
        Session(Native.createSession(model, unsigned("threads", threads)), outputs, handle.borrowed)
    }

    /** Its sessions go on working. The weights are freed with the last of them. */
    override fun close(): Unit = handle.close()

    public companion object {
        /** Maps a .pte file, which must not be written to while the model or one of its sessions lives. */
        @JvmStatic
        @JvmOverloads
        public fun load(file: File, options: ModelOptions = ModelOptions()): Model =
            open(options, path = cString(file.path))

        /** Copies the bytes of a .pte file. A file or an asset takes less memory, as it is mapped. */
        @JvmStatic
        @JvmOverloads
        public fun load(bytes: ByteArray, options: ModelOptions = ModelOptions()): Model =
            open(options, bytes = ByteBuffer.allocateDirect(bytes.size).put(bytes))

        /** Maps part of an open file, as from `ParcelFileDescriptor.getFd()`. That may be closed at once. */
        @JvmStatic
        @JvmOverloads
        public fun fromDescriptor(
            descriptor: Int,
            offset: Long,
            length: Long,
            options: ModelOptions = ModelOptions(),
        ): Model = open(options, descriptor = descriptor, offset = offset, length = length)

        /** Maps an asset where it lies in the APK. It must not be compressed. */
        @JvmStatic
        @JvmOverloads
        public fun fromAsset(
            assets: AssetManager,
            name: String,
            options: ModelOptions = ModelOptions(),
        ): Model = openAsset(assets, name).use {
            fromDescriptor(it.parcelFileDescriptor.fd, it.startOffset, it.length, options)
        }

        private fun open(
            options: ModelOptions,
            path: ByteArray? = null,
            bytes: ByteBuffer? = null,
            descriptor: Int = -1,
            offset: Long = 0,
            length: Long = 0,
        ): Model {
            val address = Native.loadModel(
                path, bytes, descriptor, offset, length,
                options.dataFiles.map { cString(it.path) }.toTypedArray(),
                options.memoryLimit, !options.optimize, options.shareState,
            )
            return Model(Handle("model", address, bytes, Native::freeModel))
        }
    }
}

// Android throws the same exception for an asset that is missing and for one that is compressed.
private fun openAsset(assets: AssetManager, name: String): AssetFileDescriptor = try {
    assets.openFd(name)
} catch (_: FileNotFoundException) {
    if (runCatching { assets.open(name).close() }.isFailure) {
        throw WickException(Status.NOT_FOUND, "there is no asset '$name'\nPut it in src/main/assets.")
    }
    val fix = "Add \"${File(name).extension}\" to androidResources.noCompress in the app's build.gradle.kts."
    throw WickException(Status.IO_ERROR, "the asset '$name' is compressed, so it cannot be mapped\n$fix")
}
