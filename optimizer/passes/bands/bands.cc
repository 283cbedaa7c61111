#include "optimizer/passes/bands/bands.h"

#include <algorithm>
#include <unordered_map>

#include "optimizer/ir/sizes.h"
#include "optimizer/passes/bands/guards.h"
#include "optimizer/passes/bands/streams.h"
#include "optimizer/passes/passes.h"

namespace wick::opt {
namespace {

struct Piece {
  VarId var;
  Rows rows;
  /// It may have rows of padding where a smaller tensor ends.
  bool is_padded = false;
};

// What has been made of a stream.
struct Progress {
  int64_t end = 0;
  /// Every run makes its first row, which so shows its other sizes.
  VarId first_row = kNoVar;
  /// Where its rows can be had, in order. None lies within another.
  std::vector<Piece> pieces;
};

class Bander {
 public:
  Bander(Graph& graph, uint64_t band_bytes, size_t most_nodes)
      : graph_(graph), streams_(find_streams(graph, band_bytes)), most_nodes_(most_nodes) {
    for (const auto& [result, stream] : streams_.all) {
      for (const Split::Read& read : stream.split.reads) readers_[read.var].emplace_back(&stream, &read);
    }
  }

  bool run() {
    if (streams_.all.empty()) return false;
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      const Node& node = graph_.nodes[i];
      for (const Node& size_node : streams_.size_nodes[i]) add_whole(size_node);
      const Stream* stream = streams_.find(main_result_of(graph_, node));
      if (stream == nullptr) {
        add_whole(node);
      } else if (stream->is_needed_whole) {
        complete(*stream);
      }
    }
    graph_.nodes = std::move(nodes_);
    return graph_.nodes.size() <= most_nodes_;
  }

  bool has_split_items() const { return has_split_items_; }

 private:
  int64_t bound_of(VarId id, size_t dim) const { return graph_.type(id).sizes[dim]; }
  Progress& progress_of(const Stream& stream) { return progress_[stream.split.result]; }

  VarId add_piece(VarId whole, size_t dim, int64_t rows) {
    TensorType type = graph_.type(whole);
    type.sizes[dim] = static_cast<int32_t>(rows);
    return graph_.add_temporary(std::move(type));
  }

  // Such a node reads no stream, but it may ask for a size of one.
  void add_whole(Node node) {
    const auto [measured, dim] = size_asked_by(graph_, node);
    const Stream* stream = streams_.find(measured);
    if (stream != nullptr && !stream->is_needed_whole) {
      if (dim == stream->split.dim) {
        node = scaling_call(stream->size, {}, node.sole_result());
      } else if (!graph_.type(measured).dynamic) {
        node = scaling_call(Argument::of_int(bound_of(measured, dim)), {}, node.sole_result());
      } else {
        make_up_to(*stream, 1);
        node.args[0].var = progress_of(*stream).first_row;
      }
    }
    guards_.close();
    nodes_.push_back(std::move(node));
  }

  void complete(const Stream& stream) {
    const Split& split = stream.split;
    make_up_to(stream, bound_of(split.result, split.dim));
    Join join{{}, split.dim, split.result};
    for (const Piece& piece : progress_of(stream).pieces)
      join.parts.push_back({piece.var, {0, piece.rows.count()}});
    if (graph_.type(split.result).dynamic) join.end = {stream.size};
    guards_.close();
    nodes_.push_back(call_of(join));
  }

  // As far as it can, it makes just the rows that are asked for, which then lie in their reader's input.
  void make_up_to(const Stream& stream, int64_t end) {
    const int64_t size = bound_of(stream.split.result, stream.split.dim);
    const int64_t& made = progress_of(stream).end;
    while (made < end && nodes_.size() <= most_nodes_) {
      const int64_t wanted = end - made;
      const int64_t count =
          2 * wanted > 3 * stream.usual_rows ? stream.usual_rows : std::max(wanted, stream.least_rows);
      make(stream, {made, size - made - count < (stream.least_rows + 1) / 2 ? size : made + count});
    }
  }

  void make(const Stream& stream, Rows rows) {
    const Split& split = stream.split;
    // All are made before any is joined, so that the joined ones do not wait.
    for (const Split::Read& read : split.reads) {
      if (const Stream* source = streams_.source_of(read))
        make_up_to(*source, std::clamp<int64_t>(read.rows_for(rows).end, 1, bound_of(read.var, read.dim)));
    }
    if (nodes_.size() > most_nodes_) return;
    Band band{rows, {}, kNoVar, stream.operand_sizes[0], Arithmetic(graph_, nodes_)};
    for (size_t i = 0; i < split.reads.size(); ++i) band.pieces.push_back(fetch(stream, i, rows));
    band.out = split.call ? add_piece(split.result, split.dim, rows.count()) : band.pieces[0];
    if (split.call) add_call(stream, band);
    Progress& progress = progress_of(stream);
    progress.pieces.push_back({band.out, rows});
    progress.end = rows.end;
    if (rows.begin == 0 && graph_.type(band.out).dynamic)
      progress.first_row = copy_rows(stream, {band.out, rows}, {0, 1});
    for (const Split::Read& read : split.reads) {
      if (const Stream* source = streams_.source_of(read)) keep_only_needed_rows(*source);
    }
    has_split_items_ |= split.dim == 0 && graph_.type(band.out).rank() > 2;
  }

  void add_call(const Stream& stream, Band& band) {
    guards_.require(stream.size, band.rows.begin);
    Node call = stream.split.call(band);
    for_each_write(call, [&](VarId& id) {
      if (id == band.out) return;
      const bool has_rows = graph_.type(id).rank() == graph_.type(band.out).rank();
      id = has_rows ? add_piece(id, stream.split.dim, band.rows.count())
                    : graph_.add_temporary(TensorType(graph_.type(id)));
    });
    nodes_.push_back(std::move(call));
  }

