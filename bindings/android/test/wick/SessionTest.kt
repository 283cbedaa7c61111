package wick

import java.nio.ByteBuffer
import kotlin.test.Test
import kotlin.test.assertContentEquals
import kotlin.test.assertEquals
import kotlin.test.assertTrue

class SessionTest {
    private val mlp = cases("mlp_portable")
    private val steps = cases("kv_cache_initialized_portable")

    @Test fun takesAndGivesValuesByName() = withSession("sessions/named_portable") { session ->
        val case = cases("sessions/named_portable")[0]
        val named = listOf("ids", "mask", "past.0", "past.1").zip(case.inputs.drop(1)).asReversed().toMap()
        val outputs = session.run("forward", case.inputs.take(1), named)
        case.check(listOf(outputs.tensor("scores"), outputs["next.first"], outputs["next.second"]))
        assertRefused(Status.NOT_FOUND, "'scores'") { outputs["score"] }
        assertRefused(Status.NOT_FOUND, "mask") { session.forward(named + ("masks" to case.inputs[0])) }

        val buffer = direct(24)
        session.bindOutput("forward", "next.second", buffer)
        case.check(case.run(session).take(2) + Tensor.wrap(buffer, DType.FLOAT32, 2, 3))
    }

    @Test fun outputsOutliveTheNextRunAndTheSession() {
        val outputs = withSession("mlp_portable") { session ->
            mlp.map { it.run(session) }.also { session.releaseMemory() }
        }
        mlp.zip(outputs, Case::check)
    }

    @Test fun readsInterleavedPixels() = withSession("cnn_portable") { session ->
        val case = cases("cnn_portable")[0]
        val planes = (case.inputs[0] as Tensor).toFloatArray()
        val pixels = FloatArray(planes.size) { planes[it % 3 * 144 + it / 3] }
        case.check(session.forward(Tensor.of(pixels, 1, 3, 12, 12).withDimOrder(0, 2, 3, 1)))
    }

    @Test fun readsABufferThatIsReadOnlyAndNotAligned() = withSession("mlp_portable") { session ->
        val buffer = direct(65).put(0).put((mlp[0].inputs[0] as Tensor).buffer).position(1)
        val input = Tensor.wrap(buffer.asReadOnlyBuffer().order(buffer.order()), DType.FLOAT32, 2, 8)
        mlp[0].check(session.forward(input))
    }

    @Test fun leavesDynamicOutputsInABoundBuffer() = withSession(
        "sessions/wide_dynamic_portable",
    ) { session ->
        val (twoRows, oneRow) = cases("sessions/wide_dynamic_portable")
        val buffer = direct(4 * 2 * 2048)
        session.bindOutput("forward", 1, buffer)
        twoRows.check(session)
        val outputs = oneRow.run(session).also(oneRow::check)
        assertEquals(outputs.tensor(1).buffer.getFloat(0), buffer.getFloat(0))
        buffer.putFloat(0, 77f)
        assertEquals(77f, outputs.tensor(1).toFloatArray()[0])
        assertRefused(Status.INVALID_ARGUMENT, "bound to") {
            session.forward(Tensor.zeros(DType.FLOAT32, 3, 2048))
        }

        session.bindOutput("forward", 1, null)
        buffer.putFloat(0, 78f)
        twoRows.check(session)
        assertEquals(78f, buffer.getFloat(0))
    }

    @Test fun keepsABoundBufferAlive() = withSession("sessions/wide_portable") { session ->
        val bytes = 4 * 2 * 2048
        session.bindOutput("forward", 1, direct(bytes))
        val others = collectGarbage(bytes)
        cases("sessions/wide_portable")[0].check(session)
        assertTrue(others.all { it.getInt(64) == 0x55555555 })
    }

    @Test fun refusesBadBindings() = withSession("mlp_portable") { session ->
        fun refused(text: String, buffer: ByteBuffer) =
            assertThrows<IllegalArgumentException>(text) { session.bindOutput("forward", 0, buffer) }
        refused("not direct", ByteBuffer.allocate(999))
        refused("nativeOrder", ByteBuffer.allocateDirect(999))
        refused("read-only", direct(999).asReadOnlyBuffer().order(direct(0).order()))
        refused("no bytes left", direct(0))
        assertRefused(Status.INVALID_ARGUMENT, "buffer has 4") { session.bindOutput("forward", 0, direct(4)) }
        assertRefused(Status.INVALID_ARGUMENT, "output 5") { session.bindOutput("forward", 5, direct(999)) }
        assertRefused(Status.NOT_FOUND, "absent") { session.bindOutput("absent", "scores", direct(999)) }
        mlp[0].check(session)
    }

    @Test fun refusesBadInputsAndGoesOn() {
        withSession("embedding_portable") { session ->
            assertRefused(Status.INVALID_ARGUMENT, "99") {
                session.forward(Tensor.of(longArrayOf(0, 1, 99), 3))
            }
            assertRefused(Status.INVALID_ARGUMENT, "input 0") {
                session.forward(Tensor.zeros(DType.INT64, 0))
            }
            for (value in listOf(NoneValue, StringValue("ids"), IntValue(1))) {
                assertRefused(Status.INVALID_ARGUMENT, "input 0") { session.forward(value) }
            }
            assertRefused(Status.INVALID_ARGUMENT, "forward") { session.forward() }
            assertRefused(Status.INVALID_ARGUMENT, "500") { session.forward(*Array(500) { IntValue(1) }) }
            assertRefused(Status.NOT_FOUND, "forward") { session.run("backward") }
            cases("embedding_portable")[0].check(session)
        }
    }

    @Test fun resetsClonesSavesAndRestoresState() = withSession("kv_cache_initialized_portable") { session ->
        steps[0].check(session)
        val saved = session.save()
        val clone = session.clone()
        session.releaseMemory()
        for (each in listOf(session, clone)) steps.drop(1).forEach { it.check(each) }
        clone.close()

        assertRefused(Status.INVALID_ARGUMENT, "save") { session.restore(saved.copyOf(9)) }
        session.restore(saved)
        steps.drop(1).forEach { it.check(session) }
        for (method in listOf(null, "forward")) {
            session.reset(method)
            steps.forEach { it.check(session) }
        }
    }

    @Test fun readsAndWritesState() = withSession("kv_cache_initialized_portable") { session ->
        val first = session.state()[0].tensor
        val before = first.toFloatArray()
        steps.forEach { it.check(session) }
        assertContentEquals(before, first.toFloatArray())
        session.setState("forward", 0, first)
        steps.forEach { it.check(session) }
        assertRefused(Status.INVALID_ARGUMENT, "state") {
            session.setState("forward", 0, Tensor.of(FloatArray(1)))
        }
    }
}
