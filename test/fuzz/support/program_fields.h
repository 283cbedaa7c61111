#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "schema/program_generated.h"

namespace wick::fuzz {

enum class Meaning : uint8_t { Slot, Size, Int, Double, DType, Place, Length, Other };

/// A number that is stored in a file. One that has its default value is not.
struct Field {
  const uint8_t* address;
  size_t width;
  Meaning meaning;
};

/// Those of one method and of the program's own tables, which have passed FlatBuffers' verifier.
std::vector<Field> fields_of(const fb::Program& program, const fb::Method& method);

}  // namespace wick::fuzz
