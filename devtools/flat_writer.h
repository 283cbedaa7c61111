// Writes a FlatBuffer into fixed memory. FlatBuffers' own builder needs a heap, and cannot fail.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include <wick/etdump.h>

namespace wick {

/// Objects are written from the end of the memory, children first. Those that wait for their vector are
/// on a stack at its start. It works on a copy of the state, so dropping it undoes all but the pops.
class FlatWriter {
 public:
  /// An object's distance from the end. 0 is none.
  using Ref = uint32_t;

  struct Field {
    uint16_t id;    ///< The generated VT_ constant.
    uint8_t bytes;  ///< Of a number; 0 for a Ref.
    uint64_t bits;
  };
  template <class T>
  static Field number(uint16_t id, T value) {
    return {id, sizeof(T), static_cast<uint64_t>(value)};
  }
  static Field child(uint16_t id, Ref object) { return {id, 0, object}; }

  explicit FlatWriter(const detail::FlatBufferState& state) : state_(state) {}

  Ref string(std::initializer_list<std::string_view> parts);
  Ref vector(Span<const int64_t> numbers);
  Ref table(std::initializer_list<Field> fields);
  void push(Ref object);
  /// Pops all but the first `kept` objects into a vector.
  Ref pop_vector(uint32_t kept);
  /// The whole file, with its size in front. Empty if it does not fit.
  Bytes finish(Ref root, std::string_view identifier);

  /// Whether all has fitted, with room left for the stack's vectors and `spare` more bytes.
  bool fits(size_t spare) const { return !overflowed_ && room() >= state_.stacked * sizeof(Ref) + spare; }
  const detail::FlatBufferState& state() const { return state_; }

 private:
  size_t room() const { return state_.memory.size() - state_.written - state_.stacked * sizeof(Ref); }
  uint8_t* at(Ref object) const { return state_.memory.end() - object; }
  Ref write(const void* data, size_t bytes);
  Ref write_uint32(size_t value);
  Ref write_reference(Ref object);
  void align(size_t alignment, size_t after_bytes = 0);
  Ref find_or_write_vtable(const uint16_t* vtable);

  detail::FlatBufferState state_;
  bool overflowed_ = false;
};

}  // namespace wick
