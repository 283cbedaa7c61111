#include "kernels/core/elementwise.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "kernels/core/checks.h"
#include "kernels/core/cursor.h"
#include "kernels/core/parallel.h"

namespace wick {
namespace {

struct alignas(16) Block {
  uint8_t bytes[kBlockBytes];
};

// Converts by way of `via`, which is no wider than the compute type, so that values are rounded or wrapped to
// it.
void convert_via(ConstRow from, DType via, Row to, size_t count, const FastLoops* fast) {
  if (via == from.dtype || via == to.dtype) return convert(from, to, count, fast);
  Block narrow;
  convert(from, {via, narrow.bytes}, count, fast);
  convert({via, narrow.bytes}, to, count, fast);
}

struct Source {
  union {
    const Tensor* tensor;
    int64_t integer;
    double real;
  };
  Kind kind;
  DType via;
  DType type;  // What the loop reads.

  bool needs_no_cast() const { return kind == Kind::Tensor && tensor->dtype() == type && via == type; }

  // Of a number, or a tensor of one element.
  ConstRow repeated() const {
    if (kind == Kind::Tensor) return row_of(*tensor, 0, 0);
    return kind == Kind::Double ? ConstRow{DType::Float64, &real, 0} : ConstRow{DType::Int64, &integer, 0};
  }
};

// Hands out one operand in the output's memory order, a block at a time, in the type that the loop reads.
class Reader {
 public:
  // No block will have more than `capacity` elements.
  void open(const Source& source, const Tensor& out, size_t begin, size_t capacity, const FastLoops* fast) {
    source_ = &source;
    fast_ = fast;
    is_constant_ = source.kind != Kind::Tensor || source.tensor->numel() == 1;
    in_place_ = false;
    period_ = 0;
    if (!is_constant_) {
      const Shape shape = out.shape();
      cursor_ = Cursor(shape, broadcast_strides(*source.tensor, shape), out.dim_order(), begin);
      in_place_ = cursor_.step() == 1 && source.needs_no_cast();
      // One short run that repeats, as a factor for each channel does, is laid out once for all blocks.
      const size_t run = cursor_.run_length();
      if (cursor_.step() == 0 || run != source.tensor->numel() || run >= kLongRun || 2 * run > capacity)
        return;
      period_ = static_cast<uint16_t>(run);
      laid_out_ = static_cast<uint16_t>(capacity / run * run);
      phase_ = 0;
      gather(laid_out_);
      return;
    }
    convert_via(source.repeated(), source.via, {source.type, block_.bytes}, capacity, fast);
  }

  // A long run is worth a shorter block, as it can then be read in place.
  size_t preferred_count(size_t count) const {
    if (period_ > 0) return std::min<size_t>(count, laid_out_ - phase_);
    return in_place_ && cursor_.run_length() >= kLongRun ? std::min(count, cursor_.left_in_run()) : count;
  }

  const void* next(size_t count) {
    if (is_constant_) return block_.bytes;
    if (period_ > 0) {
      const void* first = element_at(block_.bytes, source_->type, phase_);
      phase_ = static_cast<uint16_t>((phase_ + count) % period_);
      return first;
    }
    if (in_place_ && count <= cursor_.left_in_run()) {
      const void* run = row_of(*source_->tensor, cursor_.offset()).data;
      cursor_.advance(count);
      return run;
    }
    gather(count);
    return block_.bytes;
  }

 private:
  static constexpr size_t kLongRun = 64;

  void gather(size_t count) {
    const Tensor& tensor = *source_->tensor;
    const DType type = source_->type;
    for (size_t done = 0; done < count;) {
      const size_t n = std::min(count - done, cursor_.left_in_run());
      convert_via(row_of(tensor, cursor_.offset(), cursor_.step()), source_->via,
                  {type, element_at(block_.bytes, type, static_cast<ptrdiff_t>(done))}, n, fast_);
      cursor_.advance(n);
      done += n;
    }
  }

  Block block_;
  Cursor cursor_;
  const Source* source_;
  const FastLoops* fast_;
  bool is_constant_;
  bool in_place_;
  uint16_t period_, laid_out_, phase_;  // In elements. The period is 0 unless the block repeats a run.
};

Status check_results(Context& ctx, bool all_exist) {
  WICK_CHECK(ctx, all_exist, InvalidArgument, "it divides an integer by zero");
  return Status::Ok;
}

struct MapPlan {
  Source sources[kMaxOperands];
  MapLoop loop;
  Tensor* out;
  uint16_t capacity;  // Of a block, in elements.
  uint8_t count;
  uint8_t cost;
  DType result;  // What the loop writes.
  DType out_via;
  bool is_direct;  // Every operand is laid out as the output is, and nothing needs a cast.

  bool writes_in_place() const { return out->dtype() == result && out_via == result; }

