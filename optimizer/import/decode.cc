#include "optimizer/import/decode.h"

#include <map>

#include <wick/operators.h>

#include "optimizer/import/cortex_m.h"
#include "optimizer/import/format_1.h"
#include "optimizer/import/payloads/cpu_graphs.h"
#include "optimizer/import/shared_state.h"
#include "runtime/file/program_internals.h"
#include "runtime/load/linker.h"
#include "runtime/load/value_loader.h"

namespace wick::opt {
namespace {

// An export with alloc_mutable_buffers=False leaves the memory of its named buffers to the app.
bool is_unplanned_state(const fb::Tensor& tensor) {
  return tensor.placement() == nullptr && !is_external(tensor) && !name_of(tensor).empty();
}

bool has_unplanned_state(const fb::Method& method) {
  for (const fb::Value& value : tables_of(method.values())) {
    if (value.body_as_Tensor() != nullptr && is_unplanned_state(*value.body_as_Tensor())) return true;
  }
  return false;
}

class Decoder {
 public:
  Decoder(const Program& program, Span<const DataFile> data_files, Graph& graph, Diagnostic& diag)
      : program_(program),
        named_data_(program, data_files),
        has_data_files_(!data_files.empty()),
        method_(*graph.exported),
        values_(method_.values()),
        var_of_(values_.size(), kNoVar),
        graph_(graph),
        diag_(diag) {}

  Status run(Span<const Op* const> custom) {
    for (const int64_t size : span_of(method_.arena_sizes()))
      graph_.arena_sizes.push_back(static_cast<uint64_t>(size));
    if (graph_.arena_sizes.empty()) graph_.arena_sizes.push_back(0);
    graph_.arena_sizes[0] = 0;
    for (const fb::Operator& op : tables_of(method_.operators())) {
      const Op* own = find_operator(all_operators(), text_of(op.name()), text_of(op.overload()));
      operators_.push_back(
          own != nullptr ? own : find_operator(custom, text_of(op.name()), text_of(op.overload())));
    }
    for (size_t slot = 0; slot < values_.size(); ++slot) {
      if (const fb::Tensor* tensor = values_[slot].body_as_Tensor()) {
        WICK_TRY_AT(diag_, add_tensor(slot, *tensor), "value {} of '{}': ", slot, graph_.name());
      }
    }
    for (const fb::Chain& chain : tables_of(method_.chains())) {
      for (const fb::Instruction& instruction : tables_of(chain.instructions()))
        add_assigned_scalars(instruction);
    }
    for (const fb::Chain& chain : tables_of(method_.chains()))
      WICK_TRY(add_chain(tables_of(chain.instructions())));
    graph_.inputs = arguments(method_.inputs());
    graph_.outputs = arguments(method_.outputs());
    WICK_TRY(migrate_format_1(graph_, diag_));
    WICK_TRY(raise_cortex_m_operators(graph_, diag_));
    return inline_cpu_graphs(program_, named_data_, custom, graph_, diag_);
  }

 private:
  Var& add_var(size_t slot) {
    var_of_[slot] = static_cast<VarId>(graph_.vars.size());
    return graph_.vars.emplace_back();
  }

  Status add_tensor(size_t slot, const fb::Tensor& tensor) {
    Var& var = add_var(slot);
    const Span<const int32_t> sizes = span_of(tensor.sizes());
    var.type = {dtype_of(tensor),
                {sizes.begin(), sizes.end()},
                {dim_order_of(tensor), dim_order_of(tensor) + sizes.size()},
                tensor.dynamism() != fb::Dynamism::Static && !sizes.empty()};
    if (const fb::Placement* placement = tensor.placement())
      var.place = {placement->arena(), offset_of(*placement)};
    if (is_unplanned_state(tensor)) var.place = place_of_state(name_of(tensor), var.type.nbytes());
    var.is_external = is_external(tensor);
    if (var.is_external) {
      var.data.key = text_of(tensor.extras()->name());
      if (has_data_files_) WICK_TRY(find_external(named_data_, tensor, var.data.blob, diag_));
    } else {
      if (tensor.extras() != nullptr) var.name = text_of(tensor.extras()->name());
      if (tensor.data_index() > 0)
        WICK_TRY(ProgramInternals::stored_data(program_, tensor, var.data.blob, diag_));
    }
    if (needs_aligned_copy(tensor, var.data.blob)) WICK_TRY(copy_aligned(var.data));
    if (var.is_external || tensor.data_index() > 0)
      var.role = var.is_planned() ? Role::State : Role::Constant;
    return Status::Ok;
  }

  // It goes at the end of the first arena. A view of it has its name.
  Place place_of_state(std::string_view name, uint64_t bytes) {
    graph_.arena_sizes.resize(std::max<size_t>(graph_.arena_sizes.size(), 2));
    const uint64_t end = saturating_add(graph_.arena_sizes[1], kAlignment - 1) / kAlignment * kAlignment;
    const auto [offset, is_new] = state_offsets_.emplace(std::pair(name, bytes), end);
    if (is_new) graph_.arena_sizes[1] = saturating_add(end, bytes);
    return {1, offset->second};
  }

