import Foundation
import Testing
import Wick

func fixture(_ name: String) -> URL {
  let root = (0..<5).reduce(URL(fileURLWithPath: #filePath)) { url, _ in url.deletingLastPathComponent() }
  return root.appendingPathComponent("test/fixtures/\(name)")
}

func session(of program: String) throws -> Session {
  try Model(contentsOf: fixture("\(program).pte")).session(threads: 1)
}

/// A line of a manifest, with PyTorch's results.
struct Case {
  let fields: [String]

  var program: String { fields[0] }
  var dataFiles: [URL] { items(1).map(fixture) }
  var inputs: [any Input] { get throws { try items(5).map(readInput) } }
  var firstInput: Tensor { get throws { try readNpy(items(5)[0]) } }

  func run(_ session: Session) throws -> Outputs { try session.run(fields[2], inputs) }

  func check(_ session: Session) throws { try check(run(session)) }

  func check(_ got: some Collection<Value>) throws {
    let (rtol, atol) = (Double(fields[3])!, Double(fields[4])!)
    #expect(got.count == items(6).count, "\(program)")
    for (want, value) in zip(try items(6).map(readNpy), got) {
      if case .tensor(let tensor) = value { #expect("\(tensor)" == "\(want)", "\(program)") }
      let pairs = zip(try numbers(.tensor(want)), try numbers(value))
      #expect(pairs.allSatisfy { abs($0 - $1) <= atol + rtol * abs($0) }, "\(program)")
    }
  }

  private func items(_ field: Int) -> [String] {
    fields[field].components(separatedBy: ",").filter { $0 != "-" }
  }
}

let allCases: [String: [Case]] = {
  let lines = ["manifest.txt", "state/manifest.txt", "sessions/sessions.txt"]
    .flatMap { try! String(contentsOf: fixture($0), encoding: .utf8).split(separator: "\n") }
  let cases = lines.filter { !$0.hasPrefix("#") }.map { Case(fields: $0.components(separatedBy: " ")) }
  return Dictionary(grouping: cases, by: \.program)
}()

func cases(_ program: String) -> [Case] { allCases["\(program).pte"]! }

func expectRefusal(
  _ status: WickError.Status, _ text: String, at place: SourceLocation = #_sourceLocation,
  _ call: () throws -> Any
) {
  do {
    Issue.record("It gave \(try call()).", sourceLocation: place)
  } catch {
    #expect((error as? WickError)?.status == status, "\(error)", sourceLocation: place)
    #expect(text.isEmpty || error.localizedDescription.contains(text), sourceLocation: place)
  }
}

private func readInput(_ item: String) throws -> any Input {
  if item.hasSuffix(".npy") { return try readNpy(item) }
  if let flag = Bool(item) { return flag }
  if let integer = Int(item) { return integer }
  return Double(item)!
}

private func readNpy(_ name: String) throws -> Tensor {
  let bytes = try Data(contentsOf: fixture(name))
  let start = bytes.firstIndex(of: 10)! + 1
  let header = String(decoding: bytes[10..<start], as: UTF8.self)
  let dtypes: [String: DType] = ["f2": .float16, "f4": .float32, "f8": .float64, "i8": .int64, "b1": .bool]
  let shape = header.components(separatedBy: "'shape'")[1].split { !$0.isNumber }.map { Int($0)! }
  return try Tensor(
    bytes: bytes[start...], dtype: dtypes.first { header.contains($0.key) }!.value, shape: shape)
}

private func numbers(_ value: Value) throws -> [Double] {
  switch value {
  case .int(let number): [Double(number)]
  case .double(let number): [number]
  case .bool(let flag): [flag ? 1 : 0]
  case .string, .none: [.nan]
  case .tensor(let tensor):
    switch tensor.dtype {
    case .float16: try tensor.elements(of: Float16.self).map { Double($0) }
    case .float32: try tensor.elements(of: Float.self).map { Double($0) }
    case .int64: try tensor.elements(of: Int64.self).map { Double($0) }
    case .bool: try tensor.elements(of: Bool.self).map { $0 ? 1 : 0 }
    default: try tensor.elements(of: Double.self)
    }
  }
}
