#include "optimizer/passes/bands/bands.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "kernels/core/dtypes.h"
#include "optimizer/ir/uses.h"
#include "optimizer/passes/bands/splits.h"

namespace wick::opt {
namespace {

// It bounds the recursion, which follows a chain back.
constexpr uint32_t kLongestChain = 200;

struct Piece {
  VarId var;
  Rows rows;
};

// The result of a call that runs in bands.
struct Stream {
  Split split;
  uint32_t depth = 0;
  bool is_needed_whole = false;
  /// It is too small to gain by bands, but may lie between tensors that do.
  bool only_links = false;
  int64_t usual_rows = 0, least_rows = 0;
  int64_t made = 0;
  /// Where its rows can be had, in order. None lies within another.
  std::vector<Piece> pieces = {};
};

// Items first, and then the outermost dimension of an image.
std::vector<size_t> dims_to_try(const TensorType& type) {
  std::vector<size_t> dims(type.dim_order.begin(), type.dim_order.end());
  if (type.rank() == 4) dims = {0, 2, 3, 1};
  dims.erase(std::remove_if(dims.begin(), dims.end(), [&](size_t dim) { return type.sizes[dim] < 2; }),
             dims.end());
  return dims;
}

class Bander {
 public:
  Bander(Graph& graph, uint64_t band_bytes, size_t most_nodes)
      : graph_(graph), uses_(graph), band_bytes_(band_bytes), most_nodes_(most_nodes) {}

  bool run() {
    for (const Node& node : graph_.nodes) consider(node);
    drop_links_to_nothing();
    find_whole_results();
    if (streams_.empty()) return false;
    for (const Node& node : graph_.nodes) {
      const auto found = streams_.find(main_result_of(graph_, node));
      if (found == streams_.end()) {
        nodes_.push_back(node);
      } else if (found->second.is_needed_whole) {
        complete(found->second);
      }
    }
    graph_.nodes = std::move(nodes_);
    return graph_.nodes.size() <= most_nodes_;
  }

  bool has_split_items() const { return has_split_items_; }

 private:
  int64_t size_of(VarId id, size_t dim) const { return graph_.type(id).sizes[dim]; }

  Stream* stream_along(const Split::Read& read) {
    const auto found = streams_.find(read.var);
    return found != streams_.end() && found->second.split.dim == read.dim ? &found->second : nullptr;
  }
  // Null if the read is served from a whole tensor.
  Stream* source_of(const Split::Read& read) {
    Stream* stream = stream_along(read);
    return stream != nullptr && !stream->is_needed_whole ? stream : nullptr;
  }

  uint64_t largest_bytes(const Split& split) const {
    uint64_t bytes = graph_.type(split.result).nbytes();
    for (const Split::Read& read : split.reads) bytes = std::max(bytes, graph_.type(read.var).nbytes());
    return bytes;
  }

  // It runs later than it stands, so nothing that it reads may change.
  bool can_wait(const Node& node, VarId result) const {
    bool can = uses_.is_pure(node) && is_numeric(graph_.type(result).dtype);
    for_each_read(node, [&](VarId id) { can &= !uses_.is_mutable(id) && is_numeric(graph_.type(id).dtype); });
    for_each_write(node, [&](VarId id) { can &= id == result || uses_.read_count(id) == 0; });
    return can;
  }

  void consider(const Node& node) {
    const VarId result = main_result_of(graph_, node);
    if (result == kNoVar) return;
    bool is_large = false;
    bool goes_on = false;
    for_each_write(node, [&](VarId id) { is_large |= graph_.type(id).nbytes() >= 2 * band_bytes_; });
    for_each_read(node, [&](VarId id) {
      is_large |= graph_.vars[id].role != Role::Constant && graph_.type(id).nbytes() >= 2 * band_bytes_;
      goes_on |= streams_.count(id) > 0;
    });
    if ((!is_large && !goes_on) || !can_wait(node, result)) return;
    std::optional<Stream> best;
    for (const size_t dim : dims_to_try(graph_.type(result))) {
      std::optional<Split> split = split_of(graph_, node, dim);
      if (!split) continue;
      Stream stream{*std::move(split)};
      for (const Split::Read& read : stream.split.reads) {
        if (const Stream* source = stream_along(read))
          stream.depth = std::max(stream.depth, source->depth + 1);
      }
      if (!best || (best->depth == 0 && stream.depth > 0)) best = std::move(stream);
    }
    // A view of a whole tensor starts no chain.
    if (!best || best->depth > kLongestChain || (best->depth == 0 && (!is_large || node.is_view()))) return;
    choose_rows(*best);
    if (!is_large && 2 * best->least_rows > size_of(result, best->split.dim)) {
      // Whole, it would make all items of the large tensors around it exist at once.
      if (best->split.dim != 0) return;
      best->least_rows = 1;
      best->only_links = true;
    }
    streams_.emplace(result, *std::move(best));
  }

