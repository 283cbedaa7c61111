#include "test/kernels/support/call_operator.h"

#include <algorithm>
#include <deque>
#include <functional>
#include <optional>

#include <wick/operators.h>

#include "kernels/dot/kernel.h"
#include "runtime/execute/call.h"
#include "runtime/pack.h"
#include "test/kernels/support/guarded_block.h"
#if WICK_HAS_SIMD
#include "kernels/simd/fast_loops.h"
#endif

namespace wick::test {
namespace {

class FakePool final : public ThreadPool {
 public:
  size_t size() const override { return 3; }
  void run(Task task, void* context, size_t count) override {
    for (size_t i = count; i-- > 0;) task(context, (i + 2) % size(), i);
  }
};

class ExactScratch final : public Scratch {
 public:
  Span<uint8_t> reserve(size_t bytes) override {
    if (bytes > block.size() && bytes <= size_t{1} << 30U) {
      block = GuardedBlock(bytes);
      block.fill(0xFF);
    }
    return {block.data(), block.size()};
  }

  GuardedBlock block;
};

class ExactPacks final : public PackStore {
 public:
  Status find(const PackRequest& request, const uint8_t*& packed, Diagnostic& /*diag*/) override {
    GuardedBlock& block = blocks.emplace_back(static_cast<size_t>(request.bytes) + kCacheLine);
    block.fill(0xFF);
    uint8_t* start = block.data() + (0 - reinterpret_cast<uintptr_t>(block.data())) % kCacheLine;
    Diagnostic ignored;
    request.fill(Context(ignored, nullptr, nullptr, simd_loops()), request.recipe, start);
    packed = start;
    return Status::Ok;
  }

  std::deque<GuardedBlock> blocks;
};

// The memory that one slot borrows.
struct Slot {
  const Literal* literal = nullptr;
  bool written = false;
  std::vector<int64_t> int_members;
  std::vector<int32_t> members;
  Numbers doubles;
  std::vector<uint8_t> truths;

  Sizes bounds;
  Sizes sizes;
  std::vector<uint8_t> dim_order;
  std::optional<Tensor> tensor;
  GuardedBlock block;
  bool overlapped = false;
};

// The slots of one call.
class Frame {
 public:
  Frame(const Op& op, const std::vector<Literal>& args, const Conditions& conditions)
      : op_(op), conditions_(conditions), random_(conditions.seed) {
    for (size_t i = 0; i < args.size(); ++i) numbers_.push_back(add(args[i], (op.params[i] & kWritten) != 0));
    if (!op.has(kNoReturnSlot)) numbers_.push_back(op.has(kInPlace) ? add(none_, true) : numbers_.back());
    if (conditions.overlapped_input >= 0) overlap();
  }

  Args args() { return {values_.data(), numbers_}; }

  void refill(uint8_t garbage) {
    for (Slot& slot : slots_) slot.block.fill(garbage);
    for (Slot& slot : slots_) {
      if (!slot.tensor || slot.literal->bytes.empty()) continue;
      Tensor& tensor = *slot.tensor;
      copy_reordered(tensor.shape(), tensor.element_bytes(), slot.literal->bytes.data(), kCOrder,
                     tensor.mutable_data(), tensor.dim_order());
    }
  }

  Literal read_argument(size_t i) const { return read(numbers_[i]); }

  std::string broken_rule(Status status) const {
    for (size_t i = 0; i < slots_.size(); ++i) {
      const Slot& slot = slots_[i];
      if (!slot.block.guards_are_intact()) return "it wrote outside a tensor";
      if (slot.tensor && !slot.written && read(static_cast<int32_t>(i)).bytes != slot.literal->bytes)
        return "it changed an input";
    }
    if (status != Status::Ok || !op_.has(kInPlace)) return "";
    const Value& returned = values_.back();
    const bool shared = returned.kind() == Kind::Tensor && &returned.as_tensor() == &values_[0].as_tensor();
    return shared ? "" : "its return slot is not its first argument";
  }

 private:
  int32_t add(const Literal& literal, bool written) {
    const size_t number = slots_.size();
    Slot& slot = slots_.emplace_back();
    slot.literal = &literal;
    slot.written = written;
    values_.emplace_back();
    const Value value = make_value(slot, literal);
    values_[number] = value;
    if (slot.tensor ? conditions_.dynamic : written && value.is_assignable()) values_[number].mark_varying();
    return static_cast<int32_t>(number);
  }

