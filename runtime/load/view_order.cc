// A static view has no instruction: it is a second tensor at its base's address. So this follows the
// instructions and keeps, for each address, the tensor last written there. Only the addresses of tensors that
// are not in C order matter.
#include "runtime/load/view_order.h"

#include <algorithm>
#include <functional>

#include "runtime/file/instructions.h"

namespace wick {
namespace {

// The dim order in which `view` has the elements of `base` where they lie, if there is one. The two have
// the same number of elements, and not 0.
bool find_order(const Tensor& base, const Shape& view, uint8_t* order) {
  const Strides base_strides = base.strides();
  size_t strides[kMaxRank];
  int next = base.rank();
  size_t stride = 1;
  size_t left = 1;  // The elements of `base` that lie `stride` apart and belong to no dimension yet.
  for (int dim = view.rank() - 1; dim >= 0; --dim) {
    const auto size = static_cast<size_t>(view[dim]);
    while (left % size != 0) {
      if (--next < 0) return false;
      if (base.size(next) == 1) continue;
      const auto step = static_cast<size_t>(base_strides[static_cast<size_t>(next)]);
      if (left == 1) stride = step;
      if (step != stride * left) return false;
      left *= static_cast<size_t>(base.size(next));
    }
    strides[dim] = stride;
    stride *= size;
    left /= size;
  }
  for (int dim = 0; dim < view.rank(); ++dim) {
    int place = dim;
    for (; place > 0 && strides[order[place - 1]] < strides[dim]; --place) order[place] = order[place - 1];
    order[place] = static_cast<uint8_t>(dim);
  }
  return true;
}

bool is_reshape_of(const Tensor& base, const Tensor& view) {
  return base.dtype() == view.dtype() && base.numel() > 0 && base.shape().numel() == view.shape().numel();
}

bool is_permuted(const Tensor& tensor) { return tensor.data() != nullptr && !tensor.is_contiguous(); }

bool lies_before(const Tensor* a, const Tensor* b) { return std::less<>()(a->data(), b->data()); }

class Corrector {
 public:
  Corrector(MethodState& state, Diagnostic& diag) : state_(state), diag_(diag) {}

  Status start() {
    size_t count = 0;
    for (const Tensor& tensor : state_.tensors) count += is_permuted(tensor) ? 1 : 0;
    WICK_TRY(allocate_table(state_.config.tables, count, last_written_, diag_));
    const Span<const int32_t> inputs = span_of(state_.plan->inputs());
    if (!inputs.empty()) first_input_ = &slot(inputs[0]);

    count = 0;
    for (const Value& value : state_.slots) {
      if (turn_of(value) <= Turn::PermutedConstant) last_written_[count++] = &value.as_tensor();
    }
    last_written_ = last_written_.subspan(0, count);
    std::sort(last_written_.begin(), last_written_.end(), lies_before);

    for (const Turn turn : {Turn::PermutedState, Turn::PermutedConstant, Turn::OtherConstant}) {
      for (const Value& value : state_.slots) {
        if (turn_of(value) == turn) write(value);
      }
    }
    for (const int32_t input : inputs) write(slot(input));
    return Status::Ok;
  }

  Status follow_move(int32_t from, int32_t to) {
    WICK_TRY(read(slot(from)));
    write(slot(to));
    return Status::Ok;
  }

  Status follow(const Op& op, const Args& args) {
    if (args.size() != arg_count(op)) return Status::Ok;  // The check of its signature reports it.
    Status status = Status::Ok;
    for (size_t i = 0; i < op.param_count; ++i) {
      if ((op.params[i] & kWritten) != 0) continue;
      args.for_each_slot(i, [&](const Value& value) {
        if (status == Status::Ok) status = read(value);
      });
    }
    WICK_TRY(status);
    if (op.has(kView)) return follow_view(args[0], args[op.param_count - 1]);
    for (size_t i = 0; i < op.param_count; ++i) {
      if ((op.params[i] & kWritten) != 0) args.for_each_slot(i, [&](const Value& value) { write(value); });
    }
    return Status::Ok;
  }

  // A delegate was compiled for the declared dim orders.
  Status follow(const Delegate& delegate, const Args& args) {
    for (size_t i = 0; i < args.size(); ++i) {
      if (i >= delegate.input_count()) {
        write(args[i]);
      } else if (args[i].kind() == Kind::Tensor) {
        WICK_TRY(read(args[i]));
        const Tensor& input = args[i].as_tensor();
        if (!same_layout(input.shape(), input.dim_order(), dim_order_of(declared(args[i]))))
          return refuse(input);
      }
    }
    return Status::Ok;
  }

 private:
  const Value& slot(int32_t number) const { return state_.slots[static_cast<size_t>(number)]; }
  const fb::Tensor& declared(const Value& value) const {
    const auto number = static_cast<size_t>(&value - state_.slots.data());
    return *static_cast<const fb::Tensor*>(tables_of(state_.plan->values())[number].body());
  }

