#include "optimizer/plan/schedule.h"

#include <algorithm>
#include <optional>

#include "optimizer/passes/bands/bands.h"
#include "optimizer/plan/branch_order.h"
#include "optimizer/plan/parts.h"
#include "optimizer/plan/plan_memory.h"
#include "optimizer/plan/recompute.h"

namespace wick::opt {
namespace {

constexpr uint64_t kNarrowestBand = 256;
// About what the tables of a loaded method take for a call and its result.
constexpr uint64_t kBytesOfACall = 512;
// These keep loading quick.
constexpr uint64_t kMostBandsOfATensor = 256;
constexpr size_t kMostAddedCalls = 16384;
constexpr int kMostRecomputed = 32;

struct Candidate {
  Graph graph;
  uint64_t lower_bound = 0;
  bool has_parts = false;

  Status plan(Workshop& workshop) {
    join_in_place(graph);
    WICK_TRY(plan_memory(graph, workshop, lower_bound));
    if (!workshop.target().is_host) return Status::Ok;
    // Each spares a copy, but makes a source last longer or a `cat` start sooner, which can raise the peak.
    for (const auto spare : {read_through_sources, write_into_cats}) {
      std::optional<Graph> changed = spare(graph, workshop.target().band_bytes / 16);
      if (!changed) continue;
      Candidate other{std::move(*changed), 0, true};
      WICK_TRY(plan_memory(other.graph, workshop, other.lower_bound));
      if (other.graph.arena_bytes() <= graph.arena_bytes() || workshop.options().keeps_any_bands)
        *this = std::move(other);
    }
    return Status::Ok;
  }
  uint64_t cost() const { return saturating_add(graph.arena_bytes(), graph.nodes.size() * kBytesOfACall); }
};

uint64_t largest_result(const Graph& graph, bool is_dynamic) {
  uint64_t largest = 0;
  for (const Node& node : graph.nodes) {
    for_each_write(node, [&](VarId id) {
      if (graph.type(id).dynamic == is_dynamic) largest = std::max(largest, graph.type(id).nbytes());
    });
  }
  return largest;
}

class Scheduler {
 public:
  Scheduler(Graph graph, const Verifier& verifier, Workshop& workshop, uint64_t most_bytes)
      : graph_(std::move(graph)),
        verifier_(verifier),
        workshop_(workshop),
        options_(workshop.options()),
        most_bytes_(most_bytes) {}

  Status run(uint64_t& without_limit) {
    const uint64_t largest_static = largest_result(graph_, false);
    const uint64_t largest = std::max(largest_static, largest_result(graph_, true));
    // Fewer bands cost less time, and a sixteenth of a tensor is little. A small run may need only one.
    const uint64_t usual = options_.target.band_bytes;
    uint64_t band = std::max(std::clamp(largest / 16, usual, 6 * usual), largest / kMostBandsOfATensor);
    best_ = {graph_};
    WICK_TRY(best_.plan(workshop_));
    if (best_.has_parts) WICK_TRY(verifier_.check(best_.graph, "make_parts", diagnostic_of(workshop_)));
    if (best_.graph.arena_bytes() >= band || !fits()) WICK_TRY(try_branches());

    // A small run touches little memory with or without bands, so a dynamic tensor has to be very large.
    const bool is_large = options_.keeps_any_bands || (best_.cost() > least_saving() &&
                                                       (largest_static >= 2 * band || largest >= 64 * usual));
    // Bands that take too many calls are made wider.
    constexpr int kMostWidenings = 3;
    bool is_made = false;
    for (int tries = 0; is_large && !is_made && tries < kMostWidenings && largest >= 2 * band; ++tries) {
      WICK_TRY(try_bands(graph_, band, Aim::Speed, is_made));
      if (!is_made) band *= 4;
    }
    if (fits()) return Status::Ok;

    without_limit = best_.graph.arena_bytes();
    const uint64_t widest = std::min(band, largest / 2);
    const uint64_t narrowest = std::max(kNarrowestBand, largest / (4 * kMostBandsOfATensor));
    WICK_TRY(narrow_bands(graph_, widest, narrowest));
    std::optional<Graph> recomputing;
    WICK_TRY(try_recomputing(recomputing));
    return recomputing ? narrow_bands(*recomputing, widest, narrowest) : Status::Ok;
  }

