#include "text/c/arguments.h"

#include <cstdlib>
#include <cstring>

namespace wick::text {

const c::HandleType kTokenizerType{"wick_tokenizer", c::destroy<Tokenizer>};

Tokenizer tokenizer_of(const wick_tokenizer* handle) {
  const c::Pin pin(kTokenizerType, handle);
  if (pin.object() == nullptr) throw Failure{pin.error()};
  return *static_cast<const Tokenizer*>(pin.object());
}

void* copy_for_caller(const void* data, size_t bytes, size_t zeros) {
  void* copy = std::calloc(std::max<size_t>(bytes + zeros, 1), 1);
  if (copy == nullptr) throw std::bad_alloc();
  if (bytes > 0) std::memcpy(copy, data, bytes);
  return copy;
}

void check_struct_size(size_t given, size_t known, const char* name) {
  constexpr size_t kLargest = 4096;
  if (given >= known && given <= kLargest) return;
  fail(Status::InvalidArgument, "the ", name, " has the size ", given, ".\nSet it to sizeof(", name, ").");
}

}  // namespace wick::text
