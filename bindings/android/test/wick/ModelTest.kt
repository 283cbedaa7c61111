package wick

import android.content.res.AssetManager
import com.example.digits.DigitReader
import java.io.File
import java.nio.file.Files
import kotlin.test.Test
import kotlin.test.assertEquals

class ModelTest {
    private val mlp = fixture("mlp_portable.pte")

    // These have dynamic shapes, state, several methods, scalars, float16 and external weights among them.
    @Test fun givesPyTorchsResults() {
        for ((program, cases) in allCases) {
            Model.load(fixture(program), ModelOptions(cases[0].dataFiles)).use { model ->
                model.session(1).use { session -> cases.forEach { it.check(session) } }
            }
        }
    }

    @Test fun describesItsMethods() {
        Model.load(fixture("linear_dynamic_batch_portable.pte")).use { model ->
            assertEquals(listOf("forward"), model.methods)
            assertEquals(listOf(ValueInfo("", DType.FLOAT32, listOf(16, 8), true, null)), model.inputs())
            assertEquals(listOf(16, 4), model.outputs()[0].shape)
        }
        val constants = Model.load(fixture("scalar_inputs_portable.pte")).use {
            it.inputs()
        }.map { it.constant }
        assertEquals(listOf(null, IntValue(3), DoubleValue(0.5), BoolValue(true)), constants)
    }

    @Test fun bytesOutliveTheModelAndTheFirstSession() {
        val bytes = fixture("cnn_portable.pte").readBytes()
        val clone = Model.load(bytes).use { it.session(1) }.use { it.clone() }
        bytes.fill(0)
        collectGarbage(bytes.size)
        clone.use(cases("cnn_portable")[0]::check)
    }

    @Test fun loadsAssets() {
        val files = listOf("model.pte", "packed.pte").associateWith { mlp.readBytes() }
        val assets = AssetManager(files, setOf("packed.pte"))
        Model.fromAsset(assets, "model.pte").use { it.session(1) }.use(cases("mlp_portable")[0]::check)
        assertRefused(Status.NOT_FOUND, "no asset 'absent.pte'") { Model.fromAsset(assets, "absent.pte") }
        assertRefused(Status.IO_ERROR, "noCompress") { Model.fromAsset(assets, "packed.pte") }
    }

    @Test fun theExampleReadsDigits() {
        val assets =
            AssetManager(mapOf("digits.pte" to File("examples/digits/digits.pte").readBytes()), setOf())
        DigitReader(assets).use { reader ->
            for (digit in 2..4) {
                val numbers = File("examples/digits/sample_$digit.pgm").readText().trim().split(Regex("\\s+"))
                assertEquals(digit, reader.read(numbers.drop(4).map { it.toFloat() / 16 }.toFloatArray()))
            }
        }
    }

    // JNI's own strings would spell the emoji as two surrogates.
    @Test fun textCrossesAsUtf8() {
        val folder = Files.createTempDirectory("wick").toFile()
        try {
            Model.load(mlp.copyTo(File(folder, "é🔥.pte"))).use { model ->
                assertRefused(Status.NOT_FOUND, "界🔥") { Model.load(File(folder, "界🔥")) }
                assertThrows<IllegalArgumentException>("zero") { model.inputs("forward\u0000x") }
                assertThrows<IllegalArgumentException>("surrogate") { model.inputs("🔥".take(1)) }
            }
        } finally {
            folder.deleteRecursively()
        }
    }

    @Test fun refusesBadFilesAndOptions() {
        assertRefused(Status.INVALID_PROGRAM, "") { Model.load(mlp.readBytes().copyOf(100)) }
        assertRefused(Status.INVALID_PROGRAM, "") { Model.load(ByteArray(0)) }
        assertRefused(Status.UNSUPPORTED, "acme::blur") {
            withSession("missing_operators") { it.loadMethod() }
        }
        assertRefused(Status.LIMIT_EXCEEDED, "limit") {
            Model.load(mlp, ModelOptions(memoryLimit = 1)).use { it.session(1) }.use { it.loadMethod() }
        }
        val model = Model.load(mlp)
        assertThrows<IllegalArgumentException>("threads is -1") { model.session(-1) }
        repeat(2) { model.close() }
        assertThrows<IllegalStateException>("the model is closed") { model.session() }
    }
}
