package wick

import java.nio.ByteBuffer
import kotlin.test.Test
import kotlin.test.assertContentEquals
import kotlin.test.assertEquals

class TensorTest {
    @Test fun keepsTheElementsOfEachKindOfArray() {
        assertEquals(listOf(1f, -2f), Tensor.of(floatArrayOf(1f, -2f), 2, 1).toFloatArray().toList())
        assertEquals(listOf(0.1), Tensor.of(doubleArrayOf(0.1)).toDoubleArray().toList())
        assertEquals(listOf(1L shl 40), Tensor.of(longArrayOf(1L shl 40), 1).toLongArray().toList())
        assertEquals(listOf(7, -7), Tensor.of(intArrayOf(7, -7), 2).toIntArray().toList())
        assertEquals(listOf<Short>(300), Tensor.of(shortArrayOf(300), 1).toShortArray().toList())
        assertEquals(listOf(true, false), Tensor.of(booleanArrayOf(true, false), 2).toBooleanArray().toList())
        assertContentEquals(byteArrayOf(1, 2), Tensor.of(byteArrayOf(1, 2), DType.BFLOAT16, 1).toByteArray())
        assertEquals(0, Tensor.zeros(DType.INT64, Int.MAX_VALUE, Int.MAX_VALUE, 0).elementCount)
    }

    // wick checks the bytes against its own size for the dtype, and then names what it got.
    @Test fun everyDtypeReachesWick() = withSession("mlp_portable") { session ->
        for (dtype in DType.entries - DType.FLOAT32) {
            assertRefused(Status.INVALID_ARGUMENT, " $dtype") { session.forward(Tensor.zeros(dtype, 2, 8)) }
        }
    }

    @Test fun wrapsABufferFromItsPositionWithNoCopy() {
        val buffer = direct(16)
        buffer.position(4)
        val tensor = Tensor.wrap(buffer, DType.FLOAT32, 2)
        buffer.clear().putFloat(8, 3f)
        tensor.buffer.putFloat(5f)
        assertEquals(listOf(5f, 3f), tensor.toFloatArray().toList())
        assertEquals(5f, buffer.getFloat(4))
    }

    @Test fun refusesWhatItWouldMisread() {
        fun refused(text: String, call: () -> Unit) = assertThrows<IllegalArgumentException>(text, call)
        refused("not direct") { Tensor.wrap(ByteBuffer.allocate(4), DType.UINT8, 4) }
        refused("nativeOrder") { Tensor.wrap(ByteBuffer.allocateDirect(4), DType.FLOAT32, 1) }
        refused("rewind()") { Tensor.wrap(direct(4).putFloat(1f), DType.FLOAT32, 1) }
        refused("takes 6 elements, but got 5") { Tensor.of(FloatArray(5), 2, 3) }
        refused("not whole elements") { Tensor.of(ByteArray(5), DType.INT32, 1) }
        refused("negative") { Tensor.zeros(DType.INT8, -1, -1) }
        refused("limit of a buffer") { Tensor.zeros(DType.INT8, 65536, 65536, 65536, 65536) }
        refused("no order") { Tensor.zeros(DType.INT8, 1, 2).withDimOrder(0) }
        assertThrows<IllegalStateException>("int32[1], and not float32") {
            Tensor.of(IntArray(1), 1).toFloatArray()
        }
    }
}
