import Foundation
import Testing
import Wick

struct SessionTests {
  // These have dynamic shapes, state, several methods, scalars, float16 and external weights among them.
  @Test func givesPyTorchsResults() throws {
    for (program, cases) in allCases {
      let model = try Model(contentsOf: fixture(program), options: .init(dataFiles: cases[0].dataFiles))
      let session = try model.session(threads: 1)
      for each in cases { try each.check(session) }
    }
  }

  @Test func describesItsMethods() throws {
    let model = try Model(contentsOf: fixture("linear_dynamic_batch_portable.pte"))
    #expect(try model.methods == ["forward"])
    let input = try model.inputs()[0]
    #expect(input.dtype == .float32 && input.shape == [16, 8] && input.isDynamic)
    #expect(try model.outputs()[0].shape == [16, 4])

    let scalars = try session(of: "scalar_inputs_portable")
    let scalarCase = cases("scalar_inputs_portable")[0]
    let constants: [any Input] = try scalars.model.inputs().compactMap(\.constant)
    try scalarCase.check(scalars.run("forward", [scalarCase.firstInput] + constants))
  }

  @Test func bytesOutliveTheModelAndTheFirstSession() throws {
    var bytes = try Data(contentsOf: fixture("cnn_portable.pte"))
    let clone = try Model(data: bytes).session(threads: 1).clone()
    bytes.resetBytes(in: bytes.indices)
    try cases("cnn_portable")[0].check(clone)
  }

  @Test func takesAndGivesValuesByName() throws {
    let session = try session(of: "sessions/named_portable")
    let only = cases("sessions/named_portable")[0]
    let named = Dictionary(
      uniqueKeysWithValues: zip(["ids", "mask", "past.0", "past.1"], try only.inputs[1...]))
    var buffers: [OutputKey: Tensor] = ["next.second": try Tensor(zeros: .float32, shape: [2, 3])]
    let outputs = try session.run("forward", [only.firstInput], named: named, into: &buffers)
    try only.check([outputs.value("scores"), outputs.value("next.first"), .tensor(buffers["next.second"]!)])
    expectRefusal(.notFound, "'scores'") { try outputs.tensor("score") }
    expectRefusal(.notFound, "mask") { try session.run("forward", named: ["masks": only.firstInput]) }
  }

  @Test func outputsOutliveTheNextRunAndTheSession() throws {
    func runAll() throws -> [Outputs] {
      let session = try session(of: "mlp_portable")
      return try cases("mlp_portable").map { try $0.run(session) }
    }
    for (each, outputs) in zip(cases("mlp_portable"), try runAll()) { try each.check(outputs) }
  }

  @Test func readsInterleavedPixels() throws {
    let only = cases("cnn_portable")[0]
    let planes: [Float] = try only.firstInput.elements()
    let pixels = planes.indices.map { planes[$0 % 3 * 144 + $0 / 3] }
    let image = try Tensor(pixels, shape: [1, 3, 12, 12], dimOrder: [0, 2, 3, 1])
    try only.check(session(of: "cnn_portable").forward(image))
  }

  @Test func leavesDynamicOutputsInTheCallersTensors() async throws {
    let session = try session(of: "sessions/wide_dynamic_portable")
    let runs = cases("sessions/wide_dynamic_portable")
    var buffers: [OutputKey: Tensor] = [1: try Tensor(zeros: .float32, shape: [2, 2048])]
    let address = { buffers[1]!.withUnsafeBytes { Int(bitPattern: $0.baseAddress) } }
    let first = address()
    for each in runs + runs {
      try each.check(await session.run("forward", each.inputs, into: &buffers))
      #expect(try address() == first && buffers[1]!.shape == each.firstInput.shape)
    }

    let kept = try await session.run("forward", runs[0].inputs, into: &buffers)
    try await session.run("forward", runs[1].inputs, into: &buffers)
    try runs[0].check(kept)
  }