  bool run_direct(size_t begin, size_t end) const {
    const auto first = static_cast<ptrdiff_t>(begin);
    const void* in[kMaxOperands];
    for (size_t i = 0; i < count; ++i) in[i] = row_of(*sources[i].tensor, first).data;
    return loop(in, mutable_row_of(*out, first).data, end - begin);
  }

  bool run_in_blocks(size_t begin, size_t end, const FastLoops* fast) const {
    const size_t most = std::min<size_t>(end - begin, capacity);
    Reader readers[kMaxOperands];
    for (size_t i = 0; i < count; ++i) readers[i].open(sources[i], *out, begin, most, fast);
    const bool in_place = writes_in_place();
    Block results;
    while (begin < end) {
      size_t n = std::min(end - begin, most);
      for (size_t i = 0; i < count; ++i) n = readers[i].preferred_count(n);
      const void* in[kMaxOperands];
      for (size_t i = 0; i < count; ++i) in[i] = readers[i].next(n);
      const Row target = mutable_row_of(*out, static_cast<ptrdiff_t>(begin));
      if (!loop(in, in_place ? target.data : results.bytes, n)) return false;
      if (!in_place) convert_via({result, results.bytes}, out_via, target, n, fast);
      begin += n;
    }
    return true;
  }

  Status operator()(Context& ctx) const {
    std::atomic<bool> ok = true;
    parallel_for(ctx, out->numel(), cost, [&](size_t begin, size_t end, size_t /*thread*/) {
      if (!(is_direct ? run_direct(begin, end) : run_in_blocks(begin, end, ctx.fast_loops()))) ok = false;
    });
    return check_results(ctx, ok.load(std::memory_order_relaxed));
  }
};

bool lies_as(const Tensor& tensor, const Tensor& out) {
  const Shape shape = out.shape();
  return tensor.shape() == shape && same_layout(shape, tensor.dim_order(), out.dim_order());
}

// For a few elements, setting up readers and threads would take longer than the loop. This calls it at once.
class ShortPlan {
 public:
  // False if the call is too long, or a tensor needs a cast or a cursor.
  bool take_over(const MapPlan& plan) {
    loop_ = plan.loop;
    out_ = plan.out;
    count_ = plan.count;
    const size_t numel = out_->numel();
    if (numel == 0 || numel >= kWorkPerTask / UINT8_MAX || !plan.writes_in_place()) return false;
    for (size_t i = 0; i < count_; ++i) {
      const Source& source = plan.sources[i];
      if (source.kind == Kind::Tensor) {
        if (!source.needs_no_cast()) return false;
        tensors_[i] = source.tensor;
        if (lies_as(*source.tensor, *out_)) continue;
        if (source.tensor->numel() != 1) return false;
      }
      const size_t bytes = element_size(source.type);
      if (numel > kMostRepeats || bytes > sizeof(uint64_t)) return false;
      if (source.kind != Kind::Tensor)
        convert_via(source.repeated(), source.via, {source.type, numbers_[i]}, 1, nullptr);
      if (numel > 1) repeated_bytes_[i] = static_cast<uint8_t>(bytes);
    }
    is_plain_ = count_ <= 2 && repeated_bytes_[0] == 0 && repeated_bytes_[1] == 0;
    return true;
  }

  Status operator()(Context& ctx) const {
    if (!is_plain_) return run_any(ctx);
    const void* const in[] = {operand(0), operand(1)};
    return check_results(ctx, loop_(in, out_->mutable_data(), out_->numel()));
  }

 private:
  static constexpr size_t kMostRepeats = 16;

  const void* operand(size_t i) const { return tensors_[i] != nullptr ? tensors_[i]->data() : numbers_[i]; }

  [[gnu::noinline]] Status run_any(Context& ctx) const {
    const void* in[kMaxOperands];
    uint64_t rows[kMaxOperands][kMostRepeats];
    for (size_t i = 0; i < count_; ++i) {
      in[i] = operand(i);
      if (repeated_bytes_[i] == 0) continue;
      std::fill_n(rows[i], kMostRepeats, word_of(in[i], repeated_bytes_[i]));
      in[i] = rows[i];
    }
    return check_results(ctx, loop_(in, out_->mutable_data(), out_->numel()));
  }

  // Filled with copies of an element of 1, 4 or 8 bytes.
  static uint64_t word_of(const void* element, size_t bytes) {
    if (bytes == 1) return *static_cast<const uint8_t*>(element) * uint64_t{0x0101010101010101};
    uint32_t halves[2];
    std::memcpy(&halves[0], element, 4);
    std::memcpy(&halves[1], static_cast<const uint8_t*>(element) + (bytes - 4), 4);
    uint64_t word = 0;
    std::memcpy(&word, halves, sizeof(word));
    return word;
  }

