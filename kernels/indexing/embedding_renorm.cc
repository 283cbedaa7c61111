// What nn.Embedding(max_norm=...) does to its table before it looks rows up.
#include "kernels/indexing/lookup.h"
#include "kernels/reduction/lanes.h"
#include "kernels/reduction/p_norm.h"

namespace wick::ops {
namespace {

Status embedding_renorm(Context& ctx, const Tensor& self, const Tensor& indices, double max_norm, double p,
                        Tensor& out) {
  WICK_TRY(check_floating(ctx, self.dtype()));
  WICK_TRY(check_rank(ctx, "self", self, 2, 2));
  WICK_TRY(check_index_dtype(ctx, "indices", indices));
  WICK_TRY(set_output(ctx, out, self.dtype(), self.shape()));
  const auto width = static_cast<size_t>(self.size(1));
  return ctx.then(
      [&self, &indices, max_norm, p, width, copy = ctx.reserve<double>(width), &out](Context& run) {
        copy_tensor(run, self, out);
        const int64_t rows = self.size(0);
        double* row = run[copy];
        for (size_t i = 0; i < indices.numel(); ++i) {
          const auto index = load_one<int64_t>(skip(row_of(indices), i));
          if (index < -rows || index >= rows) return index_error(run, index, 0, rows);
          // Read from `self`, so that a row that is named twice is scaled once.
          const size_t first = static_cast<size_t>(index < 0 ? index + rows : index) * width;
          load(skip(row_of(self), first), row, width);
          double norm = p_norm(width, p, [&](size_t k) { return std::abs(row[k]); });
          round_to(self.dtype(), &norm, 1);
          if (!(norm > max_norm)) continue;
          for (size_t k = 0; k < width; ++k) row[k] *= max_norm / (norm + 1e-7);
          store(row, skip(mutable_row_of(out), first), width);
        }
        return Status::Ok;
      });
}

}  // namespace

extern constexpr Op kEmbeddingRenormOut = op<embedding_renorm>("aten::embedding_renorm.out");

}  // namespace wick::ops
