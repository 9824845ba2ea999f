#include "theory/sphere.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "theory/gaussian.hpp"

namespace softmanifold::theory {

namespace {

// The integrals of 1, t₀ and t₀² over a range of t₀.
struct Strip {
  Lanes mass;
  Lanes first;
  Lanes second;
};

// Those below an edge, as a whole of 0 or 1 and a signed tail, so that a small tail keeps its
// digits.
struct Below {
  Below() = default;
  explicit Below(const Lanes& edge) : whole(edge.max(0.0).min(1.0).ceil()) {
    const Tails tails(edge);
    tail = {(1 - 2 * whole) * tails.mass, -tails.first, (1 - 2 * whole) * tails.second};
  }

  Strip from(const Below& lower, const Lanes& weight) const {
    return {weight * (whole - lower.whole + tail.mass - lower.tail.mass),
            weight * (tail.first - lower.tail.first),
            weight * (whole - lower.whole + tail.second - lower.tail.second)};
  }

  Lanes whole = Lanes::Zero();
  Strip tail{Lanes::Zero(), Lanes::Zero(), Lanes::Zero()};
};

// The lengths t at which a quadrature must break, in order: around layers too thin for a panel.
class Breaks {
 public:
  Breaks(const Felt& felt, double radius) {
    // Draws turn from embedded to touching within γR of t = drive·R, a step at the soft capacity.
    add_layer(felt.drive * radius, felt.gamma() * radius);
    if (felt.ck > 0 && felt.kappa() < kFar) {
      add_layer(interior_layer(felt, radius), 1 / radius);
    }
    if (felt.cap < kInfinity) {
      places_[count_++] = felt.cap * radius;
      add_layer(capped_layer(felt, radius), 1 / radius);
    }
    std::partial_sort(places_.data(), places_.data() + count_, places_.data() + count_);
  }

  const double* begin() const { return places_.data(); }
  const double* end() const { return places_.data() + count_; }

 private:
  void add_layer(double middle, double width) {
    if (width < 0.625) {
      for (const double distance : {-kFar, -4.0, 0.0, 4.0, kFar}) {
        places_[count_++] = middle + distance * width;
      }
    }
  }

  std::array<double, 16> places_{};
  std::size_t count_ = 0;
};

}  // namespace

// One regime of Note 8, in which, with d = t₀ - Rt,
//
//     λ = (drive - γd) / (1 + γR²),    h = ((1 + R²)·drive + (1 - γ)d) / (1 + γR²).
//
// That is the touching regime; with R = 0 it is the embedded one, and with γ = 0 λ is at a cap.
// Sums are kept for λ and h rather than for the powers of d, which would cancel at large R√D.
class RegimeSums {
 public:
  RegimeSums(const Coupling& coupling, double radius)
      : radius_(radius),
        stretch_(1 + radius * radius),
        softness_(1 / (1 + coupling.gamma() * radius * radius)),
        drive_(coupling.drive * softness_),
        gamma_(coupling.gamma() * softness_),
        complement_(coupling.complement() * softness_) {}

  // Adds nodes t, given their weighted integrals over the regime.
  void add(const Lanes& t, const Strip& strip) {
    const auto& [mass, first, second] = strip;
    const Lanes reach = radius_ * t;
    const Lanes dual = drive_ + gamma_ * reach;
    const Lanes field = stretch_ * drive_ - complement_ * reach;
    const Lanes dual_sum = dual * mass - gamma_ * first;
    const Lanes dual_t0 = dual * first - gamma_ * second;
    mass_ += mass.sum();
    dual_ += dual_sum.sum();
    dual_square_ += (dual * dual_sum - gamma_ * dual_t0).sum();
    dual_field_ += (field * dual_sum + complement_ * dual_t0).sum();
    const Lanes field_sum = field * mass + complement_ * first;
    field_ += field_sum.sum();
    field_square_ +=
        (field * field_sum + complement_ * (field * first + complement_ * second)).sum();
  }

  void add_to(SphereMoments& moments) const {
    Averages& total = moments.averages;
    moments.dual += dual_;
    // As h = d + (1 + R²)λ, the derivatives by γ need no further sums. The integrands are
    // continuous across the regimes, so their moving boundaries contribute nothing.
    const double dual_by_gamma = softness_ * (dual_square_ - dual_field_);
    total.displacement.value += stretch_ * dual_square_;
    total.displacement.by_drive += 2 * stretch_ * softness_ * dual_;
    total.displacement.by_gamma += 2 * stretch_ * dual_by_gamma;
    total.overlap.value += dual_field_;
    total.overlap.by_drive += softness_ * (field_ + stretch_ * dual_);
    total.overlap.by_gamma += stretch_ * dual_by_gamma + softness_ * (dual_field_ - field_square_);
  }