  // Tensors that have the same bytes share a copy. Other overlaps could make the copies far larger than the
  // file.
  Status copy_aligned(Data& data) {
    const Bytes bytes = data.blob.bytes;
    auto copy = copies_by_end_.upper_bound(bytes.begin());
    if (copy == copies_by_end_.end() || copy->first - copy->second.blob.bytes.size() >= bytes.end())
      copy = copies_by_end_.emplace(bytes.end(), Data::copy(bytes.data(), bytes.size())).first;
    WICK_CHECK(diag_, copy->first == bytes.end() && copy->second.blob.bytes.size() == bytes.size(),
               Unsupported, "it is misaligned, and overlaps another constant");
    data.blob = copy->second.blob;
    data.owner = copy->second.owner;
    return Status::Ok;
  }

  void add_scalar(int32_t number) {
    const auto slot = static_cast<size_t>(number);
    if (var_of_[slot] != kNoVar || values_[slot].body_type() > fb::ValueBody::Tensor) return;
    Var& var = add_var(slot);
    var.role = Role::Scalar;
    var.initial = literal_of(values_[slot]);
  }

  // Any other number, string or list is a literal.
  void add_assigned_scalars(const fb::Instruction& instruction) {
    if (const fb::Move* move = instruction.body_as_Move()) add_scalar(move->to());
    const fb::KernelCall* call = instruction.body_as_KernelCall();
    if (call == nullptr || span_of(call->args()).empty()) return;
    add_scalar(*(span_of(call->args()).end() - 1));
  }

  Argument argument(int64_t number) const {
    if (number < 0) return {};
    const auto slot = static_cast<size_t>(number);
    if (const VarId id = var_of_[slot]; id != kNoVar)
      return graph_.vars[id].is_tensor() ? Argument::tensor(id) : Argument::scalar(id);
    return Argument::of(literal_of(values_[slot]));
  }

  std::vector<Argument> arguments(const flatbuffers::Vector<int32_t>* slots) const {
    std::vector<Argument> result;
    result.reserve(span_of(slots).size());
    for (const int32_t slot : span_of(slots)) {
      Argument& added = result.emplace_back(argument(slot));
      if (added.kind == Kind::IntList) {
        for (const int64_t member : added.literal.items<int64_t>()) added.members.push_back(argument(member));
      } else if (added.has_members()) {
        for (const int32_t member : added.literal.items<int32_t>()) added.members.push_back(argument(member));
      }
    }
    return result;
  }

  Status add_chain(Tables<fb::Instruction> instructions) {
    std::map<size_t, uint32_t> labels;
    for (const fb::Instruction& instruction : instructions) {
      const fb::JumpIfFalse* jump = instruction.body_as_JumpIfFalse();
      if (jump != nullptr && labels.emplace(static_cast<size_t>(jump->target()), label_count_).second)
        ++label_count_;
    }
    for (size_t i = 0; i <= instructions.size(); ++i) {
      if (const auto label = labels.find(i); label != labels.end())
        add_node(NodeKind::Label).label = label->second;
      if (i == instructions.size()) break;
      if (const fb::KernelCall* call = instructions[i].body_as_KernelCall()) {
        Node& node = add_node(NodeKind::Kernel, arguments(call->args()));
        node.op = operators_[static_cast<size_t>(call->op())];
        node.exported_operator = &tables_of(method_.operators())[static_cast<size_t>(call->op())];
      } else if (const fb::DelegateCall* delegate = instructions[i].body_as_DelegateCall()) {
        Node& node = add_node(NodeKind::Delegate, arguments(delegate->args()));
        node.exported_delegate = &tables_of(method_.delegates())[static_cast<size_t>(delegate->delegate())];
        WICK_TRY(ProgramInternals::payload(program_, *node.exported_delegate, node.exported_payload, diag_));
      } else if (const fb::Move* move = instructions[i].body_as_Move()) {
        add_node(NodeKind::Move, {argument(move->from()), argument(move->to())});
      } else if (const fb::JumpIfFalse* jump = instructions[i].body_as_JumpIfFalse()) {
        add_node(NodeKind::JumpIfFalse, {argument(jump->condition())}).label =
            labels[static_cast<size_t>(jump->target())];
      } else {
        add_node(NodeKind::Free, {argument(instructions[i].body_as_Free()->slot())});
      }
    }
    return Status::Ok;
  }

  Node& add_node(NodeKind kind, std::vector<Argument> args = {}) {
    Node& node = graph_.nodes.emplace_back();
    node.kind = kind;
    node.args = std::move(args);
    return node;
  }

  const Program& program_;
  NamedData named_data_;
  bool has_data_files_;
  const fb::Method& method_;
  Tables<fb::Value> values_;
  std::vector<VarId> var_of_;
  std::vector<const Op*> operators_;
  std::map<const uint8_t*, Data> copies_by_end_;
  std::map<std::pair<std::string_view, uint64_t>, uint64_t> state_offsets_;
  uint32_t label_count_ = 0;
  Graph& graph_;
  Diagnostic& diag_;
};

}  // namespace

bool has_operators_to_replace(const fb::Method& method) {
  return has_format_1_layers(method) || has_cortex_m_operators(method) || has_unplanned_state(method);
}

bool is_rewritten_by_decoding(const fb::Method& method) {
  return has_cpu_graphs(method) || has_operators_to_replace(method);
}

Status decode(const Program& program, MethodInfo method, Span<const DataFile> data_files,
              Span<const Op* const> custom, Graph& graph, Diagnostic& diag) {
  graph = Graph();
  graph.exported = &ProgramInternals::root(method);
  return Decoder(program, data_files, graph, diag).run(custom);
}

}  // namespace wick::opt