  Value make_value(Slot& slot, const Literal& literal) {
    const Kind kind = literal.kind;
    if (kind == Kind::Tensor) return Value::of_tensor(make_tensor(slot, literal));
    if (kind == Kind::None) return {};
    if (kind < Kind::Tensor && literal.is_out) return Value::of_int(-12345);
    if (kind == Kind::Int) return Value::of_int(literal.integer);
    if (kind == Kind::Bool) return Value::of_bool(literal.integer != 0);
    if (kind == Kind::Double) return Value::of_double(literal.real);
    if (kind == Kind::String) return Value::of_items(kind, literal.text.data(), literal.text.size());

    for (const Literal& member : literal.members) {
      slot.members.push_back(add(member, slot.written));
      slot.int_members.push_back(slot.members.back());
      slot.doubles.push_back(member.real);
      slot.truths.push_back(static_cast<uint8_t>(member.integer));
    }
    const void* items = slot.members.data();
    if (kind == Kind::IntList) items = slot.int_members.data();
    if (kind == Kind::DoubleList) items = slot.doubles.data();
    if (kind == Kind::BoolList) items = slot.truths.data();
    return Value::of_items(kind, items, literal.members.size());
  }

  std::vector<uint8_t> choose_order(size_t rank) {
    std::vector<uint8_t> order(kCOrder, kCOrder + rank);
    if (conditions_.order == Order::ChannelsLast && rank > 2)
      std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    for (size_t i = 1; i < rank && conditions_.order == Order::Random; ++i) {
      random_ = random_ * 1664525 + 1013904223;
      std::swap(order[i], order[(random_ >> 16U) % (i + 1)]);
    }
    return order;
  }

  Tensor& make_tensor(Slot& slot, const Literal& literal) {
    slot.bounds = slot.sizes = literal.sizes;
    // Growing every dimension of a high-rank tensor would take much memory.
    for (size_t i = 0; conditions_.dynamic && i < slot.bounds.size() && i < 4; ++i) ++slot.bounds[i];
    slot.dim_order = literal.dim_order.empty() ? choose_order(literal.sizes.size()) : literal.dim_order;
    Tensor& tensor = slot.tensor.emplace(literal.dtype, slot.bounds, slot.dim_order.data(),
                                         conditions_.dynamic ? slot.sizes.data() : nullptr);
    Diagnostic ignored;
    if (!literal.is_out) (void)tensor.resize(Shape(Span<const int32_t>(literal.sizes)), ignored);
    if (literal.is_out && op_.has(kView)) return tensor;
    slot.block = GuardedBlock(tensor.nbytes());
    set_storage(slot, !slot.written && !op_.has(kView));
    return tensor;
  }

  static void set_storage(Slot& slot, bool is_read_only) {
    Storage storage{slot.block.data(), slot.tensor->nbytes(), is_read_only};
    storage.constant = !slot.written;
    slot.tensor->set_storage(storage);
  }

  void overlap() {
    std::vector<Slot*> inputs;
    Slot* out = nullptr;
    for (Slot& slot : slots_) {
      if (slot.block.size() > 0 && !slot.written) inputs.push_back(&slot);
      if (slot.block.size() > 0 && slot.literal->is_out && out == nullptr) out = &slot;
    }
    if (out == nullptr || static_cast<size_t>(conditions_.overlapped_input) >= inputs.size()) return;
    Slot& input = *inputs[static_cast<size_t>(conditions_.overlapped_input)];
    input.block = GuardedBlock(std::max(input.block.size(), conditions_.overlap_offset + out->block.size()));
    set_storage(input, false);
    out->tensor->set_storage({input.block.data() + conditions_.overlap_offset, out->block.size()});
    input.overlapped = true;
  }

  Literal read(int32_t number) const {
    const Slot& slot = slots_[static_cast<size_t>(number)];
    const Value& value = values_[static_cast<size_t>(number)];
    if (value.kind() == Kind::Int) return value.as_int();
    if (value.kind() == Kind::Bool) return value.as_bool();
    if (value.kind() == Kind::Double) return value.as_double();
    Literal result = *slot.literal;
    result.is_out = false;
    for (size_t i = 0; i < slot.members.size(); ++i) result.members[i] = read(slot.members[i]);
    if (value.kind() != Kind::Tensor || slot.overlapped) return result;

    const Tensor& tensor = value.as_tensor();
    result.sizes.assign(tensor.sizes().begin(), tensor.sizes().end());
    if (tensor.nbytes() > tensor.storage().bytes) return result;
    result.bytes.resize(tensor.nbytes());
    copy_reordered(tensor.shape(), tensor.element_bytes(), tensor.data(), tensor.dim_order(),
                   result.bytes.data(), kCOrder);
    return result;
  }

