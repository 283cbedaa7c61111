#include "kernels/normalization/softmax.h"

#include "kernels/core/parallel.h"
#include "kernels/reduction/lanes.h"

namespace wick::ops {
namespace {

constexpr size_t kWorkPerElement = 8;

// The lanes from `begin` to `end`, where they lie.
template <class T>
void softmax_lanes(SoftmaxLoop<T> loop, const Around& around, size_t begin, size_t end, bool take_log,
                   const T* in, T* out) {
  const bool in_rows = around.inner == 1;
  while (begin < end) {
    const size_t lanes = in_rows ? end - begin : std::min(end - begin, around.inner - begin % around.inner);
    const ptrdiff_t offset = lane_offset(around, begin);
    loop({in + offset, lanes, in_rows ? around.size : 1, around.size, around.inner}, take_log, out + offset);
    begin += lanes;
  }
}

template <class T>
Status softmax_as(Context& ctx, const Tensor& self, const Around& around, bool take_log, Tensor& out) {
  const bool direct = self.dtype() == kDType<T>;
  const auto copies = ctx.reserve<T>(direct ? 0 : around.size, ctx.thread_count());
  return ctx.then([&self, around, take_log, direct, copies, &out](Context& run) {
    const auto loop = best_loop<SoftmaxLoop<T>>(run, softmax_block<T>, &FastRows::softmax);
    const auto each = [&](size_t begin, size_t end, size_t thread) {
      if (direct)
        return softmax_lanes(loop, around, begin, end, take_log, self.data<T>(), out.mutable_data<T>());
      T* copy = run[copies] + thread * around.size;
      for (size_t lane = begin; lane < end; ++lane) {
        load(lane_of(self, around, lane), copy, around.size, run.fast_loops());
        loop({copy, 1, around.size, around.size, 1}, take_log, copy);
        store(copy, mutable_lane_of(out, around, lane), around.size, run.fast_loops());
      }
    };
    parallel_for(run, lane_count(around), kWorkPerElement * around.size, each);
  });
}

template <bool kLog>
Status softmax(Context& ctx, const Tensor& self, int64_t dim, bool half_to_float, Tensor& out) {
  int axis = 0;
  WICK_TRY(wrap_dim(ctx, dim, self.rank(), axis));
  WICK_TRY(set_output(ctx, out, half_to_float ? compute_dtype(self.dtype()) : self.dtype(), self.shape()));
  if (self.numel() == 0) return Status::Ok;
  return dispatch<float, double>(ctx, self.dtype(), [&](auto zero) {
    return softmax_as<decltype(zero)>(ctx, self, Around(self, axis), kLog, out);
  });
}

}  // namespace

extern constexpr Op kSoftmaxOut = op<softmax<false>>("aten::_softmax.out");
extern constexpr Op kLogSoftmaxOut = op<softmax<true>>("aten::_log_softmax.out");

}  // namespace wick::ops
