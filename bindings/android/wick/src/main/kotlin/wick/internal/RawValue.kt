package wick.internal

import wick.BoolValue
import wick.DType
import wick.DoubleValue
import wick.IntValue
import wick.NoneValue
import wick.StringValue
import wick.Tensor
import wick.Value
import wick.ValueInfo
import java.nio.ByteBuffer

/** A `wick_value`. In one that comes from wick, [data] is a view of wick's memory, and must not get out. */
@OptIn(InternalWickApi::class)
internal class RawValue(
    @JvmField val name: ByteArray,
    @JvmField val kind: Int,
    @JvmField val dtype: Int = 0,
    @JvmField val sizes: LongArray? = null,
    @JvmField val dimOrder: ByteArray? = null,
    @JvmField val data: ByteBuffer? = null,
    @JvmField val integer: Long = 0,
    @JvmField val real: Double = 0.0,
    @JvmField val text: ByteArray? = null,
    @JvmField val dynamic: Boolean = false,
) {
    private val shape: IntArray
        get() {
            check(sizes!!.all { it <= Int.MAX_VALUE }) { "the shape ${sizes.toList()} does not fit in Int" }
            return IntArray(sizes.size) { sizes[it].toInt() }
        }

    /** A tensor is a copy, unless wick has left it in the caller's buffer, [bound]. */
    fun toValue(bound: ByteBuffer? = null): Value = when (kind) {
        INT -> IntValue(integer)
        BOOL -> BoolValue(integer != 0L)
        DOUBLE -> DoubleValue(real)
        STRING -> StringValue(text!!.decodeToString())
        TENSOR -> if (bound == null) copyTensor() else Tensor.wrap(bound, DType.of(dtype), *shape)
        else -> NoneValue
    }

    fun copyTensor(): Tensor {
        val copy = Tensor.zeros(DType.of(dtype), *shape)
        if (data != null) copy.buffer.put(data)
        return if (dimOrder == null) copy else copy.withDimOrder(*IntArray(dimOrder.size) { +dimOrder[it] })
    }

    fun toInfo(): ValueInfo = if (kind == TENSOR) {
        ValueInfo(name.decodeToString(), DType.of(dtype), shape.toList(), dynamic, null)
    } else {
        ValueInfo(name.decodeToString(), null, emptyList(), false, toValue())
    }

    companion object {
        private const val NONE = 0
        private const val INT = 1
        private const val BOOL = 2
        private const val DOUBLE = 3
        private const val TENSOR = 4
        private const val STRING = 5

        fun of(value: Value, name: String = ""): RawValue {
            val cName = cString(name)
            return when (value) {
                NoneValue -> RawValue(cName, NONE)
                is IntValue -> RawValue(cName, INT, integer = value.value)
                is BoolValue -> RawValue(cName, BOOL, integer = if (value.value) 1 else 0)
                is DoubleValue -> RawValue(cName, DOUBLE, real = value.value)
                is StringValue -> RawValue(cName, STRING, text = cString(value.value))
                is Tensor -> of(value, cName)
            }
        }

        private fun of(tensor: Tensor, name: ByteArray): RawValue {
            val sizes = tensor.shape.map { it.toLong() }.toLongArray()
            val order = tensor.dimOrder.map { it.toByte() }.toByteArray()
            return RawValue(name, TENSOR, tensor.dtype.code, sizes, order, tensor.buffer)
        }
    }
}
