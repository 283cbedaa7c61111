import Foundation

/// Runs the calls of one native object in turn. Asynchronous ones run on a queue of its own, so that they never
/// block a thread of Swift's pool.
package struct Worker: Sendable {
  private let queue = DispatchQueue(label: "wick")
  private let interrupt: @Sendable () -> Void

  /// `interrupt` stops the native call in progress, and does nothing if there is none.
  package init(interrupt: @escaping @Sendable () -> Void) { self.interrupt = interrupt }

  package func wait<Output>(for work: () throws -> Output) rethrows -> Output {
    try queue.sync(execute: work)
  }

  /// Throws `CancellationError` if the task is cancelled before `work` starts, or if that stops it.
  package func perform<Output: Sendable>(_ work: @escaping @Sendable () throws -> Output) async throws
    -> Output
  {
    let job = Job(interrupt: interrupt)
    return try await withTaskCancellationHandler {
      try await withCheckedThrowingContinuation { continuation in
        job.start(on: queue, work) { continuation.resume(with: $0) }
      }
    } onCancel: {
      job.cancel()
    }
  }

  /// Starts `work` without waiting for a reader. It is stopped when the reader is cancelled or drops the stream.
  package func stream<Element: Sendable>(
    _ work: @escaping @Sendable (_ yield: (Element) -> Void) throws -> Void
  ) -> AsyncThrowingStream<Element, any Error> {
    let job = Job(interrupt: interrupt)
    let (stream, continuation) = AsyncThrowingStream<Element, any Error>.makeStream()
    continuation.onTermination = { _ in job.cancel() }
    let produce: @Sendable () throws -> Void = { try work { continuation.yield($0) } }
    job.start(on: queue, produce) { result in
      switch result {
      case .success: continuation.finish()
      case .failure(let error): continuation.finish(throwing: error)
      }
    }
    return stream
  }
}

/// One asynchronous call. `lock` guards all that changes.
private final class Job: @unchecked Sendable {
  private let lock = NSLock()
  private let interrupt: @Sendable () -> Void
  private var isCancelled = false
  private var isRunning = false
  /// Set while the job waits for its turn. Whoever takes it has to complete the job.
  private var abandon: (() -> Void)?

  init(interrupt: @escaping @Sendable () -> Void) { self.interrupt = interrupt }

  func start<Output: Sendable>(
    on queue: DispatchQueue, _ work: @escaping @Sendable () throws -> Output,
    completion: @escaping @Sendable (Result<Output, any Error>) -> Void
  ) {
    let isTooLate = lock.withLock {
      if !isCancelled { abandon = { completion(.failure(CancellationError())) } }
      return isCancelled
    }
    if isTooLate { return completion(.failure(CancellationError())) }
    queue.async { [self] in
      let mayRun = lock.withLock {
        isRunning = abandon != nil
        abandon = nil
        return isRunning
      }
      guard mayRun else { return }
      let result = Result(catching: work)
      let wasCancelled = lock.withLock {
        isRunning = false
        return isCancelled
      }
      completion(
        result.mapError {
          wasCancelled && ($0 as? WickError)?.status == .cancelled ? CancellationError() : $0
        })
    }
  }

  func cancel() {
    let waiting = lock.withLock {
      isCancelled = true
      defer { abandon = nil }
      return abandon
    }
    if let waiting { waiting() } else { interruptUntilDone() }
  }

  /// An interrupt that comes just before the native call starts has no effect, so it is repeated. The lock
  /// keeps it from reaching the next job.
  private func interruptUntilDone() {
    lock.withLock {
      guard isRunning else { return }
      interrupt()
      DispatchQueue.global().asyncAfter(deadline: .now() + .milliseconds(1)) { self.interruptUntilDone() }
    }
  }
}