  // The first or second moment of λ, and of the lowest field's shortfall from a margin.
  double dual(int power) const { return power == 1 ? dual_ : dual_square_; }
  double shortfall(double margin, int power) const {
    const double mean = margin * mass_ - field_;
    return std::max(0.0, power == 1 ? mean : margin * (mean - field_) + field_square_);
  }

 private:
  double radius_;
  double stretch_;
  double softness_;
  double drive_;
  double gamma_;
  double complement_;
  double mass_ = 0;
  double dual_ = 0;
  double dual_square_ = 0;
  double dual_field_ = 0;
  double field_ = 0;
  double field_square_ = 0;
};

struct SphereAverages::Regimes {
  Felt felt;
  double radius;
  RegimeSums touching{felt, radius};
  RegimeSums embedded{felt, 0};
  Coupling at_cap{felt.cap < kInfinity ? felt.cap : 0, 0};
  RegimeSums capped_touching{at_cap, radius};
  RegimeSums capped_embedded{at_cap, 0};
  double embedded_square = 0;  // <t²> over the embedded draws, where v = 0.

  void add(const Lanes& t, const Lanes& weight) {
    const Joints<Lanes> joints(felt, radius, t);
    Below capped;
    if (felt.cap < kInfinity) {
      capped = Below(joints.capped);
      const Lanes spread = is_positive(joints.left);
      capped_touching.add(t, capped.from({}, weight * spread));
      add_embedded(capped_embedded, t, capped.from({}, weight * (1 - spread)));
    }
    const Below edge(joints.embedded);
    add_embedded(embedded, t, edge.from(capped, weight));
    touching.add(t, Below(joints.interior).from(edge, weight));
  }

  void add_embedded(RegimeSums& sums, const Lanes& t, const Strip& strip) {
    sums.add(t, strip);
    embedded_square += (strip.mass * t.square()).sum();
  }
};

SphereAverages::SphereAverages(double radius, double dim) : radius_(radius) {
  if (radius == 0) {
    return;
  }
  const Measure& chi = chi_.emplace(Measure::chi(dim));
  for (std::size_t i = 0; i < chi.masses().size(); ++i) {
    // Touching draws count R² times more than their mass.
    if (chi.masses()[i] * (1 + radius * radius) > 1e-18 * std::min(dim, 1.0)) {
      first_panel_ = panels_.empty() ? i : first_panel_;
      chi.append_nodes(chi.edges()[i], chi.edges()[i + 1], panels_.emplace_back());
    }
  }
}

SphereAverages::Regimes SphereAverages::sum_regimes(const Felt& felt) const {
  Regimes sums{felt, radius_};
  if (!chi_) {
    sums.add(Lanes::Zero(), Lanes::Constant(1.0 / kPanelNodes));
    return sums;
  }
  const Breaks breaks(felt, radius_);
  const auto add = [&](const Rule& nodes) {
    for (std::size_t start = 0; start < nodes.size(); start += kPanelNodes) {
      Lanes t;
      Lanes weight;
      for (int i = 0; i < kPanelNodes; ++i) {
        t[i] = nodes[start + i].position;
        weight[i] = nodes[start + i].weight;
      }
      sums.add(t, weight);
    }
  };
  Rule nodes;
  for (std::size_t i = 0; i < panels_.size(); ++i) {
    double lower = chi_->edges()[first_panel_ + i];
    const double upper = chi_->edges()[first_panel_ + i + 1];
    nodes.clear();
    for (const double t : breaks) {
      if (t > lower && t < upper) {
        chi_->append_nodes(lower, t, nodes);
        lower = t;
      }
    }
    if (!nodes.empty()) {
      chi_->append_nodes(lower, upper, nodes);
    }
    add(nodes.empty() ? panels_[i] : nodes);
  }
  return sums;
}

SphereMoments SphereAverages::moments(const Felt& felt) const {
  const Regimes sums = sum_regimes(felt);
  SphereMoments total;
  total.averages.displacement.value = sums.embedded_square;
  for (const RegimeSums* regime :
       {&sums.touching, &sums.embedded, &sums.capped_touching, &sums.capped_embedded}) {
    regime->add_to(total);
  }
  return total;
}

double SphereAverages::slack_moment(const Felt& felt, int power) const {
  const Regimes sums = sum_regimes(felt);
  if (felt.cap < kInfinity) {
    return (sums.capped_touching.shortfall(felt.drive, power) +
            sums.capped_embedded.shortfall(felt.drive, power)) /
           std::pow(felt.unit, power);
  }
  return (sums.touching.dual(power) + sums.embedded.dual(power)) /
         std::pow(felt.ck * felt.unit, power);
}

}  // namespace softmanifold::theory