  @Test func usesTheAppsMemoryOnlyDuringTheRun() throws {
    let session = try session(of: "sessions/wide_portable")
    let only = cases("sessions/wide_portable")[0]
    let memory = UnsafeMutableRawBufferPointer.allocate(byteCount: 4 * 2 * 2048, alignment: 64)
    defer { memory.deallocate() }
    let released = DispatchSemaphore(value: 0)
    func runIntoMemory() throws {
      let tensor = try Tensor(unsafeMemory: memory, dtype: .float32, shape: [2, 2048]) { released.signal() }
      var buffers: [OutputKey: Tensor] = [1: tensor]
      let outputs = try session.run("forward", only.inputs, into: &buffers)
      try only.check([
        outputs[0], .tensor(Tensor(bytes: memory, dtype: .float32, shape: [2, 2048])), outputs[2],
      ])
    }
    try runIntoMemory()
    #expect(released.wait(timeout: .now()) == .success)
    memory.initializeMemory(as: UInt8.self, repeating: 7)
    try only.check(session)
    #expect(memory.allSatisfy { $0 == 7 })
  }

  @Test func refusesBadInputsAndGoesOn() throws {
    let session = try session(of: "embedding_portable")
    let only = cases("embedding_portable")[0]
    expectRefusal(.invalidArgument, "99") { try session.forward(Tensor([0, 1, 99], shape: [3])) }
    for value in [Value.none, "ids", 1, try Tensor(zeros: .int64, shape: [0])] as [any Input] {
      expectRefusal(.invalidArgument, "input 0") { try session.forward(value) }
    }
    expectRefusal(.invalidArgument, "forward") { try session.forward() }
    expectRefusal(.notFound, "forward") { try session.run("backward") }
    expectRefusal(.invalidArgument, "zero") { try session.run("forward\0x", only.inputs) }
    for (dtype, text) in [(DType.float32, "buffer has 4"), (.int8, "its buffer is int8")] {
      var buffers: [OutputKey: Tensor] = [0: try Tensor(zeros: dtype, shape: [1])]
      expectRefusal(.invalidArgument, text) { try session.run("forward", only.inputs, into: &buffers) }
    }
    try only.check(session)
  }

  @Test func refusesBadFilesAndOptions() throws {
    let mlp = fixture("mlp_portable.pte")
    expectRefusal(.notFound, "界🔥") { try Model(contentsOf: fixture("界🔥")) }
    expectRefusal(.invalidArgument, "not a file") { try Model(contentsOf: URL(string: "data:model")!) }
    expectRefusal(.invalidProgram, "") { try Model(data: Data(contentsOf: mlp).prefix(100)) }
    expectRefusal(.invalidProgram, "") { try Model(data: Data()) }
    expectRefusal(.unsupported, "acme::blur") { try session(of: "missing_operators").load() }
    expectRefusal(.invalidArgument, "threads is -1") { try Model(contentsOf: mlp).session(threads: -1) }
    expectRefusal(.limitExceeded, "limit") {
      try Model(contentsOf: mlp, options: .init(memoryLimit: 1)).session().load()
    }
  }

  @Test func resetsClonesSavesAndRestoresState() throws {
    let session = try session(of: "kv_cache_initialized_portable")
    let steps = cases("kv_cache_initialized_portable")
    func check(from first: Int, _ session: Session) throws {
      for step in steps[first...] { try step.check(session) }
    }
    let initial = try session.state()[0].tensor
    try steps[0].check(session)
    let (saved, clone) = (try session.save(), try session.clone())
    try session.releaseMemory()
    try check(from: 1, session)
    try check(from: 1, clone)

    expectRefusal(.invalidArgument, "save") { try session.restore(saved.prefix(9)) }
    try session.restore(saved)
    try check(from: 1, session)
    for method in [nil, "forward"] {
      try session.reset(method)
      try check(from: 0, session)
    }
    try session.setState(initial, at: 0)
    try check(from: 0, session)
  }
}
