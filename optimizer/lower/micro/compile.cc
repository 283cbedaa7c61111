// Every tensor in the arena is int8, but for float outputs. So a float input is quantized as it is set, and a
// dequantized tensor is only noted, until it is clear what is made of it.
#include "optimizer/lower/micro/compile.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "optimizer/ir/encodings.h"
#include "optimizer/ir/fused_layers.h"
#include "optimizer/ir/patterns.h"
#include "optimizer/lower/micro/layers.h"
#include "optimizer/lower/micro/movement.h"
#include "optimizer/lower/micro/pairs.h"
#include "optimizer/lower/micro/save_memory.h"
#include "runtime/dim_order.h"

namespace wick::opt {
namespace {

template <class Result, class Function>
std::vector<Result> table_of(const Function& function) {
  std::vector<Result> table(256);
  for (size_t byte = 0; byte < table.size(); ++byte)
    table[byte] = static_cast<Result>(function(static_cast<int8_t>(byte)));
  return table;
}

class Compiler {
 public:
  Compiler(const Graph& graph, Diagnostic& diag) : graph_(graph), uses_(graph), steps_(graph), diag_(diag) {}

  // The last outputs of the graph are the next contents of `states`.
  Status run(const std::vector<Int8State>& states, Schedule& schedule) && {
    for (const Int8State& state : states) steps_.add_state(state);
    for (size_t i = 0; i < graph_.inputs.size(); ++i) WICK_TRY_AT(diag_, add_input(i), "input {} ", i);
    for (const Node& node : graph_.nodes) {
      if (done_.count(&node) > 0) continue;
      WICK_TRY_AT(diag_, add(replaced_.count(&node) > 0 ? replaced_.at(&node) : node), "{}: ", node.name());
      WICK_TRY(steps_.check_limits(diag_));
    }
    for (size_t i = 0; i < graph_.outputs.size() - states.size(); ++i)
      WICK_TRY_AT(diag_, add_output(graph_.outputs[i]), "output {} ", i);
    for (const Int8State& state : states)
      WICK_CHECK(diag_, has_levels(Argument::tensor(state.next)), Unsupported,
                 "its state is set to a constant");
    return std::move(steps_).finish(schedule, diag_);
  }

 private:
  // A float tensor that is a function of an int8 one.
  struct Real {
    Quantized source;
    std::vector<float> by_byte;
    bool is_plain;  // Whether it is only dequantized.
  };

  Status check_tensor(VarId id) const {
    WICK_CHECK(diag_, id != kNoVar && graph_.vars[id].is_tensor(), Unsupported, "is not a tensor");
    const TensorType& type = graph_.type(id);
    WICK_CHECK(diag_, !uses_.is_mutable(id), Unsupported, "is changed in place");
    WICK_CHECK(diag_, (type.dtype == DType::Int8 || type.dtype == DType::Float32) && fits_steps(type),
               Unsupported,
               "is a {}, and not a static int8 or float32 tensor of at most rank 4 and 2^24 elements",
               type.describe());
    return Status::Ok;
  }

  const Node* sole_reader(VarId id) const {
    const NodeId reader = uses_.sole_reader(id);
    return reader != kNoNode ? &graph_.nodes[reader] : nullptr;
  }

  std::optional<Quantized> int8_side(const Node* node, Direction direction) const {
    const auto side =
        node != nullptr && converts(*node, direction) ? quantized_side(graph_, *node) : std::nullopt;
    return side && graph_.type(side->var).dtype == DType::Int8 ? side : std::nullopt;
  }

  // The floats have been quantized as they were set, so the padding has to be too.
  Status pad_in_levels(const Node& pad, const Node& quantize, const Encoding& encoding) {
    WICK_CHECK(diag_, pad.args[2].as_int() == 0 || pad.args[2].as_double() == 0.0, Unsupported,
               "is padded with floats other than 0");
    Node& in_levels = replaced_[&pad] = pad;
    in_levels.args[2] = Argument::of_int(encoding.level_of(0));
    in_levels.args.back() = quantize.args.back();
    return Status::Ok;
  }

