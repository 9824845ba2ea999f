#include "svm/cutting_plane.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "svm/sweep_schedule.hpp"

namespace softmanifold {

struct WorkingSet {
  struct Entry {
    Index mu;
    Cut cut;
  };

  ActiveSet set;
  std::vector<Entry> pool;  // The points that ids refer to.
  double first_c;           // The c at which the factorisation was begun.
};

namespace {

constexpr Index kBlank = ActiveSet::kBlank;
// Rounds without progress before giving up, once the violations are down to rounding and before.
constexpr int kIdleRoundsAtRounding = 25;
constexpr int kIdleRounds = 300;
// A point whose violation has fallen to this share of what it was waits for the next round.
constexpr double kStale = 0.3;
// A round asks for this many points in all, and half as many more as the working set holds.
constexpr Index kFewestOffers = 32;
constexpr Index kSmallestBatch = 16;
// Carrying the factorisation to a c this many times larger costs it three digits of orthogonality.
constexpr double kLongestStep = 1e3;
// The losses add up along a path, which begins anew once c has grown this much in all.
constexpr double kLongestPath = 1e6;

class CuttingPlane {
 public:
  CuttingPlane(Search& search, Index most_anchors)
      : search_(&search),
        problem_(&search.problem()),
        manifolds_(&problem_->manifolds()),
        hinge_(problem_->hinge(search.c())),
        iterate_(search.begin(Method::kCuttingPlane)),
        schedule_(search),
        offers_(manifolds_->count()),
        most_anchors_(most_anchors) {}

  void run() {
    const Solution* previous = search_->warm_start();
    double first_c = search_->c();
    if (previous != nullptr && can_resume(*previous)) {
      first_c = previous->working_set->first_c;
      resume(*previous);
    } else {
      start();
    }
    double record = kInfinity;
    double dual_record = -kInfinity;
    for (Index round = 0, idle = 0; !ask_manifolds() && separable_; ++round) {
      const std::vector<Candidate> candidates = collect_candidates();
      const double dual = 2 * iterate_.totals.sum() - iterate_.w.squaredNorm() -
                          hinge_.softness * iterate_.totals.squaredNorm();
      if (search_->best().gap < record / 2 || dual - dual_record > 1e-12 * std::abs(dual)) {
        record = search_->best().gap;
        dual_record = std::max(dual, dual_record);
        idle = 0;
      }
      const bool rounding = candidates.empty() || candidates.front().violation < 16 * noise_;
      if (++idle > (rounding ? kIdleRoundsAtRounding : kIdleRounds + round / 2)) {
        break;
      }
      set_.set_scales(manifolds_->feature_scales());
      if (schedule_.was_exact()) {
        // The pull has a rounding error of its own, and chasing it would only shake w.
        const Vector drift = iterate_.w - iterate_.pull();
        const bool matters = 4 * drift.squaredNorm() > search_->target_gap();
        set_.correct([this](Index id) { return field(id); }, static_cast<double>(matters) * drift);
      }
      insert_in_batches(candidates);
      if (is_full()) {
        return;
      }
    }
    search_->solution().working_set =
        std::make_shared<WorkingSet>(WorkingSet{std::move(set_), std::move(pool_), first_c});
  }

 private:
  struct Candidate {
    Index mu;
    Index id;
    double violation;
  };

  bool is_full() const { return set_.basis().cols() > most_anchors_; }

  double field(Index id) const {
    return pool_[id].cut.field(manifolds_->block(iterate_.fields, pool_[id].mu));
  }

  // The lowest field that manifold mu's points in the working set have or allow.
  double level(Index mu) const {
    const Index tail = set_.tail(mu);
    return tail == kBlank ? 1 - problem_->y()[mu] * iterate_.b : field(tail);
  }

  // Violations below this are rounding errors.
  double noise(Index mu, Index id) const {
    const bool crosses = id == kBlank || set_.tail(mu) == kBlank;
    return std::min(noise_, kEpsilon * norm_ * manifolds_->lengths()[mu]) / 4 +
           (crosses ? kEpsilon * std::abs(1 - problem_->y()[mu] * iterate_.b) / 2 : 0);
  }