  void drop_links_to_nothing() {
    std::unordered_set<VarId> is_read_in_bands;
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      const auto found = streams_.find(main_result_of(graph_, *node));
      if (found == streams_.end()) continue;
      if (found->second.only_links && is_read_in_bands.count(found->first) == 0) {
        streams_.erase(found);
        continue;
      }
      for (const Split::Read& read : found->second.split.reads) is_read_in_bands.insert(read.var);
    }
  }

  void choose_rows(Stream& stream) const {
    const Split& split = stream.split;
    const TensorType& type = graph_.type(split.result);
    const auto size = static_cast<uint64_t>(type.sizes[split.dim]);
    uint64_t least = band_bytes_ / 8 * size / largest_bytes(split);
    // A product needs some pixels or rows to repay reading its weights: 256 for bands of 1 MiB.
    const auto channels = static_cast<uint64_t>(type.rank() > 3 ? type.sizes[1] : type.sizes.back());
    if (split.has_weights) least = std::max(least, band_bytes_ / 4096 * channels * size / type.numel());
    // Winograd's tiles have four lines.
    const auto in_tiles = [&](uint64_t rows) {
      return static_cast<int64_t>(split.dim > 0 && rows > 2 ? (rows + 2) / 4 * 4
                                                            : std::max<uint64_t>(rows, 1));
    };
    stream.least_rows = in_tiles(least);
    stream.usual_rows = std::max(stream.least_rows, in_tiles(band_bytes_ * size / largest_bytes(split)));
  }

  void need_whole(VarId id) {
    if (const auto found = streams_.find(id); found != streams_.end()) found->second.is_needed_whole = true;
  }

  void note_whole_reads(const Node& node, const Stream* stream) {
    std::unordered_map<VarId, int> unserved;
    for_each_read(node, [&](VarId id) { ++unserved[id]; });
    for (size_t i = 0; stream != nullptr && i < stream->split.reads.size(); ++i) {
      if (stream_along(stream->split.reads[i]) != nullptr) --unserved[stream->split.reads[i].var];
    }
    for (const auto& [id, count] : unserved) {
      if (count > 0) need_whole(id);
    }
  }

  void find_whole_results() {
    for (const Argument& output : graph_.outputs)
      for_each_var(output, [&](VarId id, Access) { need_whole(id); });
    for (const Node& node : graph_.nodes) {
      const auto found = streams_.find(main_result_of(graph_, node));
      note_whole_reads(node, found != streams_.end() ? &found->second : nullptr);
    }
    // From whole tensors to a whole tensor, bands would only add copies. A view has to follow its base.
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      const auto found = streams_.find(main_result_of(graph_, *node));
      if (found != streams_.end() && found->second.is_needed_whole && node->is_view())
        need_whole(node->args[0].var);
    }
    for (const Node& node : graph_.nodes) {
      const auto found = streams_.find(main_result_of(graph_, node));
      if (found == streams_.end()) continue;
      const std::vector<Split::Read>& reads = found->second.split.reads;
      const bool has_source = std::any_of(
          reads.begin(), reads.end(), [&](const Split::Read& read) { return source_of(read) != nullptr; });
      if (!has_source && (found->second.is_needed_whole || node.is_view())) streams_.erase(found);
    }
  }

  VarId add_piece(VarId whole, size_t dim, int64_t rows) {
    TensorType type = graph_.type(whole);
    type.sizes[dim] = static_cast<int32_t>(rows);
    return graph_.add_temporary(std::move(type));
  }

  void complete(Stream& stream) {
    const Split& split = stream.split;
    const int64_t size = size_of(split.result, split.dim);
    make_up_to(stream, size);
    Join join{{}, split.dim, split.result};
    for (const Piece& piece : stream.pieces) join.parts.push_back({piece.var, {0, piece.rows.count()}});
    nodes_.push_back(call_of(join));
  }

