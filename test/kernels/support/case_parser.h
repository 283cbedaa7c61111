#pragma once

#include <string>
#include <vector>

#include "test/kernels/support/harness.h"

namespace wick::test {

inline constexpr struct TensorOpening {
  const char* opening;
  DType dtype;
} kTensorOpenings[] = {
    {"u8[", DType::UInt8},      {"i8[", DType::Int8},         {"i16[", DType::Int16},
    {"i32[", DType::Int32},     {"i64[", DType::Int64},       {"f16[", DType::Float16},
    {"f32[", DType::Float32},   {"f64[", DType::Float64},     {"c32[", DType::Complex32},
    {"c64[", DType::Complex64}, {"c128[", DType::Complex128}, {"bool[", DType::Bool},
    {"bf16[", DType::BFloat16}, {"u16[", DType::UInt16},      {"u32[", DType::UInt32},
    {"u64[", DType::UInt64},    {"qi8[", DType::QInt8},       {"qi32[", DType::QInt32},
};

inline constexpr struct ListOpening {
  const char* opening;
  Kind kind;
} kListOpenings[] = {{"i(", Kind::IntList},
                     {"d(", Kind::DoubleList},
                     {"b(", Kind::BoolList},
                     {"t(", Kind::TensorList},
                     {"o(", Kind::OptionalTensorList}};

struct RecordedCase {
  std::string name;
  std::vector<Literal> args;
  Outcome outcome;
};

/// Reads one line of the format in tools/wick_tools/record_text.py. Throws if it is malformed.
RecordedCase parse_case(const std::string& line);

}  // namespace wick::test
