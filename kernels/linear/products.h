// The names by which ATen's products and convolutions use the kernel table.
#pragma once

#include "kernels/core/fast_matmul.h"
#include "kernels/dot/arithmetic.h"
#include "kernels/dot/gemm.h"

namespace wick::linear {

using dot::Block;
using dot::BlockMaker;
using dot::Gemm;
using dot::GemmTask;
using dot::kMaxPanelWidth;
using dot::matmul_loops;
using dot::Matrix;
using dot::multiply_add;
using dot::with_compute_type;

}  // namespace wick::linear
