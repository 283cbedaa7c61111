internal import CWickText
import Wick

/// How a reply's tokens are chosen. The default is the likeliest token each time.
public struct Sampling: Sendable {
  /// 0 takes the likeliest token.
  public var temperature: Float
  /// 0 means no limit but the context's.
  public var maxTokens: Int
  /// 0 keeps all tokens.
  public var topK: Int
  /// 1 keeps all tokens.
  public var topP: Float
  /// 1 is none.
  public var repetitionPenalty: Float
  /// The reply ends before the first of these that it would contain.
  public var stop: [String]
  /// With nil, each reply has a seed of its own.
  public var seed: UInt64?

  public init(
    temperature: Float = 0, maxTokens: Int = 0, topK: Int = 0, topP: Float = 1, repetitionPenalty: Float = 1,
    stop: [String] = [], seed: UInt64? = nil
  ) {
    self.temperature = temperature
    self.maxTokens = maxTokens
    self.topK = topK
    self.topP = topP
    self.repetitionPenalty = repetitionPenalty
    self.stop = stop
    self.seed = seed
  }

  func lend(in arguments: Arguments) throws -> UnsafePointer<wick_sampling> {
    // The C API would take 0 for the default.
    for (name, value) in [("topP", topP), ("repetitionPenalty", repetitionPenalty)] where value == 0 {
      throw WickError(.invalidArgument, "\(name) is 0, but must be above that\nWith 1, it has no effect.")
    }
    let raw = wick_sampling(
      size: MemoryLayout<wick_sampling>.stride, temperature: temperature, top_p: topP,
      repetition_penalty: repetitionPenalty, has_seed: seed == nil ? 0 : 1, seed: seed ?? 0,
      top_k: try unsigned("topK", topK), max_tokens: try unsigned("maxTokens", maxTokens),
      stop: try arguments.strings(stop), stop_count: stop.count)
    return arguments.array([raw])
  }
}
