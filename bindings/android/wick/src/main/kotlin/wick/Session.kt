package wick

import wick.internal.Handle
import wick.internal.InternalWickApi
import wick.internal.Native
import wick.internal.RawValue
import wick.internal.cString
import wick.internal.unsigned
import java.nio.ByteBuffer

/** A copy of one of a method's mutable buffers. Its name is empty if the file has none for it. */
public data class StateBuffer(val name: String, val tensor: Tensor)

/**
 * One user's state, memory and threads for running a [Model].
 *
 * Calls from several threads take turns, but [cancel] and [close] never wait. To run in parallel, give each
 * thread a session. After a failure the session stays usable, and its state keeps what the run wrote to it.
 */
@OptIn(InternalWickApi::class)
public class Session internal constructor(
    address: Long,
    private val declared: Map<String, List<ValueInfo>>,
    modelBytes: Any?,
) : AutoCloseable {
    /** All that the native session points to. The handle keeps it until that has been freed. */
    private class Borrowed(val modelBytes: Any?) {
        val bound = HashMap<Pair<String, Int>, ByteBuffer>()
    }

    private val handle = Handle("session", address, Borrowed(modelBytes), Native::freeSession)
    private val borrowed: Borrowed get() = handle.borrowed as Borrowed

    public fun forward(vararg inputs: Value): Outputs = run("forward", *inputs)

    public fun forward(named: Map<String, Value>): Outputs = run("forward", named)

    public fun run(method: String, vararg inputs: Value): Outputs = run(method, inputs.asList(), emptyMap())

    public fun run(method: String, named: Map<String, Value>): Outputs = run(method, emptyList(), named)

    /**
     * Runs a method. [inputs] take the positions that [named] leaves free. Each output is a new tensor that no
     * later run changes, unless it is [bound][bindOutput].
     */
    public fun run(method: String, inputs: List<Value>, named: Map<String, Value>): Outputs {
        val values = inputs.map { RawValue.of(it) } + named.map { (name, value) -> RawValue.of(value, name) }
        return handle.use { session ->
            val outputs = Native.run(session, cString(method), values.toTypedArray())
            Outputs(
                outputs.map { it.name.decodeToString() },
                outputs.mapIndexed { index, output -> output.toValue(borrowed.bound[method to index]) },
            )
        }
    }

    /** Takes the cost of loading out of a method's first run. */
    @JvmOverloads
    public fun loadMethod(method: String = "forward"): Unit =
        handle.use { Native.loadMethod(it, cString(method)) }

    /**
     * From now on, each run leaves this output in a direct buffer, from its present position on, and gives a
     * tensor that is a view of it. A run fails if the output does not fit. Null ends the binding.
     */
    public fun bindOutput(method: String, index: Int, buffer: ByteBuffer?) {
        // wick refuses an output that does not exist or is no tensor.
        val dtype = declared[method]?.getOrNull(index)?.dtype ?: DType.UINT8
        val slice = buffer?.let { directSlice(it, dtype) }
        require(slice?.isReadOnly != true) { "the buffer is read-only\nBind one that wick may write to." }
        require(slice?.capacity() != 0) { "the buffer has no bytes left\nCall clear() before you bind it." }
        handle.use { session ->
            Native.bindOutput(session, cString(method), unsigned("index", index), slice)
            if (slice == null) borrowed.bound -= method to index else borrowed.bound[method to index] = slice
        }
    }

    public fun bindOutput(method: String, name: String, buffer: ByteBuffer?) {
        loadMethod(method) // For wick's message, if there is no such method.
        bindOutput(method, positionOf(name, declared.getValue(method).map { it.name }), buffer)
    }

    /** Makes the run in progress fail with [Status.CANCELLED]. False means that there was none to stop. */
    public fun cancel(): Boolean = handle.interrupt(Native::cancel)

    /** Copies of a method's mutable buffers, such as a KV cache. */
    @JvmOverloads
    public fun state(method: String = "forward"): List<StateBuffer> = handle.use { session ->
        Native.state(session, cString(method)).map { StateBuffer(it.name.decodeToString(), it.copyTensor()) }
    }

    /** Copies a tensor of the same dtype and shape into the buffer at this position in [state]. */
    public fun setState(method: String, index: Int, tensor: Tensor): Unit =
        handle.use { Native.setState(it, cString(method), unsigned("index", index), RawValue.of(tensor)) }

    /** Gives the state of a method, or of all methods, its first contents again. */
    @JvmOverloads
    public fun reset(method: String? = null): Unit = handle.use { Native.reset(it, method?.let(::cString)) }

    /** Another session, with a copy of this one's state but no bindings. */
    public fun clone(): Session = handle.use {
        Session(Native.cloneSession(it), declared, borrowed.modelBytes)
    }

    /** The state of all methods, for [restore]. */
    public fun save(): ByteArray = handle.use(Native::save)

    /** Takes what a session of the same model has saved. If it is refused, nothing changes. */
    public fun restore(saved: ByteArray): Unit = handle.use { Native.restore(it, saved) }

    /** Gives the system back the memory that only a run needs, as in `onTrimMemory()`. State is kept. */
    public fun releaseMemory(): Unit = handle.use(Native::releaseMemory)

    /** Cancels a run in progress. The tensors that it has given stay valid. */
    override fun close() {
        handle.close()
        cancel()
    }
}