  Status add_input(size_t index) {
    const VarId id = graph_.inputs[index].var;
    WICK_TRY(check_tensor(id));
    WICK_CHECK(diag_, graph_.vars[id].is_planned(), Unsupported, "is not planned");
    std::optional<Encoding> encoding;
    if (graph_.type(id).dtype == DType::Float32) {
      const Node* reader = sole_reader(id);
      while (reader != nullptr && rearranges(graph_, *reader)) reader = sole_reader(reader->args.back().var);
      const Node* pad = reader != nullptr && reader->is("aten::constant_pad_nd.out") ? reader : nullptr;
      if (pad != nullptr) reader = sole_reader(pad->sole_result());
      encoding = int8_side(reader, Direction::Quantize);
      WICK_CHECK(diag_, encoding.has_value(), Unsupported,
                 "is a float tensor that is unused, or is not only quantized to int8. "
                 "Do any float work on it, such as normalizing, before the model");
      if (pad != nullptr) WICK_TRY(pad_in_levels(*pad, *reader, *encoding));
      (pad != nullptr ? done_ : early_).insert(reader);
    }
    steps_.add_input(id, index, encoding);
    return Status::Ok;
  }

  // Whether its int8 elements have a place.
  bool has_levels(const Argument& argument) const {
    bool all = argument.var != kNoVar || !argument.members.empty();
    for_each_var(argument,
                 [&](VarId id, Access /*access*/) { all = all && steps_.has(id) && floats_.count(id) == 0; });
    return all;
  }

  Status add(const Node& node) {
    const VarId out = node.kind == NodeKind::Kernel ? node.sole_result() : kNoVar;
    WICK_TRY_AT(diag_, check_tensor(out), "its result ");
    steps_.start_layer(node.name() + ", which gives " + graph_.type(out).describe());
    if (early_.count(&node) > 0) {
      steps_.rename(node.args[0].var, out);
      return Status::Ok;
    }
    if (add_float_node(node)) return Status::Ok;
    WICK_CHECK(diag_, has_levels(node.args[0]) || paddings_.count(node.args[0].var) > 0, Unsupported,
               "it works on floats or on constants");
    if (node.is("wick::integer_convolution.out")) {
      const auto padding = paddings_.find(node.args[0].var);
      return add_convolution(graph_, node, padding != paddings_.end() ? &padding->second : nullptr, steps_,
                             diag_);
    }
    if (node.is("wick::integer_linear.out")) return add_linear(graph_, node, steps_, diag_);
    if (is_one_of(node, {"wick::integer_avg_pool2d.out", "wick::integer_max_pool2d.out"}))
      return add_pool(graph_, node, steps_, diag_);
    if (node.is("wick::integer_mean.out")) return add_mean(graph_, node, steps_, diag_);
    const bool is_sum = node.is("wick::integer_add.out") && has_levels(node.args[2]);
    const bool is_done = (is_sum && add_sum(graph_, node, steps_)) || add_table(node) ||
                         defer_padding(node) || add_movement(graph_, node, steps_);
    WICK_CHECK(diag_, is_done, Unsupported, "there is no compiled step for it");
    return Status::Ok;
  }

  // A convolution pads with its input's zero point for nothing.
  bool defer_padding(const Node& node) {
    const Node* reader = node.is("aten::constant_pad_nd.out") ? sole_reader(node.sole_result()) : nullptr;
    if (reader == nullptr || !reader->is("wick::integer_convolution.out") ||
        reader->args[1].as_int() != node.args[2].as_int())
      return false;
    std::vector<int64_t> pads = node.args[1].as_ints().value_or(std::vector<int64_t>{-1});
    const size_t spatial = 2 * (graph_.type(node.sole_result()).rank() - 2);
    for (size_t i = 0; i < pads.size(); ++i) {
      if (pads[i] < 0 || (i >= spatial && pads[i] != 0)) return false;
    }
    pads.resize(4);
    paddings_[node.sole_result()] = {node.args[0].var, static_cast<int32_t>(pads[2]),
                                     static_cast<int32_t>(pads[0])};
    return true;
  }

