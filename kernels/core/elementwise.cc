#include "kernels/core/elementwise.h"

#include <algorithm>
#include <atomic>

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
};

// Hands out one operand in the output's memory order, a block at a time, in the compute type.
class Reader {
 public:
  void open(const Source& source, const Tensor& out, DType compute, size_t begin, size_t end,
            const FastLoops* fast) {
    source_ = &source;
    compute_ = compute;
    fast_ = fast;
    is_constant_ = source.kind != Kind::Tensor || source.tensor->numel() == 1;
    if (!is_constant_) {
      const Shape shape = out.shape();
      cursor_ = Cursor(shape, broadcast_strides(*source.tensor, shape), out.dim_order(), begin);
      return;
    }
    const ConstRow value = source.kind == Kind::Tensor   ? row_of(*source.tensor, 0, 0)
                           : source.kind == Kind::Double ? ConstRow{DType::Float64, &source.real, 0}
                                                         : ConstRow{DType::Int64, &source.integer, 0};
    convert_via(value, source.via, {compute, block_.bytes},
                std::min(end - begin, kBlockBytes / element_size(compute)), fast);
  }

  // A long run is worth a shorter block, as it can then be read in place.
  size_t preferred_count(size_t count) const {
    constexpr size_t kLongRun = 64;
    return is_readable_in_place() && cursor_.run_length() >= kLongRun ? std::min(count, cursor_.left_in_run())
                                                                      : count;
  }

  const void* next(size_t count) {
    if (is_constant_) return block_.bytes;
    const Tensor& tensor = *source_->tensor;
    if (is_readable_in_place() && count <= cursor_.left_in_run()) {
      const void* run = row_of(tensor, cursor_.offset()).data;
      cursor_.advance(count);
      return run;
    }
    for (size_t done = 0; done < count;) {
      const size_t n = std::min(count - done, cursor_.left_in_run());
      convert_via(row_of(tensor, cursor_.offset(), cursor_.step()), source_->via,
                  {compute_, element_at(block_.bytes, compute_, static_cast<ptrdiff_t>(done))}, n, fast_);
      cursor_.advance(n);
      done += n;
    }
    return block_.bytes;
  }

 private:
  bool is_readable_in_place() const {
    return !is_constant_ && cursor_.step() == 1 && source_->tensor->dtype() == compute_ &&
           source_->via == compute_;
  }

  Block block_;
  Cursor cursor_;
  const Source* source_;
  const FastLoops* fast_;
  DType compute_;
  bool is_constant_;
};

struct MapPlan {
  Source sources[kMaxOperands];
  MapLoop loop;
  const char* failure;
  Tensor* out;
  uint8_t count;
  uint8_t cost;
  DType compute;
  DType out_via;
  bool is_direct;  // Every operand is laid out as the output is, and all are of the compute type.

  bool run_direct(size_t begin, size_t end) const {
    const size_t offset = begin * element_size(compute);
    const void* in[kMaxOperands];
    for (size_t i = 0; i < count; ++i) in[i] = sources[i].tensor->data<uint8_t>() + offset;
    return loop(in, out->mutable_data<uint8_t>() + offset, end - begin);
  }

  bool run_in_blocks(size_t begin, size_t end, const FastLoops* fast) const {
    Reader readers[kMaxOperands];
    for (size_t i = 0; i < count; ++i) readers[i].open(sources[i], *out, compute, begin, end, fast);
    const bool writes_in_place = out->dtype() == compute && out_via == compute;
    const size_t capacity = kBlockBytes / element_size(compute);
    Block results;
    while (begin < end) {
      size_t n = std::min(end - begin, capacity);
      for (size_t i = 0; i < count; ++i) n = readers[i].preferred_count(n);
      const void* in[kMaxOperands];
      for (size_t i = 0; i < count; ++i) in[i] = readers[i].next(n);
      const Row target = mutable_row_of(*out, static_cast<ptrdiff_t>(begin));
      if (!loop(in, writes_in_place ? target.data : results.bytes, n)) return false;
      if (!writes_in_place) convert_via({compute, results.bytes}, out_via, target, n, fast);
      begin += n;
    }
    return true;
  }

