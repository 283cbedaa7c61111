package wick.internal

import java.nio.ByteBuffer

/** The C API, through jni/wick_jni.cc. Text is UTF-8. A failure throws a `WickException`. */
internal object Native {
    init {
        System.loadLibrary("wick_jni")
    }

    @JvmStatic external fun loadModel(
        path: ByteArray?,
        bytes: ByteBuffer?,
        descriptor: Int,
        offset: Long,
        length: Long,
        dataPaths: Array<ByteArray>,
        memoryLimit: Long,
        asIs: Boolean,
        shareState: Boolean,
    ): Long

    @JvmStatic external fun freeModel(model: Long)

    @JvmStatic external fun methods(model: Long): Array<ByteArray>

    @JvmStatic external fun inputs(model: Long, method: ByteArray): Array<RawValue>

    @JvmStatic external fun outputs(model: Long, method: ByteArray): Array<RawValue>

    @JvmStatic external fun createSession(model: Long, threads: Int): Long

    @JvmStatic external fun cloneSession(session: Long): Long

    @JvmStatic external fun freeSession(session: Long)

    @JvmStatic external fun loadMethod(session: Long, method: ByteArray)

    @JvmStatic external fun run(session: Long, method: ByteArray, inputs: Array<RawValue>): Array<RawValue>

    @JvmStatic external fun bindOutput(session: Long, method: ByteArray, index: Int, buffer: ByteBuffer?)

    @JvmStatic external fun cancel(session: Long): Boolean

    @JvmStatic external fun state(session: Long, method: ByteArray): Array<RawValue>

    @JvmStatic external fun setState(session: Long, method: ByteArray, index: Int, tensor: RawValue)

    @JvmStatic external fun reset(session: Long, method: ByteArray?)

    @JvmStatic external fun save(session: Long): ByteArray

    @JvmStatic external fun restore(session: Long, saved: ByteArray)

    @JvmStatic external fun releaseMemory(session: Long)
}