  bool add_table(const Node& node) {
    std::vector<int8_t> table;
    if (node.is("wick::integer_table.out") && graph_.vars[node.args[1].var].is_known()) {
      const Span<const int8_t> given = graph_.vars[node.args[1].var].elements<int8_t>();
      table.assign(given.begin(), given.end());
    } else if (node.is("wick::integer_rescale.out")) {
      ArgumentReader args(node);
      args.tensor();
      const int32_t zero_point = args.integer();
      const double scale = args.real();
      const micro::Levels levels{args.integer(), args.integer(), args.integer()};
      if (args.has_failed()) return false;
      table = table_of<int8_t>([&](int level) {
        return std::clamp<double>(std::nearbyint((level - zero_point) * scale) + levels.zero_point,
                                  levels.low, levels.high);
      });
    } else {
      return false;
    }
    look_up(node.args[0].var, table, node.sole_result());
    return true;
  }

  void look_up(VarId levels, const std::vector<int8_t>& table, VarId out) {
    const Placed in = steps_.preferring(levels, channels_last_of(graph_.type(out).rank()));
    if (table == table_of<int8_t>([](int level) { return level; })) return steps_.alias(out, in);
    const micro::Table step{0, 0, static_cast<int32_t>(graph_.type(out).numel())};
    steps_.add(WICK_MICRO_CALL(look_up), step,
               {{step.in, in.buffer}, {step.out, steps_.add_result(out, in.order, {{in.buffer, 0}})}});
    steps_.append(table);
  }

  const Real* real_in(const Argument& argument) const {
    const auto found = reals_.find(argument.var);
    return found != reals_.end() ? &found->second : nullptr;
  }

  bool add_float_node(const Node& node) {
    const VarId out = node.sole_result();
    if (const std::optional<Quantized> side = int8_side(&node, Direction::Dequantize);
        side && has_levels(node.args[0])) {
      reals_[out] = {*side, table_of<float>([&](int level) {
                       return static_cast<float>(level - side->zero_point) * side->scale;
                     }),
                     true};
      return true;
    }
    const Real* real = real_in(node.args[0]);
    if (real == nullptr) return false;
    if (const std::optional<Quantized> side = int8_side(&node, Direction::Quantize)) {
      const auto level = [&](int8_t byte) {
        return side->level_of(real->by_byte[static_cast<uint8_t>(byte)]);
      };
      look_up(real->source.var, table_of<int8_t>(level), out);
      return true;
    }
    if (is_one_of(node, {"aten::sigmoid.out", "aten::tanh.out"})) {
      Real curved{real->source, real->by_byte, false};
      for (float& x : curved.by_byte) x = node.is("aten::tanh.out") ? std::tanh(x) : 1 / (1 + std::exp(-x));
      reals_[out] = std::move(curved);
      return true;
    }
    return real->is_plain &&
           (node.is("aten::mul.out") ? multiply(node, real->source) : add_softmax(node, real->source));
  }

  bool multiply(const Node& node, const Quantized& first) {
    const Real* other = real_in(node.args[1]);
    const Node* quantize = sole_reader(node.sole_result());
    const std::optional<Quantized> result = int8_side(quantize, Direction::Quantize);
    if (other == nullptr || !other->is_plain || !result ||
        !add_product(graph_, first, other->source, *result, steps_))
      return false;
    done_.insert(quantize);
    return true;
  }

  // (input, dim, half_to_float, out)
  bool add_softmax(const Node& node, const Quantized& source) {
    const TensorType& type = graph_.type(source.var);
    const bool is_log = node.is("aten::_log_softmax.out");
    const auto dims =
        is_log || node.is("aten::_softmax.out") ? dims_in(node.args[1], type.rank()) : std::nullopt;
    if (!dims) return false;
    const Node* quantize = sole_reader(node.sole_result());
    const std::optional<Quantized> result = is_log ? std::nullopt : int8_side(quantize, Direction::Quantize);
    DimOrder order = c_order(type.rank());
    std::rotate(order.begin() + dims->front(), order.begin() + dims->front() + 1, order.end());
    const int32_t length = type.sizes[order.back()];
    const Encoding encoding = result.value_or(Quantized());
    const micro::Softmax step{0,
                              0,
                              static_cast<int32_t>(type.numel()) / length,
                              length,
                              source.scale,
                              1 / encoding.scale,
                              levels_of(encoding)};
    using Call = CompiledCall<micro::StepFunction>;
    const Call call = result   ? Call WICK_MICRO_CALL(softmax)
                      : is_log ? Call WICK_MICRO_CALL(log_softmax_to_floats)
                               : Call WICK_MICRO_CALL(softmax_to_floats);
    const BufferId in = steps_.in_order(source.var, order);
    steps_.add(
        call, step,
        {{step.in, in}, {step.out, steps_.add_result(result ? result->var : node.sole_result(), order)}});
    steps_.append(table_of<uint32_t>([&](int8_t byte) {
      return std::round(0x1p31 * std::exp(-double{source.scale} * static_cast<uint8_t>(byte)));
    }));
    result ? void(done_.insert(quantize)) : void(floats_.insert(node.sole_result()));
    return true;
  }

