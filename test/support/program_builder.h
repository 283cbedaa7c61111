// Writes small .pte and .ptd files, sound or not, from plain data:
//
//   ProgramBuilder program;
//   const int x = program.input(program.planned({2}));
//   const int y = program.output(program.planned({2}));
//   program.call("aten::neg.out", {x, y, y});
//   const Buffer file = program.build();
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <wick/dtype.h>
#include <wick/view.h>

#include "test/support/files.h"

namespace wick::test {

using Slots = std::vector<int32_t>;

Buffer bytes_of(const std::vector<float>& numbers);

/// A program and its first method. Its members are the file's fields, so a test can set any of them wrong.
struct ProgramBuilder {
  struct Value {
    Kind kind = Kind::None;
    double number = 0;  ///< Of an Int, a Bool or a Double.
    Slots members;      ///< Of an IntList or a tensor list.
    std::string text;   ///< A String, or the key of an external tensor.

    DType dtype = DType::Float32;
    std::vector<int32_t> sizes;
    std::vector<uint8_t> dim_order;
    int8_t dynamism = 0;  ///< Static, bounded or unbounded.
    int32_t storage_offset = 0;
    uint32_t data_index = 0;
    std::optional<uint32_t> arena;
    uint64_t offset = 0;
  };
  enum class Step : uint8_t { Kernel = 1, Delegate, Move, JumpIfFalse, Free };
  struct Instruction {
    Step step;
    int32_t operand;
    Slots args;  ///< Of a move or a jump, just the target.
  };
  struct Delegate {
    std::string backend;
    bool is_inline;
    uint32_t index;
  };
  /// Tensors that lie in one segment. The first offset is a dummy.
  struct Pieces {
    uint32_t segment = 0;
    std::vector<uint64_t> offsets;
  };
  struct Named {
    std::string key;
    uint32_t segment;
  };

  // These add a value, and return its slot.
  int literal(Kind kind, double number = 0);
  int list(Kind kind, Slots members);
  int unplanned(const std::vector<int32_t>& sizes, DType dtype = DType::Float32);
  /// At the end of arena 1.
  int planned(const std::vector<int32_t>& sizes, DType dtype = DType::Float32);
  int dynamic(const std::vector<int32_t>& bounds);
  /// A 1-d float32 tensor in the constant segment.
  int constant(const std::vector<float>& numbers);
  /// The same, but planned, and with its first contents in the state segment.
  int state(const std::vector<float>& numbers);

  int input(int slot) { return inputs.emplace_back(slot); }
  int output(int slot) { return outputs.emplace_back(slot); }
  Value& operator[](int slot) { return values[static_cast<size_t>(slot)]; }

  /// `args` has the return slot too.
  void call(const std::string& op, Slots args);
  void delegate(const std::string& backend, Buffer payload, bool is_inline, Slots args);
  void move(int from, int to) { instructions.push_back({Step::Move, from, {to}}); }
  void jump_if_false(int condition, int to) { instructions.push_back({Step::JumpIfFalse, condition, {to}}); }
  void free(int slot) { instructions.push_back({Step::Free, slot, {}}); }
  uint32_t add_segment(Buffer bytes);

  Buffer build() const;

  std::string name = "forward";
  std::vector<Value> values;
  Slots inputs;
  Slots outputs;
  std::vector<Instruction> instructions;
  std::vector<std::string> operators;
  std::vector<Delegate> delegates;
  std::vector<int64_t> arena_sizes = {0, 0};
  /// Only the members above count of these: their segments and payloads are this program's.
  std::vector<ProgramBuilder> other_methods;

  std::vector<Buffer> segments;
  std::vector<Buffer> inline_constants;
  std::vector<Buffer> inline_payloads;
  Pieces constants;
  Pieces states;
  std::vector<Named> named_segments;
  uint32_t header_length = 32;

 private:
  uint32_t add_piece(Pieces& pieces, const Buffer& bytes);
};

/// A .ptd file with one float32 tensor.
Buffer build_data_file(const std::string& key, const std::vector<int32_t>& sizes, const Buffer& bytes);

}  // namespace wick::test
