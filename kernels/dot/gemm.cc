// A block of `b` is packed to fit the second-level cache. A few rows of `a` then stay in the first level
// while all panels of the block pass by them. Threads share nothing: each packs the blocks of its own part.
#include "kernels/dot/gemm.h"

#include <algorithm>

#include "kernels/dot/parts.h"

namespace wick::dot {
namespace {

// A multiple of the rows in every loop's tile.
constexpr size_t kBufferedRows = 12;
// A multiple of the portable panel on every target, so that all of them reserve the same scratch.
constexpr size_t kReservedColumns = 8;
// With nothing to pack, blocks only keep the rows of `a` and `c` in the first-level cache.
constexpr size_t kThinBlock = 2048;

bool is_thin(const MatrixProduct& p) {
  return p.m <= kThinRows && (p.b.column_stride == 1 || (p.b.row_stride == 1 && p.a.column_stride == 1));
}

/// The same product for a single column `c`, which is then a single row.
GemmTask transposed(const MatrixProduct& p) {
  return {{p.n, p.m, p.k, p.b.transposed(), p.a.transposed(), p.addend.transposed(), p.c, 0}};
}

/// A dense copy in another dtype, made along the direction in which `from` is dense.
Matrix converted(const Context& ctx, const Matrix& from, size_t rows, size_t columns, Row to) {
  const bool by_columns = from.row_stride == 1 && from.column_stride != 1;
  const Matrix source = by_columns ? from.transposed() : from;
  if (by_columns) std::swap(rows, columns);
  for (size_t row = 0; row < rows; ++row) {
    convert({source.dtype, source.from(row, 0).data, source.column_stride},
            {to.dtype, element_at(to.data, to.dtype, as_offset(row * columns))}, columns, ctx.fast_loops());
  }
  const Matrix copy{to.dtype, to.data, as_offset(columns), 1};
  return by_columns ? copy.transposed() : copy;
}

// A row of the table reads a row's terms side by side. Kept out of line, as few products need its stack.
[[gnu::noinline]] void run_gathered(const Kernel& kernel, const Matrix& a, Product tile) {
  alignas(kAlignment) uint8_t gathered[(kSmallBlocks ? 4 : 6) * kDeepestBlock * sizeof(float)];
  const size_t row_bytes = tile.depth * element_size(a.dtype);
  for (size_t i = 0; i < tile.rows; ++i)
    convert({a.dtype, a.from(i, 0).data, a.column_stride}, {a.dtype, gathered + i * row_bytes}, tile.depth);
  tile.a = {gathered, row_bytes};
  kernel.run(kernel, tile);
}

/// `b.data` is the panels.
void multiply_packed(const MatmulLoops& loops, const MatrixProduct& p) {
  const Kernel& kernel = *loops.kernel;
  const size_t element = element_size(p.a.dtype);
  const bool adds_in_passing = p.addend.column_stride == 1 && p.addend.row_stride == p.c_stride;
  const bool gathers = p.a.column_stride != 1 && p.k > 1;
  // Enough for a panel to repay its way to the cache.
  const size_t most_rows = size_t{kernel.tile.rows} * (gathers ? 1 : 8);

  Product tile;
  tile.columns = p.n;
  tile.depth = p.k;
  tile.weights = static_cast<const uint8_t*>(p.b.data);
  tile.panel_width = loops.panel_width;
  tile.panel_stride = p.k * loops.panel_width * element;
  for (size_t row = 0; row < p.m; row += most_rows) {
    MatrixProduct few = p;
    few.m = tile.rows = std::min(most_rows, p.m - row);
    few.a = p.a.from(row, 0);
    few.addend = p.addend.from(row, 0);
    few.c = element_at(p.c, p.a.dtype, as_offset(row) * p.c_stride);
    tile.a = {static_cast<const uint8_t*>(few.a.data), static_cast<size_t>(p.a.row_stride) * element};
    tile.c = {static_cast<uint8_t*>(few.c), static_cast<size_t>(p.c_stride) * element};
    tile.epilogue.addend = static_cast<const uint8_t*>(few.addend.data);
    if (few.addend.data != nullptr && !adds_in_passing) {
      loops.start_from_addend(few);
      tile.epilogue.addend = tile.c.data;
    }
    gathers ? run_gathered(kernel, few.a, tile) : kernel.run(kernel, tile);
  }
}

/// Calls `multiply` on a few rows at a time, with their part of `a` made or converted in `buffer`.
template <class Multiply>
void multiply_buffered(const Context& ctx, const GemmTask& task, const MatrixProduct& whole,
                       const Block& of_a, Row buffer, const Multiply& multiply) {
  MatrixProduct few = whole;
  for (size_t row = 0; row < whole.m; row += kBufferedRows) {
    few.m = std::min(kBufferedRows, whole.m - row);
    few.addend = whole.addend.from(row, 0);
    few.c = element_at(whole.c, buffer.dtype, as_offset(row) * whole.c_stride);
    if (task.a_maker.make != nullptr) {
      task.a_maker.make(task.a_maker.state, task.a, {of_a.row + row, few.m, of_a.column, few.k}, buffer.data);
      few.a = {buffer.dtype, buffer.data, as_offset(few.k), 1};
    } else {
      few.a = converted(ctx, task.a.from(of_a.row + row, of_a.column), few.m, few.k, buffer);
    }
    multiply(few);
  }
}

}  // namespace

Gemm::Gemm(Context& ctx, DType compute, size_t n, size_t k, Buffers buffers)
    : dtype_(compute), buffers_(buffers) {
  const MatmulLoops& loops = matmul_loops(ctx, compute);
  depth_ = static_cast<uint16_t>(std::clamp<size_t>(k, 1, loops.block_depth));
  width_ = static_cast<uint16_t>(round_up(std::clamp<size_t>(n, 1, loops.block_width), loops.panel_width));
  scratch_ = ctx.reserve<uint8_t>(thread_bytes(), ctx.thread_count());
}

size_t Gemm::panel_bytes() const {
  return round_up(element_size(dtype_) * depth_ * round_up(width_, kReservedColumns), kAlignment);
}

size_t Gemm::a_bytes() const {
  return buffers_.a ? round_up(element_size(dtype_) * depth_ * kBufferedRows, kAlignment) : 0;
}

size_t Gemm::thread_bytes() const { return panel_bytes() + a_bytes() + (buffers_.b ? panel_bytes() : 0); }

bool Gemm::reads_in_place(const GemmTask& task) const {
  return !buffers_.a && !buffers_.b && task.b_maker.make == nullptr && is_thin(task);
}

void Gemm::run_part(const Context& ctx, const GemmTask& task, const Block& part, size_t thread) const {
  const MatmulLoops& loops = matmul_loops(ctx, dtype_);
  uint8_t* panels = ctx[scratch_] + thread * thread_bytes();
  const Row a_buffer{dtype_, panels + panel_bytes()};
  const Row b_buffer{dtype_, panels + panel_bytes() + a_bytes()};
  const bool in_place = reads_in_place(task);
  const size_t width = even_block(part.columns, in_place ? kThinBlock : width_, loops.panel_width);
  const size_t depth = even_block(task.k, in_place ? kThinBlock : depth_);

  MatrixProduct block = task;
  block.m = part.rows;
  for (size_t column = part.column; column < part.column + part.columns; column += width) {
    block.n = std::min(width, part.column + part.columns - column);
    block.c = element_at(task.c, dtype_, as_offset(part.row) * task.c_stride + as_offset(column));
    block.addend = task.addend.from(part.row, column);
    if (task.k == 0) {
      block.a = block.b = {dtype_, panels};
      multiply_packed(loops, block);
    }
    for (size_t term = 0; term < task.k; term += depth) {
      block.k = std::min(depth, task.k - term);
      bool packed = true;
      if (task.b_maker.make != nullptr) {
        task.b_maker.make(task.b_maker.state, task.b, {term, block.k, column, block.n}, panels);
      } else {
        block.a = task.a;
        block.b = task.b.from(term, column);
        if (task.b.dtype != dtype_) block.b = converted(ctx, block.b, block.k, block.n, b_buffer);
        packed = task.m > kThinRows || !is_thin(block);
        if (packed) loops.pack(block.b, block.k, block.n, panels);
      }
      if (packed) block.b = {dtype_, panels};

      const auto multiply = [&](const MatrixProduct& p) {
        packed ? multiply_packed(loops, p) : loops.multiply_thin(p);
      };
      if (task.a_maker.make != nullptr || task.a.dtype != dtype_) {
        multiply_buffered(ctx, task, block, {part.row, part.rows, term, block.k}, a_buffer, multiply);
      } else {
        block.a = task.a.from(part.row, term);
        multiply(block);
      }
      block.addend = {dtype_, block.c, block.c_stride, 1};
    }
  }
}

void Gemm::run_here(const Context& ctx, const GemmTask& task, size_t thread) const {
  run_part(ctx, task, {0, task.m, 0, task.n}, thread);
}

void Gemm::run_erased(const Context& ctx, size_t count, GemmTask (*task_at)(const void*, size_t),
                      const void* state) const {
  if (count == 0) return;
  GemmTask first = task_at(state, 0);
  if (first.m == 0 || first.n == 0) return;
  // A matrix times a vector would use one lane of each panel.
  const bool transposes = first.n == 1 && first.c_stride == 1 && first.addend.row_stride <= 1 &&
                          first.b_maker.make == nullptr && reads_in_place(transposed(first));
  if (transposes) first = transposed(first);

  const Parts parts =
      Parts::by_weights(ctx, {count, first.m, 1, first.n, first.k},
                        reads_in_place(first) ? kThinBlock : width_, matmul_loops(ctx, dtype_).panel_width);
  parts.run(ctx, [&](const Parts::Part& part, bool /*follows*/, size_t thread) {
    const GemmTask task = task_at(state, part.index);
    run_part(ctx, transposes ? transposed(task) : task, {part.line, part.lines, part.column, part.columns},
             thread);
  });
}

}  // namespace wick::dot