  Status add_output(const Argument& output) {
    WICK_TRY(check_tensor(output.var));
    const TensorType& type = graph_.type(output.var);
    WICK_CHECK(diag_, graph_.vars[uses_.root(output.var)].is_planned(), Unsupported,
               "is a constant, or is not planned");
    steps_.start_layer("the output " + type.describe());
    if (const Real* real = real_in(output)) {
      const micro::Table step{0, 0, static_cast<int32_t>(type.numel())};
      const BufferId in = steps_.in_order(real->source.var, type.dim_order);
      // Each float is written after its byte has been read.
      const BufferId out = steps_.add_buffer(4 * int64_t{step.count}, {{in, 3 * int64_t{step.count}}});
      steps_.add(WICK_MICRO_CALL(look_up_floats), step, {{step.in, in}, {step.out, out}});
      steps_.append(real->by_byte);
      steps_.add_output(out);
      return Status::Ok;
    }
    const bool is_float = floats_.count(output.var) > 0;
    WICK_CHECK(diag_,
               is_float ? same_layout(type.shape(), steps_.preferring(output.var, {}).order.data(),
                                      type.dim_order.data())
                        : has_levels(output) && type.dtype == DType::Int8,
               Unsupported, "is a float tensor that no compiled step makes in that order");
    steps_.add_output(steps_.in_order(output.var, type.dim_order));
    return Status::Ok;
  }

  const Graph& graph_;
  const Uses uses_;
  StepList steps_;
  Diagnostic& diag_;
  std::unordered_map<VarId, Real> reals_;
  std::unordered_map<VarId, Padding> paddings_;
  std::unordered_map<const Node*, Node> replaced_;
  std::unordered_set<VarId> floats_;  // Those that lie in the arena as floats.
  // Quantize nodes: those of the inputs, and those whose work an earlier step has done.
  std::unordered_set<const Node*> early_, done_;
};

}  // namespace

Status compile(const Graph& graph, CompiledMethod& method, Diagnostic& diag) {
  constexpr size_t kMostInputs = 32;
  WICK_CHECK(diag, graph.is_lifted && graph.inputs.size() <= kMostInputs, Unsupported,
             "it could not be optimized, or has over {} inputs", kMostInputs);
  Graph stateless = graph;
  std::vector<Int8State> states;
  WICK_TRY(separate_state(stateless, states, diag));
  Schedule schedule;
  WICK_TRY(Compiler(stateless, diag).run(states, schedule));
  save_memory(schedule);
  return lay_out(schedule, method, diag);
}

Graph declaration_of(const Graph& graph, const CompiledMethod& method) {
  Graph declaration;
  declaration.exported = graph.exported;
  declaration.is_lifted = true;
  declaration.arena_sizes = {0, method.arena_bytes};
  const auto declare = [&](const Argument& tensor) {
    const VarId id = declaration.add_temporary(graph.type(tensor.var));
    declaration.vars[id].place = {1, 0};  // It only says that the tensor is planned.
    return Argument::tensor(id);
  };
  std::transform(graph.inputs.begin(), graph.inputs.end(), std::back_inserter(declaration.inputs), declare);
  std::transform(graph.outputs.begin(), graph.outputs.end(), std::back_inserter(declaration.outputs),
                 declare);
  return declaration;
}

}  // namespace wick::opt
