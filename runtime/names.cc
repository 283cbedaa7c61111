#include <iterator>

#include <wick/dtype.h>
#include <wick/view.h>

namespace wick {

const char* dtype_name(DType dtype) {
  static constexpr const char* kNames[] = {"uint8",
                                           "int8",
                                           "int16",
                                           "int32",
                                           "int64",
                                           "float16",
                                           "float32",
                                           "float64",
                                           "complex32",
                                           "complex64",
                                           "complex128",
                                           "bool",
                                           "qint8",
                                           "quint8",
                                           "qint32",
                                           "bfloat16",
                                           "quint4x2",
                                           "quint2x4",
                                           "",
                                           "",
                                           "",
                                           "",
                                           "bits16",
                                           "float8_e5m2",
                                           "float8_e4m3fn",
                                           "float8_e5m2fnuz",
                                           "float8_e4m3fnuz",
                                           "uint16",
                                           "uint32",
                                           "uint64"};
  return element_size(dtype) > 0 ? kNames[static_cast<size_t>(dtype)] : "unknown";
}

const char* kind_name(Kind kind) {
  static constexpr const char* kNames[] = {"None",
                                           "Int",
                                           "Bool",
                                           "Double",
                                           "Tensor",
                                           "String",
                                           "IntList",
                                           "DoubleList",
                                           "BoolList",
                                           "TensorList",
                                           "OptionalTensorList"};
  const auto index = static_cast<size_t>(kind);
  return index < std::size(kNames) ? kNames[index] : "unknown";
}

}  // namespace wick