  Status operator()(Context& ctx) const {
    std::atomic<bool> ok = true;
    if (is_direct && out->numel() < kWorkPerTask / UINT8_MAX) {
      ok.store(run_direct(0, out->numel()), std::memory_order_relaxed);
    } else {
      parallel_for(ctx, out->numel(), cost, [&](size_t begin, size_t end, size_t /*thread*/) {
        if (!(is_direct ? run_direct(begin, end) : run_in_blocks(begin, end, ctx.fast_loops()))) ok = false;
      });
    }
    WICK_CHECK(ctx, ok.load(std::memory_order_relaxed), InvalidArgument, "{}", failure);
    return Status::Ok;
  }
};

MapLoop choose_loop(const Context& ctx, const Map& map, DType promoted) {
  if (promoted == DType::Bool && (map.rules & kNoBool) != 0) return nullptr;
  switch (compute_dtype(promoted)) {
    case DType::Float32: {
      const FastMaps* fast = ctx.fast_loops() != nullptr ? ctx.fast_loops()->maps : nullptr;
      return fast != nullptr && map.fast != nullptr ? fast->*map.fast : map.float32;
    }
    case DType::Float64: return map.float64;
    case DType::Complex64: return map.complex64;
    case DType::Complex128: return map.complex128;
    default: return map.int64;
  }
}

Status find_promoted(Context& ctx, const Map& map, std::initializer_list<Operand> operands, DType& promoted) {
  Promotion promotion;
  for (const Operand& operand : operands) {
    if (operand.tensor() != nullptr) WICK_TRY(check_numeric(ctx, operand.tensor()->dtype()));
    if (operand.is_parameter()) continue;
    operand.tensor() != nullptr ? promotion.add(*operand.tensor()) : promotion.add(operand.scalar());
  }
  promoted = promotion.result();
  if ((map.rules & kToFloat) != 0 && compute_dtype(promoted) == DType::Int64) promoted = DType::Float32;
  return Status::Ok;
}

Source source_of(const Operand& operand, const Map& map, DType promoted) {
  const Tensor* tensor = operand.tensor();
  const bool is_exact =
      (map.rules & kExactScalars) != 0 && is_half(promoted) && (tensor == nullptr || tensor->rank() == 0);
  Source source{
      {tensor}, Kind::Tensor, operand.is_parameter() || is_exact ? compute_dtype(promoted) : promoted};
  if (tensor != nullptr) return source;
  source.kind = operand.scalar().kind();
  if (operand.scalar().is_double()) {
    source.real = operand.scalar().to_double();
  } else {
    source.integer = operand.scalar().as_int();
  }
  return source;
}

}  // namespace

Status elementwise(Context& ctx, const Map& map, std::initializer_list<Operand> operands, Tensor& out) {
  DType promoted = DType::Bool;
  WICK_TRY(find_promoted(ctx, map, operands, promoted));
  WICK_TRY(check_numeric(ctx, out.dtype()));
  const MapLoop loop = choose_loop(ctx, map, promoted);
  if (loop == nullptr) return unsupported_dtype(ctx, promoted);
  const bool has_own_type = (map.rules & kOwnResultType) != 0;
  WICK_CHECK(ctx, has_own_type || can_cast(promoted, out.dtype()), Unsupported,
             "its {} result cannot be written to a {} output", promoted, out.dtype());

  Shape shape;
  for (const Operand& operand : operands) {
    if (operand.tensor() != nullptr) WICK_TRY(broadcast_with(ctx, shape, operand.tensor()->shape()));
  }
  for (const Operand& operand : operands) {
    WICK_CHECK(ctx, operand.tensor() != &out || out.shape() == shape, InvalidArgument,
               "its result of shape {} cannot replace an operand of shape {}", shape, out.shape());
  }
  WICK_TRY(ctx.resize(out, shape));

  const DType compute = compute_dtype(promoted);
  MapPlan plan{{},
               loop,
               map.failure,
               &out,
               0,
               map.cost,
               compute,
               has_own_type ? compute : promoted,
               out.dtype() == compute && promoted == compute};
  for (const Operand& operand : operands) {
    plan.sources[plan.count++] = source_of(operand, map, promoted);
    const Tensor* tensor = operand.tensor();
    plan.is_direct = plan.is_direct && tensor != nullptr && tensor->dtype() == compute &&
                     tensor->shape() == shape && same_layout(shape, tensor->dim_order(), out.dim_order());
  }
  return ctx.then(plan);
}

}  // namespace wick
