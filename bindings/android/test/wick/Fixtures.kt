package wick

import java.io.File
import java.nio.ByteBuffer
import java.nio.ByteOrder
import kotlin.math.abs
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertTrue

fun fixture(name: String) = File("test/fixtures", name)

/** A line of a manifest, with PyTorch's results. */
class Case(line: String) {
    private val fields = line.split(" ")
    val program = fields[0]
    val dataFiles = items(1).map(::fixture)
    val method = fields[2]
    val inputs by lazy { items(5).map(::readInput) }
    val outputs by lazy { items(6).map(::readNpy) }

    fun run(session: Session) = session.run(method, inputs, emptyMap())

    fun check(session: Session) = check(run(session))

    fun check(got: List<Value>) {
        assertEquals(outputs.size, got.size, program)
        for ((want, value) in outputs.zip(got)) {
            if (value is Tensor) assertEquals("$want", "$value", program)
            for ((a, b) in numbers(want).zip(numbers(value))) {
                assertTrue(
                    abs(a - b) <= fields[4].toDouble() + fields[3].toDouble() * abs(a),
                    "$program: $b, not $a",
                )
            }
        }
    }

    private fun items(field: Int) = fields[field].split(",") - "-"
}

val allCases = listOf("manifest.txt", "state/manifest.txt", "sessions/sessions.txt")
    .flatMap { fixture(it).readLines() }.filterNot { it.startsWith("#") }.map(::Case).groupBy { it.program }

fun cases(program: String) = allCases.getValue("$program.pte")

fun <T> withSession(program: String, body: (Session) -> T): T =
    Model.load(fixture("$program.pte")).use { it.session(1) }.use(body)

fun direct(bytes: Int): ByteBuffer = ByteBuffer.allocateDirect(bytes).order(ByteOrder.nativeOrder())

fun assertRefused(status: Status, text: String, call: () -> Unit) {
    val error = assertFailsWith<WickException>(block = call)
    assertEquals(status, error.status, error.message)
    assertContains(error.message!!, text)
}

inline fun <reified T : Throwable> assertThrows(text: String, call: () -> Unit) =
    assertContains(assertFailsWith<T>(block = call).message!!, text)

/** Frees the direct buffers that nothing refers to, and has their memory written over. */
fun collectGarbage(bytes: Int): List<ByteBuffer> {
    repeat(3) {
        System.gc()
        Thread.sleep(10)
    }
    return List(64) { direct(bytes).put(ByteArray(bytes) { 0x55 }) }
}

private fun readInput(item: String): Value = when {
    item.endsWith(".npy") -> readNpy(item)
    item == "true" || item == "false" -> BoolValue(item.toBoolean())
    else -> item.toLongOrNull()?.let(::IntValue) ?: DoubleValue(item.toDouble())
}

private fun readNpy(name: String): Tensor {
    val bytes = fixture(name).readBytes()
    val start = bytes.indexOf('\n'.code.toByte()) + 1
    val header = bytes.decodeToString(10, start)
    val dtype = when (header.substringAfter("'descr': '").substring(1, 3)) {
        "f2" -> DType.FLOAT16
        "f4" -> DType.FLOAT32
        "f8" -> DType.FLOAT64
        "i8" -> DType.INT64
        "b1" -> DType.BOOL
        else -> error(header)
    }
    val shape = Regex("\\d+").findAll(header.substringAfter("'shape'")).map { it.value.toInt() }
    return Tensor.of(bytes.copyOfRange(start, bytes.size), dtype, *shape.toList().toIntArray())
}

private fun numbers(value: Value): List<Double> = when (value) {
    is IntValue -> listOf(value.value.toDouble())

    is DoubleValue -> listOf(value.value)

    is BoolValue -> listOf(if (value.value) 1.0 else 0.0)

    else -> when ((value as Tensor).dtype) {
        DType.FLOAT16 -> List(value.elementCount) { half(value.buffer.getShort(2 * it).toInt()) }
        DType.FLOAT32 -> value.toFloatArray().map { it.toDouble() }
        DType.FLOAT64 -> value.toDoubleArray().toList()
        DType.INT64 -> value.toLongArray().map { it.toDouble() }
        else -> value.toBooleanArray().map { if (it) 1.0 else 0.0 }
    }
}

private fun half(bits: Int): Double {
    val magnitude = Math.scalb(Float.fromBits(bits and 0x7fff shl 13).toDouble(), 112)
    return if (bits < 0) -magnitude else magnitude
}