  const Op& op_;
  const Conditions& conditions_;
  const Literal none_;
  uint32_t random_;
  std::deque<Slot> slots_;
  std::vector<Value> values_;
  std::vector<int32_t> numbers_;
};

bool is_complete(const Literal& literal) {
  if (literal.kind != Kind::Tensor)
    return std::all_of(literal.members.begin(), literal.members.end(), is_complete);
  return literal.is_out || literal.bytes.size() == literal.numel() * element_size(literal.dtype);
}

std::string mistake_in(const Op* op, const std::vector<Literal>& args) {
  if (op == nullptr) return "all_operators() lacks it";
  if (args.size() != op->param_count)
    return "it takes " + std::to_string(op->param_count) + " arguments, not " + std::to_string(args.size());
  for (size_t i = 0; i < args.size(); ++i) {
    const std::string argument = "argument " + std::to_string(i);
    if (!is_complete(args[i])) return argument + " has the wrong number of elements for its shape";
    if (args[i].is_out && (op->params[i] & kWritten) == 0) return argument + " is an out, but declared const";
  }
  return "";
}

Result misbehaved(Result result, const std::string& rule) {
  result.misbehaved = true;
  result.error = rule;
  return result;
}

}  // namespace

Result call(std::string_view name, const std::vector<Literal>& args, const Conditions& conditions) {
  Result result;
  const Op* op = find_operator(name);
  if (const std::string mistake = mistake_in(op, args); !mistake.empty()) return misbehaved(result, mistake);

  char message[1024];
  Diagnostic diag(message);
  ExactScratch scratch;
  ExactPacks packs;
  uint64_t random_state = uint64_t{conditions.seed} << 32U;
  Frame frame(*op, args, conditions);
  Call site(*op, frame.args());
  const Status signature = site.check_signature(diag);
  for (int run = 0; run < conditions.runs; ++run) {
    // As floats these are NaN and a huge number.
    const uint8_t garbage = run % 2 == 0 ? 0xFF : 0x7B;
    frame.refill(garbage);
    scratch.block.fill(garbage);
    Context ctx(diag, &scratch, conditions.threads, conditions.fast_loops);
    ctx.set_random_state(&random_state);
    if (conditions.packs) ctx.set_packs(&packs);
    result.status = signature == Status::Ok ? site.run(ctx) : signature;
    if (!scratch.block.guards_are_intact()) return misbehaved(result, "it wrote outside its scratch");
    if (!std::all_of(packs.blocks.begin(), packs.blocks.end(), std::mem_fn(&GuardedBlock::guards_are_intact)))
      return misbehaved(result, "it wrote outside its packed weights");
    if (const std::string rule = frame.broken_rule(result.status); !rule.empty())
      return misbehaved(result, rule);
  }
  if (result.status != Status::Ok) {
    result.error = diag.message();
    return result.error.empty() ? misbehaved(result, "it failed without a message") : result;
  }
  result.scratch_bytes = site.scratch_bytes();
  for (size_t i = 0; i < args.size(); ++i) {
    result.args.push_back(frame.read_argument(i));
    if (args[i].is_out) result.outs.push_back(result.args.back());
  }
  return result;
}

const Op* find_operator(std::string_view name) {
  for (const Op* op : all_operators()) {
    if (name == op->name) return op;
  }
  return nullptr;
}

ThreadPool* fake_pool() {
  static FakePool pool;
  return &pool;
}

const FastLoops* simd_loops() {
#if WICK_HAS_SIMD
  return fast_loops();
#else
  return nullptr;
#endif
}

const std::vector<std::pair<const char*, FastLoops>>& loops_by_row() {
  static const auto all = [] {
    std::vector<std::pair<const char*, FastLoops>> loops;
    for (size_t i = 0; simd_loops() != nullptr && i < simd_loops()->kernels.size(); ++i)
      loops.emplace_back(simd_loops()->kernels[i]->name, *simd_loops()).second.kernels =
          simd_loops()->kernels.subspan(i, 1);
    return loops;
  }();
  return all;
}

}  // namespace wick::test
