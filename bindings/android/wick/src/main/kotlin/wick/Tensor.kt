package wick

import java.nio.ByteBuffer
import java.nio.ByteOrder

/**
 * A dense tensor in a direct buffer. That is the JVM's memory, so a tensor needs no closing and may outlive any
 * session. Do not write to one while a run reads it.
 *
 * @property dimOrder The dimensions from the outermost in memory to the innermost.
 */
public class Tensor private constructor(
    private val bytes: ByteBuffer,
    public val dtype: DType,
    private val sizes: IntArray,
    private val order: IntArray = IntArray(sizes.size) { it },
) : Value {
    public val shape: List<Int> get() = sizes.toList()

    public val dimOrder: List<Int> get() = order.toList()

    public val elementCount: Int get() = bytes.capacity() / dtype.size

    /** The elements themselves, in the machine's byte order. Each call gives a view with its own position. */
    public val buffer: ByteBuffer get() = bytes.duplicate().order(ByteOrder.nativeOrder())

    /** The same memory and shape, read in another order. Interleaved pixels are `withDimOrder(0, 2, 3, 1)`. */
    public fun withDimOrder(vararg dimensions: Int): Tensor {
        val copy = dimensions.copyOf()
        require(copy.sorted() == sizes.indices.toList()) {
            "${copy.toList()} is no order of the ${sizes.size} dimensions of $this\nName each one once."
        }
        return Tensor(bytes, dtype, sizes, copy)
    }

    // Each of these copies the elements as they lie in memory, and refuses any dtype but its own.

    public fun toFloatArray(): FloatArray =
        FloatArray(elementCount).also { bufferOf(DType.FLOAT32).asFloatBuffer().get(it) }

    public fun toDoubleArray(): DoubleArray =
        DoubleArray(elementCount).also { bufferOf(DType.FLOAT64).asDoubleBuffer().get(it) }

    public fun toLongArray(): LongArray =
        LongArray(elementCount).also { bufferOf(DType.INT64).asLongBuffer().get(it) }

    public fun toIntArray(): IntArray =
        IntArray(elementCount).also { bufferOf(DType.INT32).asIntBuffer().get(it) }

    public fun toShortArray(): ShortArray =
        ShortArray(elementCount).also { bufferOf(DType.INT16).asShortBuffer().get(it) }

    public fun toBooleanArray(): BooleanArray {
        val flags = bufferOf(DType.BOOL)
        return BooleanArray(elementCount) { flags.get(it) != 0.toByte() }
    }

    /** A copy of the bytes, for any dtype. */
    public fun toByteArray(): ByteArray = ByteArray(bytes.capacity()).also { buffer.get(it) }

    /** Like `float32[1, 3]`. */
    override fun toString(): String = "$dtype$shape"

    private fun bufferOf(wanted: DType): ByteBuffer {
        check(dtype == wanted) { "the tensor is $this, and not $wanted\nRead it as its own dtype." }
        return buffer
    }

    public companion object {
        @JvmStatic
        public fun zeros(dtype: DType, vararg shape: Int): Tensor {
            val sizes = shape.copyOf()
            return Tensor(ByteBuffer.allocateDirect(byteCount(dtype, sizes)), dtype, sizes)
        }

        /**
         * Uses a direct buffer from its position on, with no copy. It may be longer than the shape needs.
         * Later changes to its position and limit have no effect.
         */
        @JvmStatic
        public fun wrap(buffer: ByteBuffer, dtype: DType, vararg shape: Int): Tensor {
            val sizes = shape.copyOf()
            val needed = byteCount(dtype, sizes)
            val rest = directSlice(buffer, dtype)
            require(rest.capacity() >= needed) {
                "$dtype${sizes.toList()} takes $needed bytes, but the buffer has ${rest.capacity()} left\n" +
                    "If you have just filled it, call rewind()."
            }
            rest.limit(needed)
            return Tensor(rest.slice(), dtype, sizes)
        }

        // Each of these copies the elements.

        @JvmStatic
        public fun of(elements: FloatArray, vararg shape: Int): Tensor =
            filled(DType.FLOAT32, shape, elements.size) { it.asFloatBuffer().put(elements) }

        @JvmStatic
        public fun of(elements: DoubleArray, vararg shape: Int): Tensor =
            filled(DType.FLOAT64, shape, elements.size) { it.asDoubleBuffer().put(elements) }

        @JvmStatic
        public fun of(elements: LongArray, vararg shape: Int): Tensor =
            filled(DType.INT64, shape, elements.size) { it.asLongBuffer().put(elements) }

        @JvmStatic
        public fun of(elements: IntArray, vararg shape: Int): Tensor =
            filled(DType.INT32, shape, elements.size) { it.asIntBuffer().put(elements) }

        @JvmStatic
        public fun of(elements: ShortArray, vararg shape: Int): Tensor =
            filled(DType.INT16, shape, elements.size) { it.asShortBuffer().put(elements) }

        @JvmStatic
        public fun of(elements: BooleanArray, vararg shape: Int): Tensor =
            filled(DType.BOOL, shape, elements.size) { for (flag in elements) it.put(if (flag) 1 else 0) }

        /** A copy of the bytes of any dtype, in the machine's byte order. */
        @JvmStatic
        public fun of(bytes: ByteArray, dtype: DType, vararg shape: Int): Tensor {
            require(bytes.size % dtype.size == 0) { "${bytes.size} bytes are not whole elements of $dtype" }
            return filled(dtype, shape, bytes.size / dtype.size) { it.put(bytes) }
        }

        private fun filled(dtype: DType, shape: IntArray, count: Int, fill: (ByteBuffer) -> Unit): Tensor {
            val needed = byteCount(dtype, shape) / dtype.size
            require(count == needed) { "the shape ${shape.toList()} takes $needed elements, but got $count" }
            return zeros(dtype, *shape).also { fill(it.buffer) }
        }

        private fun byteCount(dtype: DType, shape: IntArray): Int {
            require(shape.all { it >= 0 }) { "the shape ${shape.toList()} has a negative size" }
            val count = shape.fold(dtype.size.toLong()) { bytes, size -> minOf(bytes * size, 1L shl 31) }
            require(count <= Int.MAX_VALUE) {
                "$dtype${shape.toList()} takes more than ${Int.MAX_VALUE} bytes, the limit of a buffer"
            }
            return count.toInt()
        }
    }
}

/** What is left of a caller's buffer, if native code can use that for elements of [dtype]. */
internal fun directSlice(buffer: ByteBuffer, dtype: DType): ByteBuffer {
    require(buffer.isDirect) { "the buffer is not direct\nMake it with ByteBuffer.allocateDirect()." }
    require(dtype.size == 1 || buffer.order() == ByteOrder.nativeOrder()) {
        "the buffer is ${buffer.order()}, but $dtype must be in the machine's byte order\n" +
            "Call order(ByteOrder.nativeOrder()) before you use it."
    }
    return buffer.slice().order(ByteOrder.nativeOrder())
}
