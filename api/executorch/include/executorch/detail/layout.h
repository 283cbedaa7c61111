// Between ExecuTorch's strides and wick's dim orders.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include <executorch/runtime/core/error.h>
#include <executorch/runtime/core/exec_aten/exec_aten.h>
#include <wick/view.h>

namespace executorch::aten {

struct TensorInternals {
  /// Its own, or else the one that its strides imply, or else C order.
  static std::vector<DimOrderType> dim_order_of(const Tensor& tensor) {
    std::vector<DimOrderType> order(tensor.sizes().size());
    std::iota(order.begin(), order.end(), DimOrderType{0});
    std::copy(tensor.dim_order().begin(), tensor.dim_order().end(), order.begin());
    const ArrayRef<StridesType> strides = tensor.strides();
    if (tensor.dim_order().empty() && !strides.empty())
      std::stable_sort(order.begin(), order.end(),
                       [&](size_t a, size_t b) { return strides[a] > strides[b]; });
    return order;
  }

  /// Those of a tensor with no gaps.
  static std::vector<StridesType> strides_of(ArrayRef<SizesType> sizes, ArrayRef<DimOrderType> order) {
    std::vector<StridesType> strides(sizes.size());
    uint32_t stride = 1;
    for (size_t i = order.size(); i-- > 0 && order[i] < sizes.size();) {
      strides[order[i]] = static_cast<StridesType>(stride);
      stride *= static_cast<uint32_t>(std::max(sizes[order[i]], 1));
    }
    return strides;
  }

  /// `view` borrows `order`.
  static runtime::Error view(const Tensor& tensor, std::vector<DimOrderType>& order, wick::TensorView& view) {
    order = dim_order_of(tensor);
    const std::vector<StridesType> dense = strides_of(tensor.sizes(), order);
    for (size_t dim = 0; dim < tensor.strides().size() && tensor.numel() > 0; ++dim) {
      ET_CHECK_OR_RETURN_ERROR(tensor.sizes()[dim] == 1 || tensor.strides()[dim] == dense[dim],
                               InvalidArgument,
                               "a tensor has stride %d in dimension %zu, but would have %d without gaps",
                               static_cast<int>(tensor.strides()[dim]), dim, static_cast<int>(dense[dim]));
    }
    view = {static_cast<wick::DType>(tensor.scalar_type()), tensor.const_data_ptr(),
            wick::Shape(wick::Span<const int32_t>(tensor.sizes())), order};
    return runtime::Error::Ok;
  }

  static runtime::Error resize(const Tensor& tensor, ArrayRef<SizesType> sizes) {
    TensorImpl& impl = *tensor.unsafeGetTensorImpl();
    const int64_t numel = wick::Shape(wick::Span<const int32_t>(sizes)).numel();
    ET_CHECK_OR_RETURN_ERROR(
        sizes.size() == impl.rank_ && numel >= 0 && numel <= impl.capacity_, NotSupported,
        "a tensor of rank %zu with room for %zd elements cannot take rank %zu and %" PRId64, impl.rank_,
        impl.capacity_, sizes.size(), numel);
    const std::vector<StridesType> strides = strides_of(sizes, dim_order_of(tensor));
    std::copy(sizes.begin(), sizes.end(), impl.sizes_);
    if (impl.strides_ != nullptr) std::copy(strides.begin(), strides.end(), impl.strides_);
    return runtime::Error::Ok;
  }
};

}  // namespace executorch::aten
