#pragma once

#include <cstddef>
#include <cstdint>

#include <executorch/runtime/core/data_loader.h>

namespace executorch::extension {

/// Borrows memory.
class BufferDataLoader : public runtime::DataLoader {
 public:
  BufferDataLoader(const void* data, size_t size) : data_(static_cast<const uint8_t*>(data)), size_(size) {}

  runtime::Result<runtime::FreeableBuffer> load(size_t offset, size_t size,
                                                const SegmentInfo& /*segment*/) const override {
    ET_CHECK_OR_RETURN_ERROR(offset <= size_ && size <= size_ - offset, InvalidArgument,
                             "%zu bytes at %zu do not lie within the %zu that there are", size, offset,
                             size_);
    return runtime::FreeableBuffer(data_ + offset, size, nullptr);
  }
  runtime::Result<size_t> size() const override { return size_; }

 private:
  const uint8_t* data_;
  size_t size_;
};

}  // namespace executorch::extension
