// Inputs and outputs in the forms of ExecuTorch's runners. A failure throws std::runtime_error.
#pragma once

#include <iosfwd>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <wick/owned_tensor.h>

namespace runner {

/// Aligned to wick::kAlignment, as the heap of a 64-bit host is.
using Buffer = std::vector<uint8_t>;

template <class T>
T take(wick::Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message());
  return *std::move(result);
}

/// An input of the declared size: the elements in `path`, in the model's dim order, or ones if that is
/// empty. A tensor borrows from `memory`.
wick::ValueView make_input(const wick::ValueView& declared, const std::string& path, Buffer& memory);

/// Writes an output, which is in C order, in the dim order that the model declares.
void write_output(const std::string& path, const wick::TensorView& tensor, const wick::TensorView& declared);

void print_summary(size_t index, const wick::ValueView& output, std::ostream& out);
void print_elements(size_t index, const wick::ValueView& output, std::ostream& out);

Buffer read_file(const std::string& path);
/// A failure leaves the old file.
void write_file(const std::string& path, wick::Bytes contents);

}  // namespace runner