  // As far as it can, it makes just the rows that are asked for, which then lie in their reader's input.
  void make_up_to(Stream& stream, int64_t end) {
    const int64_t size = size_of(stream.split.result, stream.split.dim);
    while (stream.made < end && nodes_.size() <= most_nodes_) {
      const int64_t wanted = end - stream.made;
      const int64_t count =
          2 * wanted > 3 * stream.usual_rows ? stream.usual_rows : std::max(wanted, stream.least_rows);
      const int64_t stop = stream.made + count;
      make(stream, {stream.made, size - stop < (stream.least_rows + 1) / 2 ? size : stop});
    }
  }

  void make(Stream& stream, Rows rows) {
    const Split& split = stream.split;
    const auto reach = [&](const Split::Read& read) { return read.reach ? read.reach(rows) : rows; };
    // All are made before any is joined, so that the joined ones do not wait.
    for (const Split::Read& read : split.reads) {
      if (Stream* source = source_of(read))
        make_up_to(*source, std::min(reach(read).end, size_of(read.var, read.dim)));
    }
    if (nodes_.size() > most_nodes_) return;
    std::vector<VarId> operands;
    operands.reserve(split.reads.size());
    for (const Split::Read& read : split.reads) operands.push_back(fetch(read, reach(read)));
    const VarId out = add_piece(split.result, split.dim, rows.count());
    Node call = split.call(rows, operands, out);
    for_each_write(call, [&](VarId& id) {
      if (id == out) return;
      const bool has_rows = graph_.type(id).rank() == graph_.type(out).rank();
      id = has_rows ? add_piece(id, split.dim, rows.count())
                    : graph_.add_temporary(TensorType(graph_.type(id)));
    });
    nodes_.push_back(std::move(call));
    stream.pieces.push_back({out, rows});
    stream.made = rows.end;
    has_split_items_ |= split.dim == 0 && graph_.type(out).rank() > 2;
  }

  VarId fetch(const Split::Read& read, Rows rows) {
    const int64_t size = size_of(read.var, read.dim);
    const Rows inside{std::max<int64_t>(rows.begin, 0), std::min(rows.end, size)};
    Stream* source = source_of(read);
    std::vector<Piece> whole{{read.var, {0, size}}};
    std::vector<Piece>& pieces = source != nullptr ? source->pieces : whole;
    Join join{{}, read.dim, kNoVar, inside.begin - rows.begin, rows.end - inside.end, read.fill};
    for (int64_t row = inside.begin; row < inside.end;) {
      // The last that has the row, so that earlier ones can go.
      const auto starts_later = [](int64_t at, const Piece& piece) { return at < piece.rows.begin; };
      const Piece& piece = *std::prev(std::upper_bound(pieces.begin(), pieces.end(), row, starts_later));
      if (piece.rows == rows && rows == inside) return piece.var;
      const int64_t end = std::min(piece.rows.end, inside.end);
      join.parts.push_back({piece.var, {row - piece.rows.begin, end - piece.rows.begin}});
      row = end;
    }
    join.out = add_piece(read.var, read.dim, rows.count());
    nodes_.push_back(call_of(join));
    if (source != nullptr) keep(pieces, {join.out, rows}, inside, size);
    return join.out;
  }

  // A joined piece stands in for those that it has whole. Nothing reads them again, so they can lie in it.
  static void keep(std::vector<Piece>& pieces, const Piece& joined, Rows inside, int64_t size) {
    const auto is_inside = [&](const Piece& piece) {
      return std::max<int64_t>(piece.rows.begin, 0) >= inside.begin &&
             std::min(piece.rows.end, size) <= inside.end;
    };
    const auto first = std::find_if(pieces.begin(), pieces.end(), is_inside);
    if (first == pieces.end()) return;
    const auto place = pieces.erase(first, std::find_if_not(first, pieces.end(), is_inside));
    pieces.insert(place, joined);
  }

  Graph& graph_;
  const Uses uses_;
  uint64_t band_bytes_;
  size_t most_nodes_;
  std::unordered_map<VarId, Stream> streams_;
  std::vector<Node> nodes_;
  bool has_split_items_ = false;
};

}  // namespace

bool run_in_bands(Graph& graph, uint64_t band_bytes, size_t most_nodes) {
  if (std::any_of(graph.nodes.begin(), graph.nodes.end(), [](const Node& node) { return node.is_control(); }))
    return false;
  Bander by_items(graph, band_bytes, most_nodes);
  if (!by_items.run()) return false;
  if (!by_items.has_split_items()) return true;
  // An item may be large too.
  Graph finer = graph;
  if (Bander(finer, band_bytes, most_nodes).run()) graph = std::move(finer);
  return true;
}

}  // namespace wick::opt
