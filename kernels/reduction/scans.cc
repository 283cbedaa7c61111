// Running sums, products and extremes. They run in the widest type of their kind.
#include <cmath>

#include "kernels/core/parallel.h"
#include "kernels/reduction/folds.h"
#include "kernels/reduction/lanes.h"

namespace wick::ops {
namespace {

struct LogSumExp {
  template <class T>
  static T identity() {
    return Max::identity<double>();
  }
  static double combine(double a, double b) {
    if (a == b && std::isinf(a)) return a;
    return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
  }
  static Complex128 combine(Complex128 a, Complex128 b) {
    if (is_nan(a) || is_nan(b)) return {NAN, NAN};
    if (b.real() > a.real()) std::swap(a, b);
    if (b.real() == -HUGE_VAL) return a;
    if (b.real() == HUGE_VAL) return std::log(std::exp(a) + std::exp(b));
    return a + std::log(1.0 + std::exp(b - a));
  }
};

struct Scan {
  const Tensor* self;
  Around around;
  Tensor* out;
  Tensor* indices;  // Only for the extremes.
};

using ScanLane = void (*)(const Scan& scan, size_t lane);

template <class Rule, class T>
void scan_lane(const Scan& scan, size_t lane) {
  T total = Rule::template identity<T>();
  T block[kBlockLength<T>];
  int64_t places[kBlockLength<T>];
  size_t place = 0;
  for (size_t done = 0; done < scan.around.size; done += kBlockLength<T>) {
    const size_t count = std::min(kBlockLength<T>, scan.around.size - done);
    convert_via(lane_of(*scan.self, scan.around, lane, done), scan.out->dtype(), {kDType<T>, block}, count);
    for (size_t i = 0; i < count; ++i) {
      total = Rule::combine(total, block[i]);
      if (scan.indices != nullptr) {
        if (total == block[i] || is_nan(block[i])) place = done + i;  // The last of equals wins.
        places[i] = static_cast<int64_t>(place);
      }
      block[i] = total;
    }
    store(block, mutable_lane_of(*scan.out, scan.around, lane, done), count);
    if (scan.indices != nullptr)
      store(places, mutable_lane_of(*scan.indices, scan.around, lane, done), count);
  }
}

Status scan(Context& ctx, const Tensor& self, int64_t dim, ScanLane each, Tensor& out, Tensor* indices) {
  int axis = 0;
  WICK_TRY(wrap_dim(ctx, dim, self.rank(), axis));
  WICK_TRY(ctx.resize(out, self.shape()));
  if (self.numel() == 0) return Status::Ok;
  return ctx.then([job = Scan{&self, Around(self, axis), &out, indices}, each](Context& run) {
    parallel_for(run, lane_count(job.around), 4 * job.around.size,
                 [&](size_t begin, size_t end, size_t /*thread*/) {
                   for (size_t lane = begin; lane < end; ++lane) each(job, lane);
                 });
  });
}

template <class Rule>
Status running_total(Context& ctx, const Tensor& self, int64_t dim, std::optional<int64_t> dtype,
                     Tensor& out) {
  WICK_TRY(check_numeric(ctx, self.dtype()));
  WICK_TRY(check_numeric(ctx, out.dtype()));
  WICK_TRY(check_named_dtype(ctx, dtype, out));
  const ScanLane each = is_complex(out.dtype())    ? scan_lane<Rule, Complex128>
                        : is_floating(out.dtype()) ? scan_lane<Rule, double>
                                                   : scan_lane<Rule, int64_t>;
  return scan(ctx, self, dim, each, out, nullptr);
}

template <class Rule>
Status running_extreme(Context& ctx, const Tensor& self, int64_t dim, Tensor& values, Tensor& indices) {
  WICK_TRY(check_ordered(ctx, self.dtype()));
  WICK_TRY(check_dtype(ctx, "values", values, self.dtype()));
  WICK_TRY(set_output(ctx, indices, DType::Int64, self.shape()));
  const ScanLane each = is_floating(self.dtype()) ? scan_lane<Rule, double> : scan_lane<Rule, int64_t>;
  return scan(ctx, self, dim, each, values, &indices);
}

Status logcumsumexp(Context& ctx, const Tensor& self, int64_t dim, Tensor& out) {
  WICK_TRY(check_floating(ctx, real_dtype(self.dtype())));
  WICK_TRY(check_dtype(ctx, "the output", out, self.dtype()));
  const ScanLane each =
      is_complex(self.dtype()) ? scan_lane<LogSumExp, Complex128> : scan_lane<LogSumExp, double>;
  return scan(ctx, self, dim, each, out, nullptr);
}

}  // namespace

extern constexpr Op kCumsumOut = op<running_total<Sum>>("aten::cumsum.out");
extern constexpr Op kCumprodOut = op<running_total<Product>>("aten::cumprod.out");
extern constexpr Op kCummaxOut = op<running_extreme<Max>>("aten::cummax.out");
extern constexpr Op kCumminOut = op<running_extreme<Min>>("aten::cummin.out");
extern constexpr Op kLogcumsumexpOut = op<logcumsumexp>("aten::logcumsumexp.out");

}  // namespace wick::ops
