#include "optimizer/passes/bands/streams.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "kernels/core/dtypes.h"
#include "optimizer/ir/patterns.h"
#include "optimizer/ir/uses.h"

namespace wick::opt {
namespace {

// It bounds the recursion, which follows a chain back.
constexpr uint32_t kLongestChain = 200;

// Items first, and then the outermost dimension of an image.
std::vector<size_t> dims_to_try(const TensorType& type) {
  std::vector<size_t> dims(type.dim_order.begin(), type.dim_order.end());
  if (type.rank() == 4) dims = {0, 2, 3, 1};
  dims.erase(std::remove_if(dims.begin(), dims.end(), [&](size_t dim) { return type.sizes[dim] < 2; }),
             dims.end());
  return dims;
}

class StreamFinder {
 public:
  StreamFinder(Graph& graph, uint64_t band_bytes) : graph_(graph), uses_(graph), band_bytes_(band_bytes) {}

  Streams run() && {
    for (const Node& node : graph_.nodes) {
      streams_.size_nodes.emplace_back();
      follow_blocks(node);
      consider(node);
    }
    drop_links_to_nothing();
    find_whole_results();
    return std::move(streams_);
  }

 private:
  Stream* stream_of(const Node& node) { return streams_.find(main_result_of(graph_, node)); }

  Stream* stream_along(const Split::Read& read) {
    Stream* stream = streams_.find(read.var);
    return stream != nullptr && stream->split.dim == read.dim ? stream : nullptr;
  }

  void need_whole(VarId id) {
    if (Stream* stream = streams_.find(id)) stream->is_needed_whole = true;
  }

  // No band waits past a jump or a label, and a size from before one may not have been computed.
  void follow_blocks(const Node& node) {
    if (node.is_control()) {
      ++block_;
      known_sizes_.clear();
    }
    for_each_read(node, [&](VarId id) {
      if (const Stream* stream = streams_.find(id); stream != nullptr && stream->block != block_)
        need_whole(id);
    });
  }

  uint64_t largest_bytes(const Split& split) const {
    uint64_t bytes = graph_.type(split.result).nbytes();
    for (const Split::Read& read : split.reads) bytes = std::max(bytes, graph_.type(read.var).nbytes());
    return bytes;
  }

  // It runs later than it stands, so nothing that it reads may change.
  bool can_wait(const Node& node, VarId result) const {
    bool can = is_numeric(graph_.type(result).dtype);
    for_each_read(node, [&](VarId id) { can &= !uses_.is_mutable(id) && is_numeric(graph_.type(id).dtype); });
    for_each_write(node, [&](VarId id) {
      can &= !uses_.is_rewritten(id) && (id == result || uses_.read_count(id) == 0);
    });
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
      goes_on |= streams_.find(id) != nullptr;
    });
    if ((!is_large && !goes_on) || !can_wait(node, result)) return;
    std::optional<Stream> best;
    for (const size_t dim : dims_to_try(graph_.type(result))) {
      std::optional<Stream> stream = stream_along(node, dim);
      if (stream && (!best || (best->depth == 0 && stream->depth > 0))) best = std::move(stream);
    }
    // A view of a whole tensor starts no chain.
    if (!best || best->depth > kLongestChain || (best->depth == 0 && (!is_large || node.is_view()))) return;
    choose_rows(*best);
    if (!is_large && 2 * best->least_rows > graph_.type(result).sizes[best->split.dim]) {
      // Whole, it would make all items of the large tensors around it exist at once.
      if (best->split.dim != 0) return;
      best->least_rows = 1;
      best->only_links = true;
    }
    streams_.all.emplace(result, *std::move(best));
  }

  std::optional<Stream> stream_along(const Node& node, size_t dim) {
    std::optional<Split> split = split_of(graph_, node, dim);
    if (!split) return std::nullopt;
    Stream stream{*std::move(split)};
    stream.block = block_;
    for (const Split::Read& read : stream.split.reads) {
      const Stream* source = stream_along(read);
      const bool goes_on = source != nullptr && source->block == block_;
      if (goes_on) stream.depth = std::max(stream.depth, source->depth + 1);
      stream.operand_sizes.push_back(goes_on ? source->size : size_of(read.var, read.dim));
    }
    return find_size(stream) ? std::optional(std::move(stream)) : std::nullopt;
  }

  // A size that is computed twice in the same way gets one variable, which then proves that it is the same.
  template <class Compute>
  Argument shared_size(std::vector<int64_t> recipe, const Compute& compute) {
    const auto [entry, is_new] = known_sizes_.try_emplace(std::move(recipe));
    if (is_new) entry->second = compute(Arithmetic(graph_, streams_.size_nodes.back()));
    return entry->second;
  }

  Argument size_of(VarId id, size_t dim) {
    const int64_t bound = graph_.type(id).sizes[dim];
    if (!graph_.type(id).dynamic) return Argument::of_int(bound);
    const Size proven = graph_.type(id).size(dim);
    // A run holds only a tensor's number of elements to its bound, but bands are planned for each size.
    return shared_size({proven.var, proven.number, bound}, [&](Arithmetic numbers) {
      return numbers.common({numbers.size_of(id, dim)}, false, bound);
    });
  }

