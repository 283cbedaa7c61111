#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include <executorch/detail/elements.h>
#include <executorch/detail/layout.h>
#include <executorch/runtime/core/error.h>
#include <executorch/runtime/core/exec_aten/exec_aten.h>
#include <executorch/runtime/core/exec_aten/util/scalar_type_util.h>

namespace executorch::extension {

/// Owns a tensor's description, and its elements too unless it was made from a pointer.
using TensorPtr = std::shared_ptr<aten::Tensor>;

namespace detail {

using Sizes = std::vector<aten::SizesType>;
using DimOrder = std::vector<aten::DimOrderType>;
using Strides = std::vector<aten::StridesType>;
using Deleter = std::function<void(void*)>;
using Dynamism = aten::TensorShapeDynamism;
inline constexpr Dynamism kBounded = Dynamism::DYNAMIC_BOUND;

template <class T>
inline constexpr auto kTypeOf = static_cast<aten::ScalarType>(wick::dtype_of<T>());

struct OwnedDescription {
  OwnedDescription(Sizes own_sizes, void* data, DimOrder own_order, Strides own_strides,
                   aten::ScalarType type, Deleter own_deleter)
      : sizes(std::move(own_sizes)),
        dim_order(std::move(own_order)),
        strides(std::move(own_strides)),
        deleter(std::move(own_deleter)),
        impl(describe(type, data)) {
    ET_CHECK_MSG((dim_order.empty() || dim_order.size() == sizes.size()) &&
                     (strides.empty() || strides.size() == sizes.size()),
                 "%zu sizes, but a dim order of %zu and %zu strides", sizes.size(), dim_order.size(),
                 strides.size());
    dim_order = aten::TensorInternals::dim_order_of(tensor);
    if (strides.empty()) strides = aten::TensorInternals::strides_of(sizes, dim_order);
    impl = describe(type, data);
  }
  OwnedDescription(const OwnedDescription&) = delete;
  OwnedDescription& operator=(const OwnedDescription&) = delete;
  ~OwnedDescription() {
    if (deleter) deleter(tensor.mutable_data_ptr());
  }

  aten::TensorImpl describe(aten::ScalarType type, void* data) {
    return {type,
            static_cast<ssize_t>(sizes.size()),
            sizes.data(),
            data,
            dim_order.empty() ? nullptr : dim_order.data(),
            strides.empty() ? nullptr : strides.data()};
  }