  VarId copy_rows(const Stream& stream, const Piece& piece, Rows rows) {
    const Split& split = stream.split;
    Join join{{{piece.var, {rows.begin - piece.rows.begin, rows.end - piece.rows.begin}}},
              split.dim,
              add_piece(piece.var, split.dim, rows.count())};
    if (graph_.type(piece.var).dynamic) join.end = {stream.size, rows.begin};
    guards_.require(stream.size, rows.begin);
    nodes_.push_back(call_of(join));
    return join.out;
  }

  // A window needs the last few rows of a band again for the next. They wait in a copy, so that a long chain
  // does not hold a band for each layer.
  void keep_only_needed_rows(const Stream& stream) {
    Progress& made = progress_of(stream);
    int64_t needed = made.end;
    for (const auto& [reader, read] : readers_[stream.split.result]) {
      const int64_t next = progress_of(*reader).end;
      if (next < bound_of(reader->split.result, reader->split.dim))
        needed = std::min(needed, read->rows_for({next, next + 1}).begin);
    }
    if (needed <= 0 || needed == made.end) return;
    Piece& piece = piece_with(made.pieces, needed);
    const Rows tail{needed, std::min(piece.rows.end, made.end)};
    if (4 * tail.count() <= piece.rows.count()) piece = {copy_rows(stream, piece, tail), tail};
  }

  // The last that has the row, so that earlier ones can go.
  static Piece& piece_with(std::vector<Piece>& pieces, int64_t row) {
    const auto starts_later = [](int64_t at, const Piece& piece) { return at < piece.rows.begin; };
    return *std::prev(std::upper_bound(pieces.begin(), pieces.end(), row, starts_later));
  }

  // The rows of one of its operands that `wanted` rows of a stream need.
  VarId fetch(const Stream& reader, size_t operand, Rows wanted) {
    const Split::Read& read = reader.split.reads[operand];
    const Rows rows = read.rows_for(wanted);
    const int64_t bound = bound_of(read.var, read.dim);
    const Rows inside{std::max<int64_t>(rows.begin, 0), std::min(rows.end, bound)};
    const Stream* source = streams_.source_of(read);
    Progress whole{bound, read.var, {{read.var, {0, bound}}}};
    Progress& made = source != nullptr ? progress_of(*source) : whole;
    const bool is_dynamic = graph_.type(read.var).dynamic;
    // A join takes its other sizes from its first part, so every run that reaches it must have made that.
    const bool may_miss = inside.count() <= 0 || (is_dynamic && (read.may_stretch || read.may_lie_outside));

    const int64_t before = std::min(inside.begin - rows.begin, rows.count());
    Join join{
        {},       read.dim, kNoVar, before, rows.count() - before - std::max<int64_t>(inside.count(), 0),
        read.fill};
    if (may_miss) join.parts.push_back({is_dynamic ? made.first_row : made.pieces.back().var, {}});
    for (int64_t row = inside.begin; row < inside.end;) {
      const Piece& piece = piece_with(made.pieces, row);
      const bool ends_alike = !is_dynamic || (!may_miss && !piece.is_padded && read.padding == 0);
      if (piece.rows == rows && rows == inside && ends_alike) return piece.var;
      const int64_t end = std::min(piece.rows.end, inside.end);
      join.parts.push_back({piece.var, {row - piece.rows.begin, end - piece.rows.begin}});
      row = end;
    }
    join.out = add_piece(read.var, read.dim, rows.count());
    const Argument& size = reader.operand_sizes[operand];
    if (is_dynamic) join.end = {size, inside.begin, read.padding, read.may_stretch};
    const bool stands_in = source != nullptr && !may_miss &&
                           keep(made.pieces, {join.out, rows, read.padding != 0}, inside, bound);
    // Other readers may need a stand-in though this one does not.
    guards_.require(stands_in ? size : reader.size, stands_in ? inside.begin : wanted.begin);
    nodes_.push_back(call_of(join));
    return join.out;
  }

  // A joined piece stands in for those that it has whole. Nothing reads them again, so they can lie in it.
  static bool keep(std::vector<Piece>& pieces, const Piece& joined, Rows inside, int64_t size) {
    const auto is_inside = [&](const Piece& piece) {
      return std::max<int64_t>(piece.rows.begin, 0) >= inside.begin &&
             std::min(piece.rows.end, size) <= inside.end;
    };
    const auto first = std::find_if(pieces.begin(), pieces.end(), is_inside);
    if (first == pieces.end()) return false;
    const auto place = pieces.erase(first, std::find_if_not(first, pieces.end(), is_inside));
    pieces.insert(place, joined);
    return true;
  }

  Graph& graph_;
  Streams streams_;
  size_t most_nodes_;
  std::unordered_map<VarId, Progress> progress_;
  std::unordered_map<VarId, std::vector<std::pair<const Stream*, const Split::Read*>>> readers_;
  std::vector<Node> nodes_;
  Guards guards_{graph_, nodes_};
  bool has_split_items_ = false;
};

}  // namespace

bool run_in_bands(Graph& graph, uint64_t band_bytes, size_t most_nodes) {
  bool has_split_items = false;
  const auto split = [&](Graph& whole) {
    prove_sizes(whole);
    Bander bander(whole, band_bytes, most_nodes);
    if (!bander.run()) return false;
    has_split_items = bander.has_split_items();
    remove_dead_nodes(whole);
    return true;
  };
  if (!split(graph)) return false;
  if (!has_split_items) return true;
  // An item may be large too.
  if (Graph finer = graph; split(finer)) graph = std::move(finer);
  return true;
}

}  // namespace wick::opt
