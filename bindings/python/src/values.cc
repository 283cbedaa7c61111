#include "bindings/python/src/values.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <optional>

namespace wick::python {
namespace {

using Code = nb::dlpack::dtype_code;

constexpr struct ElementType {
  DType dtype;
  Code code;
  int numpy_type;
} kElementTypes[] = {
    {DType::Float32, Code::Float, NPY_FLOAT32},
    {DType::Int64, Code::Int, NPY_INT64},
    {DType::Bool, Code::Bool, NPY_BOOL},
    {DType::Float16, Code::Float, NPY_FLOAT16},
    {DType::Float64, Code::Float, NPY_FLOAT64},
    {DType::BFloat16, Code::Bfloat, NPY_NOTYPE},
    {DType::Int8, Code::Int, NPY_INT8},
    {DType::Int16, Code::Int, NPY_INT16},
    {DType::Int32, Code::Int, NPY_INT32},
    {DType::UInt8, Code::UInt, NPY_UINT8},
    {DType::UInt16, Code::UInt, NPY_UINT16},
    {DType::UInt32, Code::UInt, NPY_UINT32},
    {DType::UInt64, Code::UInt, NPY_UINT64},
    {DType::Complex32, Code::Complex, NPY_NOTYPE},
    {DType::Complex64, Code::Complex, NPY_COMPLEX64},
    {DType::Complex128, Code::Complex, NPY_COMPLEX128},
    {DType::Float8E5M2, Code::Float8_E5M2, NPY_NOTYPE},
    {DType::Float8E4M3FN, Code::Float8_E4M3FN, NPY_NOTYPE},
    {DType::Float8E5M2FNUZ, Code::Float8_E5M2FNUZ, NPY_NOTYPE},
    {DType::Float8E4M3FNUZ, Code::Float8_E4M3FNUZ, NPY_NOTYPE},
};

// Copying less than this takes less time than another thread could use.
constexpr size_t kLongCopyBytes = size_t{1} << 20;

constexpr nb::dlpack::dtype dlpack_dtype(Code code, size_t bytes) {
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * bytes), 1};
}

std::optional<DType> dtype_of(nb::dlpack::dtype given) {
  for (const ElementType& type : kElementTypes) {
    if (given == dlpack_dtype(type.code, element_size(type.dtype))) return type.dtype;
  }
  return std::nullopt;
}

int numpy_type(DType dtype) {
  for (const ElementType& type : kElementTypes) {
    if (type.dtype == dtype) return type.numpy_type;
  }
  return NPY_NOTYPE;
}

// The same memory with another type of the same size, and in another framework.
template <class... Framework, class Array>
nb::object reinterpret(const Array& array, nb::dlpack::dtype dtype, nb::handle owner) {
  const std::vector<size_t> shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  return nb::ndarray<Framework..., nb::ro>(array.data(), shape.size(), shape.data(), owner,
                                           array.stride_ptr(), dtype)
      .cast(nb::rv_policy::reference);
}

void copy_elements(const TensorView& tensor, void* to) {
  if (tensor.dtype() != DType::BFloat16) {
    std::memcpy(to, tensor.data(), tensor.nbytes());
    return;
  }
  const auto* from = static_cast<const uint16_t*>(tensor.data());
  std::transform(from, from + tensor.numel(), static_cast<uint32_t*>(to),
                 [](uint16_t bits) { return uint32_t{bits} << 16; });
}

