#pragma once

#include <cmath>
#include <cstdint>
#include <random>
#include <utility>

#include <executorch/extension/tensor/tensor_ptr.h>

namespace executorch::extension {

/// These borrow `data`, and pass it to `deleter` at the end if there is one.
inline TensorPtr from_blob(void* data, detail::Sizes sizes, detail::Strides strides, aten::ScalarType type,
                           detail::Deleter deleter, detail::Dynamism dynamism = detail::kBounded) {
  return make_tensor_ptr(std::move(sizes), data, {}, std::move(strides), type, dynamism, std::move(deleter));
}
inline TensorPtr from_blob(void* data, detail::Sizes sizes, detail::Strides strides,
                           aten::ScalarType type = aten::ScalarType::Float,
                           detail::Dynamism dynamism = detail::kBounded) {
  return from_blob(data, std::move(sizes), std::move(strides), type, nullptr, dynamism);
}
inline TensorPtr from_blob(void* data, detail::Sizes sizes, aten::ScalarType type, detail::Deleter deleter,
                           detail::Dynamism dynamism = detail::kBounded) {
  return from_blob(data, std::move(sizes), {}, type, std::move(deleter), dynamism);
}
inline TensorPtr from_blob(void* data, detail::Sizes sizes, aten::ScalarType type = aten::ScalarType::Float,
                           detail::Dynamism dynamism = detail::kBounded) {
  return from_blob(data, std::move(sizes), type, nullptr, dynamism);
}

inline TensorPtr empty(detail::Sizes sizes, aten::ScalarType type = aten::ScalarType::Float,
                       detail::Dynamism /*dynamism*/ = detail::kBounded) {
  return detail::allocate(std::move(sizes), type);
}

namespace detail {

template <class Next>
TensorPtr generated(TensorPtr tensor, Next next) {
  generate(*tensor, next);
  return tensor;
}

template <class Distribution>
TensorPtr drawn(TensorPtr tensor, Distribution distribution) {
  std::mt19937_64 engine(std::random_device{}());
  return generated(std::move(tensor), [&] { return distribution(engine); });
}

// On a grid that the dtype holds exactly, so that rounding never gives 1.
inline TensorPtr uniform(TensorPtr tensor) {
  const aten::ScalarType type = tensor->scalar_type();
  const int bits = type == aten::ScalarType::BFloat16 ? 8 : type == aten::ScalarType::Half ? 11 : 24;
  return drawn(std::move(tensor), [bits](auto& engine) {
    return std::ldexp(static_cast<double>(engine() >> (64 - bits)), -bits);
  });
}

/// The type of a `_like` function that is given none.
inline constexpr auto kSameType = static_cast<aten::ScalarType>(-1);

}  // namespace detail

inline TensorPtr empty_like(const TensorPtr& other, aten::ScalarType type = detail::kSameType) {
  return detail::allocate(detail::copy_of(other->sizes()),
                          type == detail::kSameType ? other->scalar_type() : type,
                          detail::copy_of(other->dim_order()));
}

template <class T>
TensorPtr full(detail::Sizes sizes, T value, aten::ScalarType type = aten::ScalarType::Float,
               detail::Dynamism dynamism = detail::kBounded) {
  return detail::generated(empty(std::move(sizes), type, dynamism), [value] { return value; });
}
template <class T>
TensorPtr full_like(const TensorPtr& other, T value, aten::ScalarType type = detail::kSameType) {
  return detail::generated(empty_like(other, type), [value] { return value; });
}
template <class T>
TensorPtr scalar_tensor(T value, aten::ScalarType type = aten::ScalarType::Float) {
  return full({}, value, type);
}

inline TensorPtr zeros(detail::Sizes sizes, aten::ScalarType type = aten::ScalarType::Float,
                       detail::Dynamism dynamism = detail::kBounded) {
  return empty(std::move(sizes), type, dynamism);
}
inline TensorPtr zeros_like(const TensorPtr& other, aten::ScalarType type = detail::kSameType) {
  return empty_like(other, type);
}
inline TensorPtr ones(detail::Sizes sizes, aten::ScalarType type = aten::ScalarType::Float,
                      detail::Dynamism dynamism = detail::kBounded) {
  return full(std::move(sizes), 1, type, dynamism);
}
inline TensorPtr ones_like(const TensorPtr& other, aten::ScalarType type = detail::kSameType) {
  return full_like(other, 1, type);
}

inline TensorPtr rand(detail::Sizes sizes, aten::ScalarType type = aten::ScalarType::Float) {
  return detail::uniform(empty(std::move(sizes), type));
}
inline TensorPtr rand_like(const TensorPtr& other, aten::ScalarType type = detail::kSameType) {
  return detail::uniform(empty_like(other, type));
}
inline TensorPtr randn_like(const TensorPtr& other, aten::ScalarType type = detail::kSameType) {
  return detail::drawn(empty_like(other, type), std::normal_distribution<double>());
}
inline TensorPtr randn(detail::Sizes sizes, aten::ScalarType type = aten::ScalarType::Float) {
  return randn_like(from_blob(nullptr, std::move(sizes), type));
}
/// From `low` up to, but not including, `high`.
inline TensorPtr randint_like(const TensorPtr& other, int64_t low, int64_t high,
                              aten::ScalarType type = detail::kSameType) {
  ET_CHECK_MSG(low < high, "no integer is at least %" PRId64 " and below %" PRId64, low, high);
  return detail::drawn(empty_like(other, type), std::uniform_int_distribution<int64_t>(low, high - 1));
}
inline TensorPtr randint(int64_t low, int64_t high, detail::Sizes sizes,
                         aten::ScalarType type = aten::ScalarType::Int) {
  return randint_like(from_blob(nullptr, std::move(sizes), type), low, high);
}

}  // namespace executorch::extension