  // The exporter lists constants before the inputs, and views of them after.
  bool is_own_constant(const Value& value) const {
    return first_input_ != nullptr && &value < first_input_ && value.kind() == Kind::Tensor &&
           value.as_tensor().storage().read_only;
  }

  // When a tensor counts as written, of those that are there before any instruction. Constants with equal
  // bytes share an address. If one of them is in C order, views may be of that one.
  enum class Turn : uint8_t { PermutedState, PermutedConstant, OtherConstant, Never };
  Turn turn_of(const Value& value) const {
    if (value.kind() != Kind::Tensor) return Turn::Never;
    const bool permuted = is_permuted(value.as_tensor());
    if (is_own_constant(value)) return permuted ? Turn::PermutedConstant : Turn::OtherConstant;
    return permuted && !value.as_tensor().storage().read_only ? Turn::PermutedState : Turn::Never;
  }

  // The entry for the address of a tensor, or null.
  const Tensor** find(const Value& value) const {
    if (value.kind() != Kind::Tensor) return nullptr;
    const Tensor** entry =
        std::lower_bound(last_written_.begin(), last_written_.end(), &value.as_tensor(), lies_before);
    return entry != last_written_.end() && (*entry)->data() == value.as_tensor().data() ? entry : nullptr;
  }

  void write(const Value& value) {
    if (const Tensor** entry = find(value)) *entry = &value.as_tensor();
  }

  Status read(const Value& value) {
    const Tensor** base = find(value);
    if (base == nullptr || is_own_constant(value)) return Status::Ok;
    const Tensor& view = value.as_tensor();
    if (*base == &view || !is_permuted(**base) || view.is_dynamic() || !is_reshape_of(**base, view))
      return Status::Ok;
    uint8_t order[kMaxRank];
    return find_order(**base, view.shape(), order) ? set_order(value, order) : refuse(view);
  }

  // Here the shapes are only bounds. The operator checks the dim order against the real ones.
  Status follow_view(const Value& base, const Value& view) {
    uint8_t order[kMaxRank];
    const bool found = base.kind() == Kind::Tensor && view.kind() == Kind::Tensor &&
                       !base.as_tensor().is_contiguous() &&
                       is_reshape_of(base.as_tensor(), view.as_tensor()) &&
                       find_order(base.as_tensor(), view.as_tensor().shape(), order);
    return found ? set_order(view, order) : Status::Ok;
  }

  // A tensor keeps its dim order for life, so a new one takes its place.
  Status set_order(const Value& value, const uint8_t* order) {
    Tensor& tensor = value.as_tensor();
    if (same_layout(tensor.shape(), tensor.dim_order(), order)) return Status::Ok;
    Span<uint8_t> kept;
    WICK_TRY(allocate_table(state_.config.tables, tensor.sizes().size(), kept, diag_));
    std::copy_n(order, kept.size(), kept.data());
    const Storage storage = tensor.storage();
    const DType dtype = tensor.dtype();
    int32_t* sizes = tensor.is_dynamic() ? const_cast<int32_t*>(tensor.sizes().data()) : nullptr;
    new (&tensor) Tensor(dtype, span_of(declared(value).sizes()), kept.data(), sizes);
    tensor.set_storage(storage);
    return Status::Ok;
  }

  Status refuse(const Tensor& view) const {
    return WICK_FAIL(diag_, Unsupported,
                     "'{}' views a tensor that is not in C order as {}, which would misplace its elements.\n"
                     "Call .contiguous() before the reshape, and export again.",
                     state_.name(), view.shape());
  }

  MethodState& state_;
  Diagnostic& diag_;
  Span<const Tensor*> last_written_;  // Sorted by address. Of those with one address, only the first is used.
  const Value* first_input_ = nullptr;
};

}  // namespace

Status correct_view_orders(MethodState& state, Span<const Op* const> operators,
                           Span<Delegate* const> delegates, Diagnostic& diag) {
  const auto is_contiguous = [](const Tensor& tensor) { return tensor.is_contiguous(); };
  if (std::all_of(state.tensors.begin(), state.tensors.end(), is_contiguous)) return Status::Ok;
  Corrector corrector(state, diag);
  WICK_TRY(corrector.start());
  for (Instructions at(*state.plan); at.next();) {
    const auto callee = static_cast<size_t>(at.operand);
    const Args args(state.slots.data(), at.args);
    if (at.kind == fb::InstructionBody::Move) WICK_TRY(corrector.follow_move(at.operand, at.target));
    if (at.kind == fb::InstructionBody::KernelCall) WICK_TRY(corrector.follow(*operators[callee], args));
    if (at.kind == fb::InstructionBody::DelegateCall) WICK_TRY(corrector.follow(*delegates[callee], args));
  }
  return Status::Ok;
}

}  // namespace wick