nb::object copy_to_numpy(const TensorView& tensor) {
  if (!std::is_sorted(tensor.dim_order().begin(), tensor.dim_order().end()))
    return copy_to_numpy(take(OwnedTensor::copy_of(tensor)).view());

  const int type = tensor.dtype() == DType::BFloat16 ? NPY_FLOAT32 : numpy_type(tensor.dtype());
  if (type == NPY_NOTYPE) {
    fail({Status::Unsupported, std::string("a result has dtype ") + dtype_name(tensor.dtype()) +
                                   ", which NumPy lacks.\nConvert it to float32 inside the model."});
  }
  npy_intp sizes[kMaxRank];
  std::copy(tensor.shape().begin(), tensor.shape().end(), sizes);
  nb::object array = nb::steal(PyArray_SimpleNew(tensor.shape().rank(), sizes, type));
  if (!array.is_valid()) nb::raise_python_error();

  const size_t bytes = tensor.nbytes();
  std::optional<ReleasedGil> released;
  if (bytes >= kLongCopyBytes) released.emplace();
  if (bytes > 0) copy_elements(tensor, PyArray_DATA(reinterpret_cast<PyArrayObject*>(array.ptr())));
  return array;
}

// NumPy's own interface takes a tenth of the time that DLPack does.
std::optional<TensorView> view_of_plain_array(nb::handle object, DType dtype) {
  if (!PyArray_CheckExact(object.ptr())) return std::nullopt;
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  if (PyArray_TYPE(array) != numpy_type(dtype) || !PyArray_ISCARRAY_RO(array)) return std::nullopt;
  Shape shape;
  for (int dim = 0; dim < PyArray_NDIM(array); ++dim) shape.push_back(PyArray_DIM(array, dim));
  return TensorView(dtype, PyArray_DATA(array), shape);
}

std::optional<ValueView> scalar_of(nb::handle object) {
  PyObject* const raw = object.ptr();
  if (object.is_none()) return ValueView();
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyLong_CheckExact(raw)) return nb::cast<int64_t>(object);
  if (PyFloat_CheckExact(raw)) return nb::cast<double>(object);
  if (PyBytes_CheckExact(raw)) return view_of(nb::borrow<nb::bytes>(object));
  return std::nullopt;
}

}  // namespace

bool HeldTensor::hold(nb::handle object, const Shape& bound) {
  if (!nb::try_cast(object, array_, false)) return false;
  const std::optional<DType> dtype = dtype_of(array_.dtype());
  if (!dtype) return false;
  dtype_ = *dtype;
  shape_ = Shape(Span<const int64_t>(array_.shape_ptr(), array_.ndim()));
  if (shape_.numel() <= 0 || shape_.numel() > bound.numel()) return true;

  const size_t bytes = element_size(dtype_);
  const bool is_aligned = reinterpret_cast<uintptr_t>(array_.data()) % std::min<size_t>(bytes, 8) == 0;
  if (!is_aligned || !find_dim_order()) {
    const nb::dlpack::dtype bits = dlpack_dtype(bytes > 8 ? Code::Complex : Code::UInt, bytes);
    const nb::object view = reinterpret<nb::numpy>(array_, bits, object);
    const nb::object copy =
        nb::steal(park_at_exit([&] { return PyObject_CallMethod(view.ptr(), "copy", nullptr); }));
    if (!copy.is_valid()) nb::raise_python_error();
    array_ = nb::cast<decltype(array_)>(copy);
  }
  data_ = array_.data();
  return true;
}

bool HeldTensor::find_dim_order() {
  const auto rank = static_cast<size_t>(shape_.rank());
  const auto is_dense = [&] {
    int64_t stride = 1;
    for (size_t i = rank; i-- > 0;) {
      const uint8_t dim = dim_order_[i];
      if (shape_[dim] != 1 && array_.stride(dim) != stride) return false;
      stride *= shape_[dim];
    }
    return true;
  };
  std::iota(dim_order_, dim_order_ + rank, uint8_t{0});
  if (is_dense()) return true;
  std::stable_sort(dim_order_, dim_order_ + rank,
                   [&](uint8_t a, uint8_t b) { return array_.stride(a) > array_.stride(b); });
  if (!is_dense()) return false;
  dim_order_size_ = rank;
  return true;
}

TensorView HeldTensor::view() const { return {dtype_, data_, shape_, {dim_order_, dim_order_size_}}; }