  Candidate& best() { return best_; }

 private:
  enum class Aim : uint8_t { Speed, Limit };

  bool fits() const { return best_.graph.arena_bytes() <= most_bytes_; }

  // Bands cost some copies, and so a few percent of the time. A host does not miss a few bands' bytes.
  uint64_t least_saving() const {
    return std::max(best_.cost() / 8, options_.target.is_host ? 4 * options_.target.band_bytes : 0);
  }

  Status try_branches() {
    const std::vector<NodeId> order = order_by_branches(graph_);
    if (order.empty()) return Status::Ok;
    Candidate ordered{graph_};
    for (size_t i = 0; i < order.size(); ++i) ordered.graph.nodes[i] = graph_.nodes[order[i]];
    WICK_TRY(ordered.plan(workshop_));
    return ordered.cost() < best_.cost() ? take(std::move(ordered), "order_by_branches") : Status::Ok;
  }

  Status try_bands(const Graph& whole, uint64_t bytes, Aim aim, bool& is_made) {
    Candidate banded{whole};
    const uint64_t most_nodes =
        std::min<uint64_t>(whole.nodes.size() + kMostAddedCalls, options_.limits.instructions / 2);
    is_made = run_in_bands(banded.graph, bytes, static_cast<size_t>(most_nodes));
    if (!is_made) return Status::Ok;
    WICK_TRY(banded.plan(workshop_));
    const bool is_better = aim == Aim::Speed ? saturating_add(banded.cost(), least_saving()) < best_.cost() ||
                                                   options_.keeps_any_bands
                                             : banded.graph.arena_bytes() < best_.graph.arena_bytes();
    return is_better ? take(std::move(banded), "run_in_bands") : Status::Ok;
  }

  Status narrow_bands(const Graph& whole, uint64_t widest, uint64_t narrowest) {
    bool is_made = false;
    for (uint64_t band = widest; !fits() && band >= narrowest; band /= 2)
      WICK_TRY(try_bands(whole, band, Aim::Limit, is_made));
    return Status::Ok;
  }

  // Gives the graph that takes least without bands, if that computes something twice.
  Status try_recomputing(std::optional<Graph>& smallest) {
    uint64_t least = UINT64_MAX;
    Graph graph = graph_;
    for (int count = 0; count < kMostRecomputed && !fits() && recompute_past_peak(graph); ++count) {
      Candidate candidate{graph};
      WICK_TRY(candidate.plan(workshop_));
      if (candidate.graph.arena_bytes() >= least) continue;
      least = candidate.graph.arena_bytes();
      smallest = graph;
      if (least < best_.graph.arena_bytes()) WICK_TRY(take(std::move(candidate), "recompute_past_peak"));
    }
    return Status::Ok;
  }

  Status take(Candidate candidate, const char* pass) {
    WICK_TRY(verifier_.check(candidate.graph, pass, diagnostic_of(workshop_)));
    best_ = std::move(candidate);
    return Status::Ok;
  }

  const Graph graph_;
  const Verifier& verifier_;
  Workshop& workshop_;
  const Options& options_;
  uint64_t most_bytes_;
  Candidate best_;
};

}  // namespace

Status schedule(Graph& graph, const Verifier& verifier, Workshop& workshop, uint64_t most_bytes,
                ArenaSizes& sizes) {
  if (workshop.target().band_bytes == 0) return plan_memory(graph, workshop, sizes.lower_bound);
  Scheduler scheduler(std::move(graph), verifier, workshop, most_bytes);
  const Status status = scheduler.run(sizes.without_limit);
  graph = std::move(scheduler.best().graph);
  sizes.lower_bound = scheduler.best().lower_bound;
  return status;
}

}  // namespace wick::opt
