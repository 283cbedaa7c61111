// A payload has its images as [N, H, W, C], and transposes them at its borders. ATen's are [N, C, H, W]. So a
// value is held as a variable and a permutation that has yet to be applied to it. Transposes only change
// that, and most of them cancel.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "optimizer/ir/graph.h"

namespace wick::opt {

/// What a method's payloads have in common. Any number of them may name one constant.
struct PayloadConstants {
  /// By their bytes and scales, their stored and wanted types, their sizes and their dim order.
  std::map<std::tuple<const void*, const void*, xnn::Type, DType, std::vector<int32_t>, DimOrder>, VarId>
      floats;
  /// Integers and scales that are used as they are stored, by their bytes, dtype, sizes and dim order.
  std::map<std::tuple<const void*, DType, std::vector<int32_t>, DimOrder>, VarId> stored;
  /// The bytes of weights that may yet be converted or packed. Those of different layers can overlap in the
  /// file.
  uint64_t bytes_left = 0;
  /// Whether ExecuTorch wrote the payloads. If not, wick may have.
  bool are_exported = false;
  /// Whether int8 constants become calls that dequantize them, for fold_quantization, and not floats.
  bool keeps_integers = false;

  bool take(uint64_t bytes) {
    if (bytes > bytes_left) return false;
    bytes_left -= bytes;
    return true;
  }
};

/// Dimension i of the value is dimension `order[i]` of the variable.
struct Held {
  VarId var = kNoVar;
  DimOrder order;
};

/// Whether it is neither in C order nor a channels-last image. The exporter declares such an argument in C
/// order all the same, whereas wick declares it as it lies in memory.
bool has_uncommon_order(const TensorType& type);

/// That of a tensor which holds an activation of this type.
DType dtype_for(xnn::Type type);

/// Where each value of one delegate call is, and the nodes that have been made for the call so far.
///
/// A step that cannot be done sets has_failed(), and gives a result that later steps can still take.
class PayloadValues {
 public:
  /// `payload` has been checked. All three must outlive this.
  PayloadValues(Graph& graph, const xnn::Graph& payload, PayloadConstants& constants);

  Graph& graph() { return graph_; }
  const xnn::Graph& payload() const { return payload_; }
  PayloadConstants& constants() { return constants_; }
  std::vector<Node>& nodes() { return nodes_; }

  bool has_failed() const { return has_failed_; }
  void fail() { has_failed_ = true; }
  /// Forgets a failure, and all nodes but the first `count`.
  void go_back_to(size_t count);

  /// Holds the payload's inputs in the call's arguments.
  void bind_inputs(const Node& delegate);
  void write_outputs(const Node& delegate);

  /// With the arguments at their bounds.
  const Shape& shape(xnn::Id id) const { return shapes_[id]; }
  size_t rank(xnn::Id id) const { return static_cast<size_t>(shapes_[id].rank()); }
  /// Gives the results of the payload's next node their shapes.
  void infer_shape(const xnn::Node& node);

  /// The dimension that a softmax of the payload is to run over.
  size_t softmax_dim(const xnn::Node& node) const;

  bool is_constant(xnn::Id id) const { return payload_.values[id].role == xnn::Role::Constant; }
  const Held& held(xnn::Id id) const { return held_[id]; }
  void hold(xnn::Id id, Held held) { held_[id] = std::move(held); }

  /// A variable with the value in this order and dtype. A constant can have a lower rank than the order.
  VarId get(xnn::Id id, const DimOrder& order, DType dtype);
  VarId cast(VarId var, DType dtype);
  /// Holds floats as the value, converted or quantized to its type.
  void hold_as_declared(xnn::Id id, const Held& floats, DType dtype);
  /// A constant with these bytes.
  VarId stored(const Data& data, TensorType type);
  /// The scales of a value that has one, one for each channel, or one for each group.
  VarId scales_of(const xnn::Value& value);
  /// A layer's bias. As for XNNPACK, integers count in units of one product, whatever scale they declare.
  VarId bias_of(const xnn::Node& layer, DType dtype);
  /// Whether the 8-bit values of a node all have one encoding, and it has no others.
  bool are_encoded_alike(const xnn::Node& node) const;
  /// The sizes of a variable that holds a value of this shape in this order.
  std::vector<int32_t> sizes_in(const Shape& shape, const DimOrder& order);

  VarId add_temporary(DType dtype, std::vector<int32_t> sizes, bool dynamic);
  /// Appends a call of an operator with one result, which is dynamic if any argument is.
  VarId call(const char* name, std::vector<Argument> args, DType dtype, std::vector<int32_t> sizes);
  /// The same for a call that has its results among its arguments.
  void append(Node call_to_check);

 private:
  VarId constant(xnn::Id id, const DimOrder& order, DType dtype);
  VarId dequantized_constant(xnn::Id id, const DimOrder& order);
  VarId in_dtype(xnn::Id id, VarId var, DType dtype);
  DimOrder order_in_payload(const TensorType& type, const xnn::Value& value) const;
  VarId argument_for(const xnn::Value& value, const Node& delegate);

  Graph& graph_;
  const xnn::Graph& payload_;
  PayloadConstants& constants_;
  std::vector<Held> held_;
  std::vector<Shape> shapes_;
  std::vector<bool> is_channels_last_;  // Empty unless the payload has a softmax.
  std::vector<Node> nodes_;
  bool is_dynamic_ = false;
  bool fits_at_bounds_ = true;
  bool has_failed_ = false;
};

}  // namespace wick::opt
