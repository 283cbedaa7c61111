package wick.internal

import java.util.concurrent.locks.ReentrantLock

/**
 * Owns an object of the C API. Calls take turns, and the object is freed only between them, so what a call
 * gives stays valid until it has been copied.
 *
 * @property borrowed What the object points to in the JVM's memory. That lives until the object is freed.
 */
@InternalWickApi
public class Handle(
    private val what: String,
    private val address: Long,
    @Volatile public var borrowed: Any?,
    private val free: (Long) -> Unit,
) {
    private val lock = ReentrantLock()
    private var isFreed = false

    @Volatile private var isClosed = false

    public fun <T> use(call: (address: Long) -> T): T {
        lock.lock()
        try {
            check(!isClosed) { "the $what is closed\nClose it only after its last use." }
            return call(address)
        } finally {
            lock.unlock()
            if (isClosed) freeIfIdle()
        }
    }

    /** For cancelling, which the C API allows at any time, even after the object has been freed. */
    public fun <T> interrupt(call: (address: Long) -> T): T = call(address)

    /** Does not wait. If a call is in progress, the object is freed when that ends. */
    public fun close() {
        isClosed = true
        freeIfIdle()
    }

    private fun freeIfIdle() {
        if (lock.isHeldByCurrentThread || !lock.tryLock()) return
        try {
            if (!isFreed) free(address)
            isFreed = true
            borrowed = null
        } finally {
            lock.unlock()
        }
    }

    // For an app that forgets to close. Android has no Cleaner before API level 33.
    @Suppress("ProtectedInFinal")
    protected fun finalize(): Unit = close()
}
