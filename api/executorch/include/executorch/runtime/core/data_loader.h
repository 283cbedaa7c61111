#pragma once

#include <cstddef>
#include <utility>

#include <executorch/runtime/core/result.h>

namespace executorch::runtime {

/// Bytes, and the function that frees them, if any.
class FreeableBuffer {
 public:
  using FreeFn = void (*)(void* context, void* data, size_t size);

  FreeableBuffer() = default;
  FreeableBuffer(const void* data, size_t size, FreeFn free, void* context = nullptr)
      : data_(data), size_(size), free_(free), context_(context) {}
  FreeableBuffer(FreeableBuffer&& other) noexcept
      : FreeableBuffer(std::exchange(other.data_, nullptr), std::exchange(other.size_, 0), other.free_,
                       other.context_) {}
  ~FreeableBuffer() { Free(); }

  const void* data() const { return data_; }
  size_t size() const { return size_; }
  void Free() {  // NOLINT(readability-identifier-naming)
    if (data_ != nullptr && free_ != nullptr) free_(context_, const_cast<void*>(data_), size_);
    data_ = nullptr;
    size_ = 0;
  }

 private:
  const void* data_ = nullptr;
  size_t size_ = 0;
  FreeFn free_ = nullptr;
  void* context_ = nullptr;
};

/// A source of a model's bytes. A Module asks once, for all of them.
class DataLoader {
 public:
  struct SegmentInfo {
    enum class Type { Program, Constant, Backend, Mutable, External };

    SegmentInfo() = default;
    explicit SegmentInfo(Type type, size_t index = 0, const char* name = nullptr)
        : segment_type(type), segment_index(index), descriptor(name) {}

    Type segment_type = Type::Program;
    size_t segment_index = 0;
    const char* descriptor = nullptr;
  };

  virtual ~DataLoader() = default;
  virtual Result<FreeableBuffer> load(size_t offset, size_t size, const SegmentInfo& segment) const = 0;
  virtual Result<size_t> size() const = 0;
};

}  // namespace executorch::runtime
