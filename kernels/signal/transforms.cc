// Fourier transforms over any dimensions, one dimension after another.
#include <cmath>

#include "kernels/core/parallel.h"
#include "kernels/reduction/lanes.h"
#include "kernels/signal/fft.h"

namespace wick::ops {
namespace {

enum class Normalization : uint8_t { None, ByRoot, ByLength };

// The transform along one dimension. `to` may be `from`.
struct Sweep {
  ConstRow from;
  Around source;
  Row to;
  Around target;  // It may take only the first part of each result.
  size_t length;
};

struct Transform {
  const Tensor* self;
  Tensor* out;
  bool inverse;
  Normalization normalization = Normalization::None;
  uint32_t dims = 0;
  int last = 0;  // The dimension that is halved on the complex side of a real transform.

  bool has(int dim) const { return (dims >> dim & 1) != 0; }
  bool gives_reals() const { return !is_complex(out->dtype()); }
  size_t length(int dim) const { return static_cast<size_t>((gives_reals() ? out : self)->size(dim)); }
};

// Where the scratch is.
template <class T>
struct Memory {
  std::complex<T>* tables;
  std::complex<T>* work;
  size_t work_per_thread;
};

template <class T>
void run_sweep(const Context& ctx, const Transform& job, const Sweep& sweep, const Memory<T>& memory) {
  using Complex = std::complex<T>;
  const size_t length = sweep.length;
  Fft<T> fft(length);
  fft.make_tables(memory.tables, memory.work);
  const auto count = static_cast<double>(length);
  const auto scale = static_cast<T>(job.normalization == Normalization::None     ? 1
                                    : job.normalization == Normalization::ByRoot ? 1 / std::sqrt(count)
                                                                                 : 1 / count);
  const T sign = job.inverse ? -1 : 1;  // The inverse is the forward transform between two conjugations.
  const size_t given = is_complex(sweep.to.dtype) ? length : length / 2 + 1;
  const auto step = static_cast<ptrdiff_t>(sweep.source.inner);
  parallel_for(ctx, lane_count(sweep.source), 32 * length, [&](size_t begin, size_t end, size_t thread) {
    Complex* work = memory.work + thread * memory.work_per_thread;
    for (size_t lane = begin; lane < end; ++lane) {
      const void* from = element_at(sweep.from.data, sweep.from.dtype, lane_offset(sweep.source, lane));
      load({sweep.from.dtype, from, step}, work, given);
      // The spectrum of real numbers is its own conjugate mirror image.
      if (!is_complex(sweep.to.dtype)) {
        work[0].imag(0);
        if (length % 2 == 0) work[length / 2].imag(0);
        for (size_t k = given; k < length; ++k) work[k] = std::conj(work[length - k]);
      }
      for (size_t k = 0; job.inverse && k < length; ++k) work[k] = std::conj(work[k]);
      Complex* result = fft.transform(work);
      if (!is_complex(sweep.from.dtype)) {  // Exact zeros, since a phase depends on even their sign.
        result[0].imag(0);
        if (length % 2 == 0) result[length / 2].imag(0);
      }
      for (size_t k = 0; k < sweep.target.size; ++k)
        result[k] = {result[k].real() * scale, result[k].imag() * scale * sign};
      void* to = element_at(sweep.to.data, sweep.to.dtype, lane_offset(sweep.target, lane));
      store(result, {sweep.to.dtype, to, step}, sweep.target.size);
    }
  });
}

// The real side comes first or last, so all the other sweeps work on the halved array. That is the
// output, or `between` if the output is real.
template <class T>
void run_transform(const Context& ctx, const Transform& job, const Memory<T>& memory,
                   std::complex<T>* between) {
  ConstRow from = row_of(*job.self);
  const Tensor* layout = job.self;
  const auto sweep = [&](int dim, Row to, const Tensor* to_layout) {
    run_sweep(ctx, job, {from, Around(*layout, dim), to, Around(*to_layout, dim), job.length(dim)}, memory);
    from = {to.dtype, to.data};
    layout = to_layout;
  };
  const Row out = mutable_row_of(*job.out);
  if (job.dims == 0) return convert(from, out, job.out->numel());
  if (!job.gives_reals()) sweep(job.last, out, job.out);
  for (int dim = 0; dim < job.self->rank(); ++dim) {
    if (job.has(dim) && dim != job.last)
      sweep(dim, job.gives_reals() ? Row{kDType<std::complex<T>>, between} : out, layout);
  }
  if (job.gives_reals()) sweep(job.last, out, job.out);
}

template <class T>
Status prepare_as(Context& ctx, const Transform& job) {
  using Complex = std::complex<T>;
  size_t table_size = 0;
  size_t work_size = 0;
  for (int dim = 0; dim < job.self->rank(); ++dim) {
    if (!job.has(dim)) continue;
    WICK_CHECK(ctx, job.length(dim) >= 1 && job.length(dim) <= Fft<T>::kMaxLength, InvalidArgument,
               "cannot transform {} points, only 1 to {}", job.length(dim), Fft<T>::kMaxLength);
    const Fft<T> fft(job.length(dim));
    table_size = std::max(table_size, fft.table_size());
    work_size = std::max(work_size, fft.work_size());
  }
  if (job.out->numel() == 0) return Status::Ok;
  const auto tables = ctx.reserve<Complex>(table_size);
  const auto work = ctx.reserve<Complex>(work_size, ctx.thread_count());
  const auto between =
      ctx.reserve<Complex>(job.gives_reals() && job.dims != 1U << job.last ? job.self->numel() : 0);
  return ctx.then([job, tables, work, work_size, between](Context& run) {
    run_transform<T>(run, job, {run[tables], run[work], work_size}, run[between]);
  });
}

// `size_of_last` gives the output's size in the last listed dimension from the input's.
template <class SizeOfLast>
Status prepare(Context& ctx, Transform job, const IntList& dims, int64_t normalization,
               const SizeOfLast& size_of_last) {
  WICK_CHECK(ctx, normalization >= 0 && normalization <= 2, InvalidArgument,
             "normalization is {}, expected 0, 1 or 2", normalization);
  job.normalization = static_cast<Normalization>(normalization);
  Shape shape = job.self->shape();
  if (!dims.empty()) {
    WICK_TRY(check_rank(ctx, "self", *job.self, 1, kMaxRank));
    WICK_TRY(wrap_dims(ctx, dims, shape.rank(), job.dims));
    WICK_TRY(wrap_dim(ctx, dims[dims.size() - 1], shape.rank(), job.last));
    shape[job.last] = size_of_last(shape[job.last]);
  }
  WICK_TRY(ctx.resize(*job.out, shape));
  if (job.gives_reals()) {
    WICK_CHECK(ctx, !dims.empty() && job.self->size(job.last) > shape[job.last] / 2, InvalidArgument,
               "a spectrum of shape {} is too short for a signal of shape {}", job.self->shape(), shape);
  }
  return real_dtype(job.self->dtype()) == DType::Float64 ? prepare_as<double>(ctx, job)
                                                         : prepare_as<float>(ctx, job);
}

Status check_dtypes(Context& ctx, const Tensor& self, bool takes_complex, const Tensor& out,
                    bool gives_complex) {
  if (takes_complex ? !is_complex(self.dtype()) : !is_floating(self.dtype()))
    return unsupported_dtype(ctx, self.dtype());
  WICK_CHECK(ctx,
             is_complex(out.dtype()) == gives_complex && real_dtype(out.dtype()) == real_dtype(self.dtype()),
             Unsupported, "the output has dtype {}, which does not go with {}", out.dtype(), self.dtype());
  return Status::Ok;
}

Status fft_c2c(Context& ctx, const Tensor& self, IntList dims, int64_t normalization, bool forward,
               Tensor& out) {
  WICK_TRY(check_dtypes(ctx, self, true, out, true));
  return prepare(ctx, {&self, &out, !forward}, dims, normalization, [](int64_t size) { return size; });
}

Status fft_r2c(Context& ctx, const Tensor& self, IntList dims, int64_t normalization, bool onesided,
               Tensor& out) {
  WICK_TRY(check_dtypes(ctx, self, false, out, true));
  return prepare(ctx, {&self, &out, false}, dims, normalization,
                 [&](int64_t size) { return onesided ? size / 2 + 1 : size; });
}

Status fft_c2r(Context& ctx, const Tensor& self, IntList dims, int64_t normalization, int64_t last_size,
               Tensor& out) {
  WICK_TRY(check_dtypes(ctx, self, true, out, false));
  return prepare(ctx, {&self, &out, true}, dims, normalization, [&](int64_t /*size*/) { return last_size; });
}

}  // namespace

extern constexpr Op kFftC2cOut = op<fft_c2c>("aten::_fft_c2c.out");
extern constexpr Op kFftR2cOut = op<fft_r2c>("aten::_fft_r2c.out");
extern constexpr Op kFftC2rOut = op<fft_c2r>("aten::_fft_c2r.out");

}  // namespace wick::ops