  // False if the bands that suit the bounds do not suit all smaller sizes.
  bool find_size(Stream& stream) {
    Split& split = stream.split;
    const int64_t bound = graph_.type(split.result).sizes[split.dim];
    stream.size = Argument::of_int(bound);
    if (!graph_.type(split.result).dynamic) return true;
    const Split::Read& first = split.reads[0];
    const Scaling rule = split.size_rule;
    const Argument given = stream.operand_sizes[0];
    if (rule.of(graph_.type(first.var).sizes[first.dim]) != bound) return false;
    const auto scale = [&](Arithmetic numbers) { return numbers.scaled(given, rule); };
    std::vector sizes = stream.operand_sizes;
    if (given.var != kNoVar)
      sizes[0] = shared_size({given.var, rule.factor, rule.offset, rule.divisor, rule.low, rule.high}, scale);
    if (given.var == kNoVar) sizes[0] = stream.size;
    if (split.stated_size) sizes.push_back(*split.stated_size);
    stream.size = sizes[0];
    const auto is_first = [&](const Argument& size) {
      return size.var == sizes[0].var && size.as_int() == sizes[0].as_int();
    };
    if (std::all_of(sizes.begin(), sizes.end(), is_first)) return true;
    // A window's one row cannot be stretched over those of a residual.
    if (first.reach) return false;
    stream.size = Arithmetic(graph_, streams_.size_nodes.back()).common(sizes, split.broadcasts, bound);
    for (Split::Read& read : split.reads) read.may_stretch = split.broadcasts;
    return true;
  }

  void drop_links_to_nothing() {
    std::unordered_set<VarId> is_read_in_bands;
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      const Stream* stream = stream_of(*node);
      if (stream == nullptr) continue;
      const VarId result = stream->split.result;
      if (stream->only_links && is_read_in_bands.count(result) == 0) {
        streams_.all.erase(result);
        continue;
      }
      for (const Split::Read& read : stream->split.reads) is_read_in_bands.insert(read.var);
    }
  }

  void choose_rows(Stream& stream) const {
    const Split& split = stream.split;
    const TensorType& type = graph_.type(split.result);
    const auto size = static_cast<uint64_t>(type.sizes[split.dim]);
    const uint64_t row_bytes = std::max<uint64_t>(largest_bytes(split) / size, 1);
    uint64_t least = band_bytes_ / 8 / row_bytes;
    // A product needs some pixels or rows to repay reading its weights: 256 for bands of 1 MiB.
    const auto channels = static_cast<uint64_t>(type.rank() > 3 ? type.sizes[1] : type.sizes.back());
    if (split.has_weights) least = std::max(least, band_bytes_ / 4096 * channels / (type.numel() / size));
    // Winograd's tiles have four lines.
    const auto in_tiles = [&](uint64_t rows) {
      return static_cast<int64_t>(split.dim > 0 && rows > 2 ? (rows + 2) / 4 * 4
                                                            : std::max<uint64_t>(rows, 1));
    };
    stream.least_rows = in_tiles(least);
    stream.usual_rows = std::max(stream.least_rows, in_tiles(band_bytes_ / row_bytes));
  }

  void note_whole_reads(const Node& node, const Stream* stream) {
    if (size_asked_by(graph_, node).first != kNoVar) return;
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
    for (const Node& node : graph_.nodes) note_whole_reads(node, stream_of(node));
    // From whole tensors to a whole tensor, bands would only add copies. A view has to follow its base.
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      const Stream* stream = stream_of(*node);
      if (stream != nullptr && stream->is_needed_whole && node->is_view()) need_whole(node->args[0].var);
    }
    const auto has_source = [&](const Split::Read& read) { return streams_.source_of(read) != nullptr; };
    for (const Node& node : graph_.nodes) {
      const Stream* stream = stream_of(node);
      if (stream != nullptr && (stream->is_needed_whole || node.is_view()) &&
          std::none_of(stream->split.reads.begin(), stream->split.reads.end(), has_source))
        streams_.all.erase(main_result_of(graph_, node));
    }
  }

  Graph& graph_;
  const Uses uses_;
  uint64_t band_bytes_;
  Streams streams_;
  uint32_t block_ = 0;
  std::map<std::vector<int64_t>, Argument> known_sizes_;
};

}  // namespace

Stream* Streams::find(VarId id) {
  const auto found = all.find(id);
  return found != all.end() ? &found->second : nullptr;
}

Stream* Streams::source_of(const Split::Read& read) {
  Stream* stream = find(read.var);
  return stream != nullptr && stream->split.dim == read.dim && !stream->is_needed_whole ? stream : nullptr;
}

Streams find_streams(Graph& graph, uint64_t band_bytes) { return StreamFinder(graph, band_bytes).run(); }

std::pair<VarId, size_t> size_asked_by(const Graph& graph, const Node& node) {
  const std::optional<std::vector<int>> dim = node.is("aten::sym_size.int")
                                                  ? dims_in(node.args[1], graph.type(node.args[0].var).rank())
                                                  : std::nullopt;
  if (!dim) return {kNoVar, 0};
  return {node.args[0].var, static_cast<size_t>(dim->front())};
}

}  // namespace wick::opt
