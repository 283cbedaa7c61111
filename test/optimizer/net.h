#pragma once

#include <random>
#include <string>
#include <vector>

#include "optimizer/ir/graph.h"
#include "optimizer/passes/views.h"

namespace wick::test {

using opt::Argument;
using opt::VarId;
using Sizes = std::vector<int32_t>;
using File = std::vector<uint8_t>;

inline Argument tensor(VarId id) { return Argument::tensor(id); }
inline Argument integer(int64_t number) { return Argument::of_int(number); }
inline Argument real(double number) { return Argument::of(Value::of_double(number)); }
inline Argument flag(bool value) { return Argument::of(Value::of_bool(value)); }
inline Argument ints(const std::vector<int64_t>& numbers) { return Argument::of_ints(numbers); }
inline const Argument kNone;

/// Builds the method `forward` as ExecuTorch's exporter would write it, with seeded random weights.
class Net {
 public:
  explicit Net(uint32_t seed = 1) : random_(seed) {}

  VarId input(Sizes sizes, bool dynamic = false);
  VarId constant(Sizes sizes, const std::vector<float>& elements);
  VarId weights(Sizes sizes, float low = -0.5F, float high = 0.5F);
  VarId int8_weights(Sizes sizes);
  VarId state(Sizes sizes);
  /// An out argument for call().
  Argument result(Sizes sizes, DType dtype = DType::Float32, bool dynamic = false);

  /// Adds a call with all its arguments, and returns the first tensor that it writes.
  VarId call(const std::string& name, std::vector<Argument> args);
  /// The same for an operator with one out, which is made here, in the shape that the operator gives.
  /// kNoVar, and nothing is added, if the operator refuses the arguments.
  VarId apply(const std::string& name, std::vector<Argument> args, DType dtype = DType::Float32);

  VarId scalar() { return graph_.add_scalar(); }
  VarId size_of(VarId id, int dim) { return opt::append_size(graph_, graph_.nodes, id, dim).var; }
  /// A size of -1 may be dynamic.
  VarId view(VarId base, const std::vector<int64_t>& sizes);
  VarId convolution(VarId x, VarId filter, int64_t stride = 1, int64_t padding = 0, int64_t groups = 1,
                    bool transposed = false);
  VarId batch_norm(VarId x);
  VarId linear(VarId x, VarId matrix);
  VarId relu(VarId x) { return apply("aten::relu.out", {tensor(x)}); }
  /// Quantizes to int8, and dequantizes again.
  VarId round_trip(VarId x, double scale);
  VarId dequantized_weights(Sizes sizes);
  void set_dim_order(VarId id, opt::DimOrder order) { graph_.vars[id].type.dim_order = std::move(order); }
  void assign(VarId state, VarId value);
  void output(VarId id) { graph_.outputs.push_back(tensor(id)); }

  const opt::TensorType& type(VarId id) const { return graph_.type(id); }
  std::mt19937& random() { return random_; }

  /// Each tensor has a place of its own unless `reuses_memory`.
  File file(bool reuses_memory = false) const;

 private:
  VarId add(opt::Role role, opt::TensorType type);

  opt::Graph graph_;
  std::mt19937 random_;
};

}  // namespace wick::test
