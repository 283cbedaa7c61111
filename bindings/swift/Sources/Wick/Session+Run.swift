internal import CWick

// `inputs` take the positions that `named` leaves free. No later run changes a run's outputs.
// The async functions run on the session's own queue, and throw CancellationError if their task is cancelled.
extension Session {
  public func forward(_ inputs: any Input...) throws -> Outputs { try run("forward", inputs) }

  public func forward(_ inputs: any Input...) async throws -> Outputs { try await run("forward", inputs) }

  public func run(
    _ method: String, _ inputs: [any Input] = [], named: [String: any Input] = [:]
  ) throws -> Outputs {
    var none: [OutputKey: Tensor] = [:]
    return try run(method, inputs, named: named, into: &none)
  }

  public func run(
    _ method: String, _ inputs: [any Input] = [], named: [String: any Input] = [:]
  ) async throws -> Outputs {
    var none: [OutputKey: Tensor] = [:]
    return try await run(method, inputs, named: named, into: &none)
  }

  /// Leaves some outputs in the memory of the caller's tensors, which take on those outputs' shapes. The run
  /// fails if one does not fit. As with an array, a tensor whose memory another shares is copied first.
  @discardableResult
  public func run(
    _ method: String, _ inputs: [any Input] = [], named: [String: any Input] = [:],
    into buffers: inout [OutputKey: Tensor]
  ) throws -> Outputs {
    let run = try Run(of: model, method, inputs, named, &buffers)
    try worker.wait { try handle.use(run.execute) }
    return try run.finish(&buffers)
  }

  @discardableResult
  public func run(
    _ method: String, _ inputs: [any Input] = [], named: [String: any Input] = [:],
    into buffers: inout [OutputKey: Tensor]
  ) async throws -> Outputs {
    let run = try Run(of: model, method, inputs, named, &buffers)
    defer { run.dropTensors() }
    try await worker.perform { [handle] in try handle.use(run.execute) }
    return try run.finish(&buffers)
  }
}

/// The arguments of one run. The caller and the session's queue use it one after the other.
private final class Run: @unchecked Sendable {
  private let method: String
  private var inputs: [(name: String, value: Value)]
  private var bound: [Int: Storage] = [:]
  private var outputs = Outputs(names: [], values: [])

  init(
    of model: Model, _ method: String, _ inputs: [any Input], _ named: [String: any Input],
    _ buffers: inout [OutputKey: Tensor]
  ) throws {
    self.method = try cString(method)
    self.inputs = inputs.map { ("", $0.wickValue) } + named.map { ($0.key, $0.value.wickValue) }
    if buffers.isEmpty { return }
    let declared = try model.outputs(of: method)
    for key in Array(buffers.keys) {
      let position = try key.position(among: declared.map(\.name))
      try buffers[key]!.makeWritable()
      let buffer = buffers[key]!
      guard buffer.dtype == declared[position].dtype else {
        let wanted = declared[position].dtype?.description ?? "no tensor"
        throw WickError(.invalidArgument, "output \(position) is \(wanted), but its buffer is \(buffer)")
      }
      guard bound.updateValue(buffer.storage, forKey: position) == nil else {
        throw WickError(
          .invalidArgument, "output \(position) has two buffers\nGive its name or its position.")
      }
    }
  }

  /// The bindings end with the run, so the session never points to memory that it does not own.
  func execute(in session: OpaquePointer) throws {
    defer {
      for position in bound.keys { wick_session_bind_output(session, method, position, nil, 0) }
      withExtendedLifetime(self) {}
    }
    for (position, storage) in bound {
      try check(
        wick_session_bind_output(session, method, position, storage.bytes.baseAddress, storage.bytes.count))
    }
    let results = try Arguments.with { arguments in
      let values = try inputs.map { try $0.value.lend(named: $0.name, in: arguments) }
      return try list { wick_session_run(session, method, values, values.count, &$0, &$1) }
    }
    let values = try results.enumerated().map { position, output -> Value in
      guard let storage = bound[position] else { return try Value(copying: output) }
      return .tensor(try Tensor(storage, DType(code: output.tensor.dtype), output.tensor.shape, nil))
    }
    outputs = Outputs(names: results.map { String(cString: $0.name) }, values: values)
  }

  func finish(_ buffers: inout [OutputKey: Tensor]) throws -> Outputs {
    for key in Array(buffers.keys) { buffers[key] = try outputs.tensor(key) }
    return outputs
  }

  /// The queue may keep this object for a moment longer, which would make the next run copy the buffers.
  func dropTensors() {
    outputs = Outputs(names: [], values: [])
    inputs = []
    bound = [:]
  }
}
