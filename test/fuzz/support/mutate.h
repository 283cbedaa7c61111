// Changing single bytes of a FlatBuffer mostly breaks an offset, and so tests only the verifier. These
// mutators are for LLVMFuzzerCustomMutator(). Each returns the new size.
#pragma once

#include <cstddef>
#include <cstdint>

#include "test/fuzz/support/dice.h"

namespace wick::fuzz {

/// For any FlatBuffer: changes an aligned small integer in place, or else leaves it to libFuzzer.
size_t mutate_words(uint8_t* data, size_t size, size_t capacity, Dice& dice);

/// For a .pte file: changes a field by what it means, or replaces a value, an operator or an instruction.
size_t mutate_program(uint8_t* data, size_t size, size_t capacity, Dice& dice);

}  // namespace wick::fuzz