std::optional<HeldInputs> HeldInputs::of_plain(const MethodInfo& method, const nb::tuple& objects) {
  if (objects.size() != method.input_count()) return std::nullopt;
  HeldInputs inputs;
  inputs.values_.reserve(objects.size());
  for (size_t i = 0; i < objects.size(); ++i) {
    if (!inputs.add_plain(objects[i], method.input(i).declared)) return std::nullopt;
  }
  return inputs;
}

bool HeldInputs::add_plain(nb::handle object, const ValueView& declared) {
  if (declared.kind() != Kind::Tensor) return false;
  const TensorView& wanted = declared.tensor();
  if (const std::optional<TensorView> array = view_of_plain_array(object, wanted.dtype())) {
    values_.emplace_back(*array);
    return true;
  }
  int64_t integer = 0;
  const bool takes_integer = wanted.dtype() == DType::Int64 && wanted.numel() == 1;
  if (!takes_integer || !PyLong_CheckExact(object.ptr()) || !nb::try_cast(object, integer)) return false;
  values_.emplace_back(TensorView(&integers_.emplace_front(integer), wanted.shape()));
  return true;
}

HeldInputs HeldInputs::of_converted(const MethodInfo& method, const nb::tuple& objects) {
  HeldInputs inputs;
  inputs.values_.reserve(objects.size());
  for (size_t i = 0; i < objects.size(); ++i) {
    const nb::handle object = objects[i];
    const ValueView declared = i < method.input_count() ? method.input(i).declared : ValueView();
    if (inputs.add_plain(object, declared)) continue;
    if (const std::optional<ValueView> scalar = scalar_of(object)) {
      inputs.values_.push_back(*scalar);
      continue;
    }
    HeldTensor& tensor = inputs.tensors_.emplace_front();
    if (!tensor.hold(object, declared.tensor().shape()))
      fail_unreadable("input " + std::to_string(i) + " of " + nb::repr(str_of(method.name())).c_str());
    inputs.values_.emplace_back(tensor.view());
  }
  return inputs;
}

size_t HeldInputs::element_count() const {
  size_t count = 0;
  for (const ValueView& value : values_) count += value.tensor().numel();
  return count;
}

void fail_unreadable(const std::string& what) {
  fail({Status::InvalidArgument,
        what + " cannot be read through DLPack.\nPass an array of numbers that is in the CPU's memory."});
}

nb::tuple tuple_of(const Shape& shape) {
  auto sizes = nb::steal<nb::tuple>(PyTuple_New(shape.rank()));
  if (!sizes.is_valid()) nb::raise_python_error();
  for (int dim = 0; dim < shape.rank(); ++dim)
    PyTuple_SetItem(sizes.ptr(), dim, nb::int_(shape[dim]).release().ptr());
  return sizes;
}

nb::object copy_to_python(const ValueView& value) {
  switch (value.kind()) {
    case Kind::Tensor: return copy_to_numpy(value.tensor());
    case Kind::Int: return nb::int_(value.as_int());
    case Kind::Bool: return nb::bool_(value.as_bool());
    case Kind::Double: return nb::float_(value.as_double());
    case Kind::String: return str_of(value.as_string());
    default: return nb::none();
  }
}

nb::tuple describe(std::string_view name, const ValueInfo& info) {
  const ValueView& value = info.declared;
  if (value.kind() != Kind::Tensor)
    return nb::make_tuple(str_of(name), nb::none(), nb::none(), false, copy_to_python(value));
  const TensorView& tensor = value.tensor();
  return nb::make_tuple(str_of(name), dtype_name(tensor.dtype()), tuple_of(tensor.shape()), info.dynamic,
                        nb::none());
}

void define_values(nb::module_& module) {
  if (_import_array() != 0) nb::raise_python_error();
  module.def("bfloat16_from_bits", [](nb::handle bits) {
    const auto array = nb::cast<nb::ndarray<const uint16_t, nb::device::cpu>>(bits, false);
    return reinterpret<>(array, dlpack_dtype(Code::Bfloat, 2), bits);
  });
}

}  // namespace wick::python