  Index store(Index mu, Cut cut) {
    if (vacant_.empty()) {
      vacant_.push_back(static_cast<Index>(pool_.size()));
      pool_.emplace_back();
    }
    const Index id = vacant_.back();
    vacant_.pop_back();
    pool_[id] = {mu, std::move(cut)};
    return id;
  }

  // The signed point `id` less the tail of its chain. Subtracting coefficients, where they cover
  // the same rows, cancels the centre exactly.
  void difference(Index mu, Index id, VectorRef column) const {
    const Index tail = set_.tail(mu);
    const double y = problem_->y()[mu];
    column.setZero();
    if (id != kBlank && tail != kBlank && pool_[id].cut.first == pool_[tail].cut.first) {
      manifolds_->accumulate(manifolds_->first_row(mu) + pool_[id].cut.first,
                             pool_[id].cut.coefficients - pool_[tail].cut.coefficients, y, column);
      return;
    }
    for (const auto& [point, sign] : {std::pair{id, y}, std::pair{tail, -y}}) {
      if (point != kBlank) {
        const Cut& cut = pool_[point].cut;
        manifolds_->accumulate(manifolds_->first_row(mu) + cut.first, cut.coefficients, sign,
                               column);
      }
    }
  }

  void start() {
    set_.reset(Vector::Zero(manifolds_->n_features()), manifolds_->feature_scales(),
               manifolds_->count(), hinge_);
    if (problem_->fit_intercept()) {
      set_.fit_intercept(problem_->y(), manifolds_->typical_length(), 0);
    }
  }

  // Only the squared penalty has rows in the factorisation that change with c.
  bool can_resume(const Solution& previous) const {
    return previous.working_set && search_->c() <= kLongestStep * previous.c &&
           (hinge_.softness == 0 || search_->c() <= kLongestPath * previous.working_set->first_c);
  }

  // Takes over the working set of the last c, which is then of no further use.
  void resume(const Solution& previous) {
    set_ = std::move(previous.working_set->set);
    pool_ = std::move(previous.working_set->pool);
    const double factor =
        hinge_.cap < kInfinity ? search_->c() / previous.c : search_->warm_factor();
    set_.change_hinge(hinge_, factor, problem_->workers());
    read_working_set();
    problem_->sweep(iterate_, [](Index /*first*/, Index /*end*/, int /*thread*/) {});
    set_.correct([this](Index id) { return field(id); }, iterate_.w - iterate_.pull());
  }

  void read_working_set() {
    iterate_.w = set_.point();
    iterate_.b = set_.intercept();
    iterate_.z.setZero();
    iterate_.totals.setZero();
    std::vector<bool> used(pool_.size(), false);
    set_.for_each([&](Index mu, Index id, double weight) {
      if (id != kBlank) {
        const Cut& cut = pool_[id].cut;
        manifolds_->block(iterate_.z, mu).segment(cut.first, cut.coefficients.size()) +=
            weight * cut.coefficients;
        iterate_.totals[mu] += weight;
        used[id] = true;
      }
    });
    vacant_.clear();
    for (Index id = 0; id < static_cast<Index>(pool_.size()); ++id) {
      if (!used[id]) {
        vacant_.push_back(id);
      }
    }
  }

  // Returns whether the search is over.
  bool ask_manifolds() {
    read_working_set();
    // A few large manifolds must each offer many points, or every insertion would cost a sweep.
    const Index count = 1 + (kFewestOffers + set_.basis().cols() / 2) / manifolds_->count();
    const Problem::Visit offer = [&](Index first, Index end, int /*thread*/) {
      if (manifolds_->are_asked()) {
        manifolds_->find_lowest(first, end, iterate_.fields, iterate_.lowest);
      }
      for (Index mu = first; mu < end; ++mu) {
        const auto fields = manifolds_->block(iterate_.fields, mu);
        offers_[mu].clear();
        manifolds_->worst_points(mu, fields, count, level(mu), offers_[mu]);
        iterate_.lowest[mu] = offers_[mu].front().field(fields);
      }
    };
    // A rough sweep only nominates points, each checked on the data before it is inserted. It
    // leaves the pull as it finds it, and the working set's is w.
    iterate_.pulls << iterate_.w, Vector::Zero(iterate_.w.size());
    const bool over = schedule_.sweep(iterate_, offer, !separable_);
    noise_ = field_noise(*manifolds_, iterate_.w);
    norm_ = iterate_.w.norm();
    return over;
  }

