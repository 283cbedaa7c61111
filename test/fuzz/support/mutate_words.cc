#include <cstring>

#include "test/fuzz/support/mutate.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer defines it.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

namespace wick::fuzz {

size_t mutate_words(uint8_t* data, size_t size, size_t capacity, Dice& dice) {
  if (size < sizeof(int64_t) || dice.one_in(3)) return LLVMFuzzerMutate(data, size, capacity);
  const auto width = dice.one_of<size_t>({1, 2, 4, 4, 4, 8});
  uint8_t* word = nullptr;
  int64_t number = 0;
  // Sizes, counts and offsets are small but not zero, unlike most weights and all padding.
  for (int tries = 0; tries < 8 && (number <= 0 || number > static_cast<int64_t>(size)); ++tries) {
    word = data + dice.below(size / width) * width;
    std::memcpy(&number, word, width);
  }
  number = dice.one_in(4) ? number % 65536 + int64_t{4} * dice.between(-8, 8) : dice.integer_for(number);
  std::memcpy(word, &number, width);
  return size;
}

}  // namespace wick::fuzz
