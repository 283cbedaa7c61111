#include "devtools/flat_writer.h"

#include <algorithm>
#include <cstring>
#include <iterator>

namespace wick {
namespace {

// Its own size, its table's, and the places of up to eight fields.
constexpr size_t kVtableWords = 10;

}  // namespace

FlatWriter::Ref FlatWriter::write(const void* data, size_t bytes) {
  overflowed_ |= bytes > room();
  if (overflowed_ || bytes == 0) return state_.written;
  state_.written += static_cast<uint32_t>(bytes);
  std::memcpy(at(state_.written), data, bytes);
  return state_.written;
}

FlatWriter::Ref FlatWriter::write_uint32(size_t value) {
  const auto narrow = static_cast<uint32_t>(value);
  return write(&narrow, sizeof(narrow));
}

FlatWriter::Ref FlatWriter::write_reference(Ref object) {
  return write_uint32(state_.written + sizeof(Ref) - object);
}

void FlatWriter::align(size_t alignment, size_t after_bytes) {
  const uint64_t zeros = 0;
  write(&zeros, (alignment - (state_.written + after_bytes) % alignment) % alignment);
}

FlatWriter::Ref FlatWriter::string(std::initializer_list<std::string_view> parts) {
  size_t size = 0;
  for (const std::string_view part : parts) size += part.size();
  align(sizeof(Ref), size + 1);
  write("", 1);
  for (auto part = std::rbegin(parts); part != std::rend(parts); ++part) write(part->data(), part->size());
  return write_uint32(size);
}

FlatWriter::Ref FlatWriter::vector(Span<const int64_t> numbers) {
  align(sizeof(int64_t));
  write(numbers.data(), numbers.size() * sizeof(int64_t));
  return write_uint32(numbers.size());
}

FlatWriter::Ref FlatWriter::find_or_write_vtable(const uint16_t* vtable) {
  const size_t bytes = vtable[0];
  for (Ref& known : state_.vtables) {
    if (known == 0) return known = write(vtable, bytes);
    if (known >= bytes && std::memcmp(at(known), vtable, bytes) == 0) return known;
  }
  return write(vtable, bytes);
}

FlatWriter::Ref FlatWriter::table(std::initializer_list<Field> fields) {
  Ref places[kVtableWords] = {};
  uint16_t vtable[kVtableWords] = {2 * sizeof(uint16_t)};
  Ref end = 0;
  for (const Field& field : fields) {
    if (field.bytes == 0 && field.bits == 0) continue;
    align(field.bytes == 0 ? sizeof(Ref) : field.bytes);
    if (end == 0) end = state_.written;
    places[field.id / 2] =
        field.bytes == 0 ? write_reference(static_cast<Ref>(field.bits)) : write(&field.bits, field.bytes);
    vtable[0] = std::max(vtable[0], static_cast<uint16_t>(field.id + 2));
  }
  align(sizeof(Ref));
  const Ref start = write_uint32(0);
  vtable[1] = static_cast<uint16_t>(start - end);
  for (size_t i = 2; i < kVtableWords; ++i) {
    if (places[i] != 0) vtable[i] = static_cast<uint16_t>(start - places[i]);
  }
  const Ref to_vtable = find_or_write_vtable(vtable) - start;  // Negative ones wrap, as they should.
  if (!overflowed_) std::memcpy(at(start), &to_vtable, sizeof(to_vtable));
  return start;
}

void FlatWriter::push(Ref object) {
  overflowed_ |= room() < sizeof(Ref);
  if (!overflowed_) std::memcpy(state_.memory.data() + sizeof(Ref) * state_.stacked++, &object, sizeof(Ref));
}

FlatWriter::Ref FlatWriter::pop_vector(uint32_t kept) {
  align(sizeof(Ref));
  const uint32_t count = state_.stacked - kept;
  for (uint32_t i = state_.stacked; i-- > kept;) {
    Ref object = 0;
    std::memcpy(&object, state_.memory.data() + sizeof(Ref) * i, sizeof(Ref));
    write_reference(object);
  }
  state_.stacked = kept;
  return write_uint32(count);
}

Bytes FlatWriter::finish(Ref root, std::string_view identifier) {
  align(sizeof(int64_t), identifier.size() + 2 * sizeof(Ref));
  write(identifier.data(), identifier.size());
  const Ref start = write_uint32(write_reference(root));
  return overflowed_ ? Bytes() : Bytes(at(start), start);
}

}  // namespace wick