  Sizes sizes;
  DimOrder dim_order;
  Strides strides;
  Deleter deleter;
  aten::TensorImpl impl;
  aten::Tensor tensor{&impl};
};

}  // namespace detail

/// Borrows `data`, and passes it to `deleter` at the end if there is one.
inline TensorPtr make_tensor_ptr(detail::Sizes sizes, void* data, detail::DimOrder dim_order,
                                 detail::Strides strides, aten::ScalarType type = aten::ScalarType::Float,
                                 detail::Dynamism /*dynamism*/ = detail::kBounded,
                                 detail::Deleter deleter = nullptr) {
  const auto owned = std::make_shared<detail::OwnedDescription>(std::move(sizes), data, std::move(dim_order),
                                                                std::move(strides), type, std::move(deleter));
  return {owned, &owned->tensor};
}

inline TensorPtr make_tensor_ptr(detail::Sizes sizes, void* data,
                                 aten::ScalarType type = aten::ScalarType::Float,
                                 detail::Dynamism dynamism = detail::kBounded,
                                 detail::Deleter deleter = nullptr) {
  return make_tensor_ptr(std::move(sizes), data, {}, {}, type, dynamism, std::move(deleter));
}

namespace detail {

/// Zeros.
inline TensorPtr allocate(Sizes sizes, aten::ScalarType type, DimOrder dim_order = {}, Strides strides = {}) {
  const auto bytes = std::make_shared<std::vector<uint8_t>>();
  TensorPtr tensor = make_tensor_ptr(std::move(sizes), nullptr, std::move(dim_order), std::move(strides),
                                     type, kBounded, [bytes](void* /*data*/) {});
  bytes->resize(tensor->nbytes());
  tensor->unsafeGetTensorImpl()->set_data(bytes->data());
  return tensor;
}

template <class T>
std::vector<T> copy_of(aten::ArrayRef<T> items) {
  return {items.begin(), items.end()};
}

}  // namespace detail

/// Copies the elements, converted to `type`. They are in memory order, and as many as the sizes say.
template <class T>
TensorPtr make_tensor_ptr(detail::Sizes sizes, const std::vector<T>& data, detail::DimOrder dim_order = {},
                          detail::Strides strides = {}, aten::ScalarType type = detail::kTypeOf<T>,
                          detail::Dynamism /*dynamism*/ = detail::kBounded) {
  TensorPtr tensor = detail::allocate(std::move(sizes), type, std::move(dim_order), std::move(strides));
  ET_CHECK_MSG(static_cast<size_t>(tensor->numel()) == data.size(), "the sizes need %zd elements, not %zu",
               tensor->numel(), data.size());
  detail::generate(*tensor, [next = data.begin()]() mutable -> T { return *next++; });
  return tensor;
}

/// Copies bytes that are elements of `type` already.
inline TensorPtr make_tensor_ptr(detail::Sizes sizes, const std::vector<uint8_t>& bytes,
                                 aten::ScalarType type, detail::Dynamism /*dynamism*/ = detail::kBounded) {
  TensorPtr tensor = detail::allocate(std::move(sizes), type);
  ET_CHECK_MSG(tensor->nbytes() <= bytes.size(), "the sizes need %zu bytes, not %zu", tensor->nbytes(),
               bytes.size());
  std::copy_n(bytes.begin(), tensor->nbytes(), tensor->mutable_data_ptr<uint8_t>());
  return tensor;
}

template <class T>
TensorPtr make_tensor_ptr(detail::Sizes sizes, std::initializer_list<T> data, detail::DimOrder dim_order = {},
                          detail::Strides strides = {}, aten::ScalarType type = detail::kTypeOf<T>,
                          detail::Dynamism dynamism = detail::kBounded) {
  return make_tensor_ptr(std::move(sizes), std::vector<T>(data), std::move(dim_order), std::move(strides),
                         type, dynamism);
}

/// One dimension.
template <class T>
TensorPtr make_tensor_ptr(const std::vector<T>& data, aten::ScalarType type = detail::kTypeOf<T>,
                          detail::Dynamism dynamism = detail::kBounded) {
  return make_tensor_ptr({static_cast<aten::SizesType>(data.size())}, data, {}, {}, type, dynamism);
}

template <class T>
TensorPtr make_tensor_ptr(std::initializer_list<T> data, aten::ScalarType type = detail::kTypeOf<T>,
                          detail::Dynamism dynamism = detail::kBounded) {
  return make_tensor_ptr(std::vector<T>(data), type, dynamism);
}

/// No dimension.
template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
TensorPtr make_tensor_ptr(T number) {
  return make_tensor_ptr(detail::Sizes(), std::vector<T>{number});
}

/// Borrows the tensor's elements. Other sizes may not need more of them, and keep its dim order if the rank
/// stays.
inline TensorPtr make_tensor_ptr(const aten::Tensor& tensor, detail::Sizes sizes = {},
                                 detail::Deleter deleter = nullptr) {
  const bool is_same = sizes.empty() || tensor.sizes() == aten::ArrayRef<aten::SizesType>(sizes);
  if (is_same) sizes = detail::copy_of(tensor.sizes());
  const bool keeps_rank = sizes.size() == tensor.sizes().size();
  TensorPtr view =
      make_tensor_ptr(std::move(sizes), tensor.mutable_data_ptr(),
                      keeps_rank ? aten::TensorInternals::dim_order_of(tensor) : detail::DimOrder(),
                      is_same ? detail::copy_of(tensor.strides()) : detail::Strides(), tensor.scalar_type(),
                      detail::kBounded, std::move(deleter));
  ET_CHECK_MSG(view->numel() <= tensor.numel(), "a view needs %zd elements, but the tensor has %zd",
               view->numel(), tensor.numel());
  return view;
}

/// The same, and it keeps the tensor alive.
inline TensorPtr make_tensor_ptr(const TensorPtr& tensor, detail::Sizes sizes = {}) {
  return make_tensor_ptr(*tensor, std::move(sizes), [tensor](void* /*data*/) {});
}

inline TensorPtr clone_tensor_ptr(const aten::Tensor& tensor) {
  if (tensor.const_data_ptr() == nullptr) return make_tensor_ptr(tensor);
  TensorPtr copy = detail::allocate(detail::copy_of(tensor.sizes()), tensor.scalar_type(),
                                    detail::copy_of(tensor.dim_order()), detail::copy_of(tensor.strides()));
  std::copy_n(tensor.const_data_ptr<uint8_t>(), tensor.nbytes(), copy->mutable_data_ptr<uint8_t>());
  return copy;
}

inline TensorPtr clone_tensor_ptr(const TensorPtr& tensor) { return clone_tensor_ptr(*tensor); }

/// The rank stays, and the elements may not outnumber those that it was made with.
[[nodiscard]] inline runtime::Error resize_tensor_ptr(TensorPtr& tensor, const detail::Sizes& sizes) {
  return aten::TensorInternals::resize(*tensor, sizes);
}

}  // namespace executorch::extension
