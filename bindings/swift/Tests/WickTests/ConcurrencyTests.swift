import Foundation
import Testing

@testable import Wick

struct ConcurrencyTests {
  @Test func twoSessionsKeepTheirOwnState() async throws {
    let model = try Model(contentsOf: fixture("kv_cache_portable.pte"))
    @Sendable func work() async throws {
      let session = try model.session(threads: 2)
      try await session.load()
      for _ in 0..<20 {
        for step in cases("kv_cache_portable") { try step.check(await session.run("forward", step.inputs)) }
        try session.reset()
      }
    }
    async let first: Void = work()
    async let second: Void = work()
    _ = try await (first, second)
  }

  @Test func callsOfOneSessionTakeTurns() async throws {
    let session = try session(of: "mlp_portable")
    try await withThrowingTaskGroup(of: Void.self) { group in
      for each in cases("mlp_portable") {
        for _ in 0..<50 { group.addTask { try each.check(await session.forward(each.firstInput)) } }
      }
      try await group.waitForAll()
    }
  }

  @Test func aCancelledTaskLeavesTheStateAlone() async throws {
    let session = try session(of: "kv_cache_portable")
    let steps = cases("kv_cache_portable")
    let task = Task {
      withUnsafeCurrentTask { $0?.cancel() }
      return try await session.run("forward", steps[2].inputs)
    }
    await #expect(throws: CancellationError.self) { try await task.value }
    for step in steps { try step.check(session) }
  }

  @Test func aTaskThatWaitsForItsTurnIsCancelledAtOnce() async throws {
    let session = try session(of: "kv_cache_portable")
    let steps = cases("kv_cache_portable")
    let gate = DispatchSemaphore(value: 0)
    let blocker: AsyncThrowingStream<Int, any Error> = session.worker.stream { _ in gate.wait() }
    let task = Task { try await session.run("forward", steps[2].inputs) }
    try await Task.sleep(nanoseconds: 20_000_000)
    task.cancel()
    await #expect(throws: CancellationError.self) { try await task.value }
    gate.signal()
    for try await _ in blocker {}
    for step in steps { try step.check(session) }
  }

  // The first interrupt finds no run to stop, as `work` waits for it.
  @Test func aCancelJustBeforeTheRunStillStopsIt() async throws {
    let session = try session(of: "conv_huge_bound_portable")
    let image = try Tensor(zeros: .float32, shape: [1, 3, 256, 256])
    let (starts, start) = AsyncStream<Void>.makeStream()
    let interrupted = DispatchSemaphore(value: 0)
    let worker = Worker {
      session.cancel()
      interrupted.signal()
    }
    let task = Task {
      try await worker.perform {
        start.yield()
        interrupted.wait()
        for _ in 0..<5000 { _ = try session.forward(image) }
      }
    }
    for await _ in starts { break }
    task.cancel()
    await #expect(throws: CancellationError.self) { try await task.value }
    try cases("conv_huge_bound_portable")[0].check(session)
  }

  @Test func aDroppedStreamStopsItsWork() async throws {
    let interrupted = DispatchSemaphore(value: 0)
    let (results, result) = AsyncStream<DispatchTimeoutResult>.makeStream()
    let worker = Worker { interrupted.signal() }
    let work: @Sendable ((Int) -> Void) -> Void = { yield in
      yield(1)
      result.yield(interrupted.wait(timeout: .now() + 30))
    }
    for try await _ in worker.stream(work) { break }
    #expect(await results.first { _ in true } == .success)
  }

  @Test func aCancelNeverReachesTheNextRun() async throws {
    let session = try session(of: "conv_huge_bound_portable")
    let image = try Tensor(zeros: .float32, shape: [1, 3, 256, 256])
    for round in 0..<20 {
      let task = Task { while true { _ = try await session.forward(image) } }
      try await Task.sleep(nanoseconds: UInt64(round) * 100_000)
      task.cancel()
      _ = try await session.forward(image)
      await #expect(throws: CancellationError.self) { try await task.value }
    }
  }

  @Test func cancelStopsTheRunInProgress() async throws {
    let session = try session(of: "conv_huge_bound_portable")
    let image = try Tensor(zeros: .float32, shape: [1, 3, 256, 256])
    #expect(!session.cancel())
    let task = Task { while true { _ = try await session.forward(image) } }
    while !session.cancel() { await Task.yield() }
    let error = await #expect(throws: WickError.self) { try await task.value }
    #expect(error?.status == .cancelled)
  }
}