  // The violated points, worst first.
  std::vector<Candidate> collect_candidates() {
    std::vector<Candidate> candidates;
    for (Index mu = 0; mu < manifolds_->count(); ++mu) {
      const double ceiling = level(mu);
      for (Cut& cut : offers_[mu]) {
        const double violation = ceiling - cut.field(manifolds_->block(iterate_.fields, mu));
        if (violation > noise(mu, 0)) {
          candidates.push_back({mu, store(mu, std::move(cut)), violation});
        }
      }
      // A manifold at its cap that has cleared the margin must give weight back.
      const double surplus = ceiling - (1 - problem_->y()[mu] * iterate_.b);
      if (hinge_.cap < kInfinity && surplus > noise(mu, kBlank)) {
        candidates.push_back({mu, kBlank, surplus});
      }
    }
    std::stable_sort(candidates.begin(), candidates.end(),
                     [](const auto& a, const auto& b) { return a.violation > b.violation; });
    return candidates;
  }

  void insert_in_batches(const std::vector<Candidate>& candidates) {
    for (auto first = candidates.begin(); first != candidates.end() && separable_ && !is_full();) {
      const auto size = static_cast<double>(set_.basis().rows() + set_.basis().cols());
      search_->require_memory(3 * size * static_cast<double>(set_.basis().cols()));
      // Rechecking a batch after each insertion should cost less than the insertion.
      const Index width = std::min<Index>(std::max(kSmallestBatch, set_.basis().cols() / 4),
                                          candidates.end() - first);
      insert_batch({first, first + width});
      first += width;
    }
  }

  // Inserts whichever is most violated at the time, which saves dropping many again later.
  void insert_batch(const std::vector<Candidate>& batch) {
    const auto width = static_cast<Index>(batch.size());
    columns_.resize(manifolds_->n_features(), width);
    std::vector<Index> relative_to(width, kBlank - 1);
    std::vector<bool> waiting(width, true);
    while (separable_ && !is_full()) {
      Index worst = -1;
      double largest = 0;
      for (Index i = 0; i < width; ++i) {
        if (!waiting[i]) {
          continue;
        }
        const auto& [mu, id, at_first] = batch[i];
        if (relative_to[i] != set_.tail(mu)) {
          relative_to[i] = set_.tail(mu);
          difference(mu, id, columns_.col(i));
        }
        const double violation = set_.violation(mu, id, columns_.col(i));
        waiting[i] = violation > noise(mu, id);
        if (waiting[i] && violation > std::max(largest, kStale * at_first)) {
          worst = i;
          largest = violation;
        }
      }
      if (worst < 0) {
        return;
      }
      waiting[worst] = false;
      separable_ = set_.insert(batch[worst].mu, batch[worst].id, columns_.col(worst));
      problem_->workers().poll();
    }
  }

  Search* search_;
  Problem* problem_;
  Manifolds* manifolds_;
  Hinge hinge_;
  Iterate iterate_;
  SweepSchedule schedule_;
  ActiveSet set_;
  bool separable_ = true;
  std::vector<WorkingSet::Entry> pool_;
  std::vector<Index> vacant_;
  std::vector<std::vector<Cut>> offers_;
  Index most_anchors_;
  Matrix columns_;
  double noise_ = 0;
  double norm_ = 0;
};

}  // namespace

void run_cutting_plane(Search& search, Index most_anchors) {
  CuttingPlane(search, most_anchors).run();
}

}  // namespace softmanifold
