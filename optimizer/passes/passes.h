// Each pass turns a lifted graph into one that gives the same results, up to rounding.
#pragma once

#include "optimizer/ir/graph.h"
#include "optimizer/workshop.h"

namespace wick::opt {

using PassFunction = Status(Graph& graph, Workshop& workshop);

/// Drops the nodes whose results nothing reads.
void remove_dead_nodes(Graph& graph);
PassFunction drop_dead_code;

/// Turns the copies that move no element into views or into nothing, and merges chains of
/// permutations and of views. It ends with undo_decompositions, whose patterns a copy can hide.
PassFunction remove_copies;

/// Puts back the operators that the exporter has split into steps which overflow or underflow.
PassFunction undo_decompositions;

/// Turns a batched product with one repeated matrix into a single product, which needs no copies of it.
PassFunction flatten_products;

/// Computes what depends only on constants, unless that would make the weights much larger.
PassFunction fold_constants;

/// The same, but it leaves transposed and quantized weights as they are for XNNPACK, which takes them so.
PassFunction fold_constants_but_weights;

/// Folds a batch norm into the weights of the convolution before it.
PassFunction fold_batch_norms;

/// Turns dequantize, operator, clamp and quantize into one of wick's integer operators, and keeps the
/// activations between those in 8 bits.
PassFunction fold_quantization;

/// Turns elementwise float operators from one 8-bit tensor to another, such as a quantized SiLU, into a
/// table.
PassFunction tabulate_functions;

/// Turns a linear layer with int8 weights, whose input is quantized at run time, into one fused operator.
PassFunction raise_dynamic_layers;

/// Makes 1-d convolutions 2-d, which is all that the fast kernels take, along with the pointwise operators
/// between them, so that the chain needs no reshape.
PassFunction widen_convolutions;

/// Turns two batched products with a softmax between them into wick::fused_attention.
PassFunction fuse_attention;

/// Turns the gates of each step of an LSTM or a GRU into one operator.
PassFunction fuse_cells;

/// Turns linear layers and convolutions, with their residuals and activations, into wick's fused operators.
PassFunction fuse_layers;

/// Puts the weights of fused float layers in panels.
PassFunction pack_ahead;

/// Lets a product with the transpose of a constant read the constant itself, so that no copy is stored.
PassFunction use_linear;

/// Writes the changed part of a state buffer, such as a KV cache, and not a copy of all of it. It comes last,
/// as other passes do not look past a write to state.
PassFunction update_in_place;

/// Moves the copies that update_in_place will remove to the end, where they split no pattern.
PassFunction defer_write_backs;

/// Lets a max pooling whose indices nothing reads do without them.
PassFunction drop_pooling_indices;

/// Replaces the runs of nodes that are faster on XNNPACK by delegates, with their activations and
/// quantization fused, and gives the images between them the channels-last order.
PassFunction delegate_to_xnnpack;

}  // namespace wick::opt
