/// Picks an output by its position, such as `0`, or by its name, such as `"logits"`.
public enum OutputKey: Hashable, Sendable, ExpressibleByIntegerLiteral, ExpressibleByStringLiteral {
  case position(Int)
  case name(String)

  public init(integerLiteral position: Int) { self = .position(position) }
  public init(stringLiteral name: String) { self = .name(name) }

  func position(among names: [String]) throws -> Int {
    switch self {
    case .position(let position):
      if names.indices.contains(position) { return position }
      throw WickError(.notFound, "there is no output \(position), as the method has \(names.count)")
    case .name(let name):
      let matches = names.indices.filter { !name.isEmpty && names[$0] == name }
      guard matches.count <= 1 else {
        throw WickError(.invalidArgument, "more than one output has the name '\(name)'\nUse a position.")
      }
      if let position = matches.first { return position }
      let known = names.filter { !$0.isEmpty }.map { "'\($0)'" }.joined(separator: ", ")
      let fix = known.isEmpty ? "The outputs have no names. Use a position." : "Use one of \(known)."
      throw WickError(.notFound, "there is no output '\(name)'\n\(fix)")
    }
  }
}

/// A run's outputs. They belong to the caller.
public struct Outputs: RandomAccessCollection, Sendable {
  /// By position. That of an output with no name is empty.
  public let names: [String]
  let values: [Value]

  public var startIndex: Int { 0 }
  public var endIndex: Int { values.count }
  public subscript(position: Int) -> Value { values[position] }

  public func value(_ key: OutputKey) throws -> Value { values[try key.position(among: names)] }

  public func tensor(_ key: OutputKey = 0) throws -> Tensor {
    let position = try key.position(among: names)
    guard case .tensor(let tensor) = values[position] else {
      throw WickError(
        .invalidArgument,
        "output \(position) is \(values[position]), and not a tensor\nRead it with value(_:).")
    }
    return tensor
  }
}