  MapLoop loop_ = nullptr;
  Tensor* out_ = nullptr;
  const Tensor* tensors_[kMaxOperands] = {};  // Null for a number.
  uint8_t count_ = 0;
  bool is_plain_ = false;                      // One or two operands, and none to repeat.
  uint8_t repeated_bytes_[kMaxOperands] = {};  // 0 if the loop can read the operand where it is.
  alignas(8) uint8_t numbers_[kMaxOperands][sizeof(uint64_t)] = {};  // In the type that the loop reads.
};

Status find_promoted(Context& ctx, const Map& map, std::initializer_list<Operand> operands, DType& promoted) {
  for (const Operand& operand : operands) {
    if (operand.tensor() != nullptr) WICK_TRY(check_numeric(ctx, operand.tensor()->dtype()));
  }
  promoted = (map.rules & kToBool) != 0 ? DType::Bool : promoted_dtype(operands);
  if ((map.rules & kToFloat) != 0 && compute_dtype(promoted) == DType::Int64) promoted = DType::Float32;
  const bool is_refused = (promoted == DType::Bool && (map.rules & kNoBool) != 0) ||
                          (promoted == DType::UInt64 && (map.rules & kSignless) == 0);
  return is_refused ? unsupported_dtype(ctx, promoted) : Status::Ok;
}

DType loop_type(const Map& map, DType promoted) {
  const size_t index = Map::index_of(promoted == DType::Bool ? promoted : compute_dtype(promoted));
  return Map::kTypes[map.loops[index] != nullptr ? index : index | 1];
}

Source source_of(const Operand& operand, const Map& map, DType promoted, DType type) {
  const Tensor* tensor = operand.tensor();
  const bool is_exact =
      (map.rules & kExactScalars) != 0 && is_half(promoted) && (tensor == nullptr || tensor->rank() == 0);
  if (operand.role() == Operand::Role::Mask) type = DType::Bool;
  const DType via = operand.role() != Operand::Role::Promoted || is_exact ? type : promoted;
  Source source{{tensor}, Kind::Tensor, via, type};
  if (tensor != nullptr) return source;
  source.kind = operand.scalar().kind();
  if (operand.scalar().is_double()) {
    source.real = operand.scalar().to_double();
  } else {
    source.integer = operand.scalar().as_int();
  }
  return source;
}

Status resize_to_broadcast(Context& ctx, std::initializer_list<Operand> operands, Tensor& out) {
  Shape shape;
  for (const Operand& operand : operands) {
    if (operand.tensor() != nullptr) WICK_TRY(broadcast_with(ctx, shape, operand.tensor()->shape()));
  }
  for (const Operand& operand : operands) {
    WICK_CHECK(ctx, operand.tensor() != &out || out.shape() == shape, InvalidArgument,
               "its result of shape {} cannot replace an operand of shape {}", shape, out.shape());
  }
  return ctx.resize(out, shape);
}

}  // namespace

MapLoop Map::loop_for(const Context& ctx, DType type) const {
  const FastMaps* maps = ctx.fast_loops() != nullptr ? ctx.fast_loops()->maps : nullptr;
  return type == DType::Float32 && maps != nullptr && fast != nullptr ? maps->*fast : loops[index_of(type)];
}

DType promoted_dtype(std::initializer_list<Operand> operands) {
  Promotion promotion;
  for (const Operand& operand : operands) {
    if (operand.role() != Operand::Role::Promoted) continue;
    operand.tensor() != nullptr ? promotion.add(*operand.tensor()) : promotion.add(operand.scalar());
  }
  return promotion.result();
}

Status elementwise(Context& ctx, const Map& map, std::initializer_list<Operand> operands, Tensor& out) {
  DType promoted = DType::Bool;
  WICK_TRY(find_promoted(ctx, map, operands, promoted));
  WICK_TRY(check_numeric(ctx, out.dtype()));
  const DType type = loop_type(map, promoted);

  MapPlan plan{};
  plan.loop = map.loop_for(ctx, type);
  if (plan.loop == nullptr) return unsupported_dtype(ctx, promoted);
  plan.result = map.results[Map::index_of(type)];
  plan.out_via = plan.result == type ? promoted : plan.result;
  WICK_CHECK(ctx, can_cast(plan.out_via, out.dtype()), Unsupported,
             "its {} result cannot be written to a {} output", plan.out_via, out.dtype());
  WICK_TRY(resize_to_broadcast(ctx, operands, out));

  plan.out = &out;
  plan.cost = map.cost;
  plan.capacity =
      static_cast<uint16_t>(kBlockBytes / std::max(element_size(type), element_size(plan.result)));
  plan.is_direct = plan.writes_in_place();
  for (const Operand& operand : operands) {
    const Source source = source_of(operand, map, promoted, type);
    plan.sources[plan.count++] = source;
    plan.is_direct = plan.is_direct && source.needs_no_cast() && lies_as(*source.tensor, out);
  }
  ShortPlan short_plan;
  return short_plan.take_over(plan) ? ctx.then(short_plan) : ctx.then(plan);
}

}  // namespace wick
