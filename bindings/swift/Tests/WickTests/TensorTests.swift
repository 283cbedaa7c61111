import Foundation
import Testing
import Wick

struct TensorTests {
  @Test func keepsItsElements() throws {
    #expect(try Tensor([1, -2] as [Float], shape: [2, 1]).elements() == [1, -2] as [Float])
    #expect(try Tensor([1 << 40], shape: []).elements(of: Int64.self) == [1 << 40])
    #expect(try Tensor(bytes: Data([0, 2]), dtype: .bool, shape: [2]).elements() == [false, true])
    #expect(try Tensor(zeros: .int8, shape: [.max, .max, 0]).elements(of: Int8.self) == [])
  }

  @Test func everyDtypeReachesWick() throws {
    let session = try session(of: "mlp_portable")
    let names = [DType.bool, .bfloat16, .quint2x4, .float8E4m3fnuz, .uint64].map(\.description)
    #expect(names == ["bool", "bfloat16", "quint2x4", "float8_e4m3fnuz", "uint64"])
    for dtype in DType.allCases where dtype != .float32 {
      expectRefusal(.invalidArgument, " \(dtype)") {
        try session.forward(Tensor(zeros: dtype, shape: [2, 8]))
      }
    }
  }

  @Test func isAValue() throws {
    let first = try Tensor([1, 2] as [UInt8], shape: [2])
    var second = first
    try second.withUnsafeMutableBytes { $0[0] = 9 }
    #expect(try first.elements(of: UInt8.self) + second.elements(of: UInt8.self) == [1, 2, 9, 2])
  }

  @Test func refusesWhatItWouldMisread() {
    expectRefusal(.invalidArgument, "takes 6 bytes, but got 1") { try Tensor([true], shape: [2, 3]) }
    expectRefusal(.invalidArgument, "negative") { try Tensor(zeros: .int8, shape: [-1, -1]) }
    expectRefusal(.limitExceeded, "more than") { try Tensor(zeros: .int8, shape: [.max, 2]) }
    expectRefusal(.outOfMemory, "no memory") { try Tensor(zeros: .int8, shape: [1 << 60]) }
    expectRefusal(.invalidArgument, "no order") { try Tensor(zeros: .int8, shape: [1, 2], dimOrder: [0]) }
    expectRefusal(.invalidArgument, "not Float") {
      try Tensor([Int32(1)], shape: [1]).elements(of: Float.self)
    }
  }
}
