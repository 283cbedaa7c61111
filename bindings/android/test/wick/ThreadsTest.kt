package wick

import java.util.concurrent.Callable
import java.util.concurrent.CountDownLatch
import java.util.concurrent.Executors
import kotlin.test.AfterTest
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFalse
import kotlin.test.assertTrue

class ThreadsTest {
    private val pool = Executors.newCachedThreadPool { Thread(it).apply { isDaemon = true } }
    private val image = Tensor.zeros(DType.FLOAT32, 1, 3, 256, 256)

    private fun <T> start(work: () -> T) = pool.submit(Callable(work))

    /** Runs until that fails, and gives the reason. */
    private fun keepRunning(session: Session, started: CountDownLatch = CountDownLatch(1)) = start {
        runCatching { while (true) session.forward(image).also { started.countDown() } }.exceptionOrNull()
    }

    @AfterTest fun stop() = pool.shutdown()

    @Test(timeout = 60_000)
    fun twoSessionsKeepTheirOwnState() = Model.load(fixture("kv_cache_portable.pte")).use { model ->
        val work = {
            model.session(2).use { session ->
                repeat(50) {
                    cases("kv_cache_portable").forEach { it.check(session) }
                    session.reset()
                }
            }
        }
        listOf(start(work), start(work)).forEach { it.get() }
    }

    @Test(timeout = 60_000)
    fun callsOfOneSessionTakeTurns() = withSession("mlp_portable") { session ->
        val runs = cases("mlp_portable").map { case -> start { repeat(300) { case.check(session) } } }
        (runs + start { repeat(300) { session.releaseMemory() } }).forEach { it.get() }
    }

    @Test(timeout = 60_000)
    fun cancelStopsOnlyTheRunInProgress() = withSession("conv_huge_bound_portable") { session ->
        assertFalse(session.cancel())
        val failure = keepRunning(session)
        while (!session.cancel()) Thread.yield()
        assertEquals(Status.CANCELLED, (failure.get() as WickException).status)
        cases("conv_huge_bound_portable")[0].check(session)
    }

    @Test(timeout = 60_000)
    fun closeMayRaceWithARun() = repeat(20) {
        val session = Model.load(fixture("conv_huge_bound_portable.pte").readBytes()).use { it.session(1) }
        val started = CountDownLatch(1)
        val failure = keepRunning(session, started)
        started.await()
        session.close()
        val error = failure.get()
        assertTrue(error is IllegalStateException || (error as WickException).status == Status.CANCELLED)
        assertFalse(session.cancel())
    }
}
