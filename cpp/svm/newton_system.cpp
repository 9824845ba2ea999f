#include "svm/newton_system.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/cholesky.hpp"

namespace softmanifold {

namespace {

// Products of rows lose features this much smaller than the largest; products of columns do not.
constexpr double kUneven = 1e-3;
constexpr Index kAffordableFeatures = 3000;
constexpr Index kMostChangesPerRow = 8;

// The axis that the normal takes away, or −1.
Index pivot_of(const Curvature& curvature) {
  Index pivot = -1;
  if (curvature.normal.size() > 0) {
    curvature.normal.cwiseAbs().maxCoeff(&pivot);
  }
  return pivot;
}

// A weight too small to move the point leaves the root 0, and then the pivot has no row to lose.
Index n_rows(const Curvature& curvature) {
  const Index pivot = pivot_of(curvature);
  return (curvature.root.array() > 0).count() - (pivot >= 0 && curvature.root[pivot] > 0 ? 1 : 0) +
         curvature.columns.cols();
}

void write_rows(const Manifolds& manifolds, Index mu, const Curvature& curvature,
                double intercept_scale, const std::function<VectorRef()>& next_row) {
  const Index n = manifolds.n_features();
  const Index n_shifted = manifolds.shape(mu).n_shifted();
  const auto add = [&](Index first, const ConstVectorRef& coefficients, VectorRef row) {
    manifolds.accumulate(manifolds.first_row(mu) + first, coefficients, 1, row.head(n));
    row[n] += intercept_scale *
              coefficients.head(std::clamp<Index>(n_shifted - first, 0, coefficients.size())).sum();
  };
  for (Index j = 0; j < curvature.columns.cols(); ++j) {
    add(0, curvature.columns.col(j), next_row().setZero());
  }
  // The reflection that takes the normal to one axis takes the other axes to a basis of the rest.
  const Index pivot = pivot_of(curvature);
  Vector shared;
  if (pivot >= 0 && n_rows(curvature) > curvature.columns.cols()) {
    const double peak = std::abs(curvature.normal[pivot]);
    Vector reflector = curvature.normal;
    reflector[pivot] += std::copysign(1.0, reflector[pivot]);
    shared.setZero(n + 1);
    add(0, reflector.cwiseProduct(curvature.root) / (1 + peak), shared);
  }
  for (Index i = 0; i < curvature.root.size(); ++i) {
    if (curvature.root[i] > 0 && i != pivot) {
      VectorRef row = next_row();
      row.setZero();
      add(i, curvature.root.segment(i, 1), row);
      if (pivot >= 0) {
        row -= curvature.normal[i] * shared;
      }
    }
  }
}

bool has_uneven_features(const Manifolds& manifolds) {
  const auto scales = manifolds.feature_scales().array();
  return (scales > 0 && scales < kUneven * scales.maxCoeff()).any();
}

}  // namespace

NewtonSystem::NewtonSystem(Search& search, const Manifolds& manifolds, double intercept_scale)
    : search_(&search), manifolds_(&manifolds), intercept_scale_(intercept_scale) {}

Vector NewtonSystem::solve(DualUpdate& update, double k, const Iterate& iterate, const Vector& g) {
  if (manifolds_->are_points()) {
    return solve_for_points(update.stiffnesses(), g);
  }
  curvatures_.resize(manifolds_->count());
  search_->problem().for_each([&](Index first, Index end, int thread) {
    for (Index mu = first; mu < end; ++mu) {
      curvatures_[mu] =
          iterate.totals[mu] > 0 ? update.curvature(mu, thread, k, iterate) : Curvature{};
    }
  });
  Index rank = 0;
  for (const Curvature& curvature : curvatures_) {
    rank += n_rows(curvature);
  }
  const WriteRows write = [&](const auto& next_row) {
    for (Index mu = 0; mu < manifolds_->count(); ++mu) {
      write_rows(*manifolds_, mu, curvatures_[mu], intercept_scale_, next_row);
    }
  };
  if (!suits_features(rank)) {
    return solve_by_rows(write, rank, k, g);
  }
  search_->require_memory(static_cast<double>(g.size()) *
                          static_cast<double>(g.size() + kPanelWidth));
  Matrix gram = Matrix::Zero(g.size(), g.size());
  add_rows(gram, write, 1);
  return solve_by_features(std::move(gram), k, g);
}

// Points that are free to move all have the same stiffness, which takes the place of 1/k.
Vector NewtonSystem::solve_for_points(const Vector& stiffnesses, const Vector& g) {
  in_gram_.resize(stiffnesses.size());
  std::vector<Index> active;
  std::vector<Index> entering;
  std::vector<Index> leaving;
  for (Index mu = 0; mu < stiffnesses.size(); ++mu) {
    const bool is_active = stiffnesses[mu] > 0;
    if (is_active) {
      active.push_back(mu);
    }
    if (is_active != in_gram_[mu]) {
      (is_active ? entering : leaving).push_back(mu);
    }
  }
  const auto rank = static_cast<Index>(active.size());
  if (rank == 0) {
    return g;
  }
  const double k = 1 / stiffnesses[active.front()];
  if (!suits_features(rank)) {
    return solve_by_rows(write_points(std::move(active)), rank, k, g);
  }
  search_->require_memory(static_cast<double>(g.size()) *
                          static_cast<double>(2 * g.size() + kPanelWidth));
  for (const auto* changed : {&entering, &leaving}) {
    for (const Index mu : *changed) {
      in_gram_[mu].flip();
    }
  }
  // Each row that has left leaves its rounding error behind.
  const auto n_changed = static_cast<Index>(entering.size() + leaving.size());
  n_changes_ += n_changed;
  if (n_changed >= rank || n_changes_ > kMostChangesPerRow * rank) {
    gram_.setZero(g.size(), g.size());
    add_rows(gram_, write_points(std::move(active)), 1);
    n_changes_ = 0;
  } else {
    add_rows(gram_, write_points(std::move(entering)), 1);
    add_rows(gram_, write_points(std::move(leaving)), -1);
  }
  return solve_by_features(gram_, k, g);
}

NewtonSystem::WriteRows NewtonSystem::write_points(std::vector<Index> points) const {
  return [this, points = std::move(points)](const auto& next_row) {
    const Index n = manifolds_->n_features();
    for (const Index mu : points) {
      VectorRef row = next_row();
      manifolds_->copy_row(mu, 0, row.head(n));
      row[n] = intercept_scale_;
    }
  };
}

bool NewtonSystem::suits_features(Index rank) const {
  const Index size = manifolds_->n_features() + 1;
  return rank >= size || (size <= kAffordableFeatures && has_uneven_features(*manifolds_));
}

void NewtonSystem::add_rows(Matrix& gram, const WriteRows& write, double sign) const {
  Workers& workers = search_->problem().workers();
  Matrix panel(gram.rows(), kPanelWidth);
  Index n_written = 0;
  write([&]() -> VectorRef {
    if (n_written == kPanelWidth) {
      add_outer_products(gram, panel, sign, workers);
      n_written = 0;
    }
    return panel.col(n_written++);
  });
  add_outer_products(gram, panel.leftCols(n_written), sign, workers);
}

Vector NewtonSystem::solve_by_features(Matrix gram, double k, const Vector& g) const {
  gram.diagonal().array() += k;
  factorize(gram, search_->problem().workers());
  Vector x = k * g;
  solve_factorized(gram, x);
  return x;
}

// The Woodbury identity.
Vector NewtonSystem::solve_by_rows(const WriteRows& write, Index rank, double k,
                                   const Vector& g) const {
  Workers& workers = search_->problem().workers();
  search_->require_memory(static_cast<double>(rank) * static_cast<double>(rank + g.size()));
  Matrix rows(g.size(), rank);
  Index n_written = 0;
  write([&]() -> VectorRef {
    workers.poll();
    return rows.col(n_written++);
  });
  Matrix system = k * Matrix::Identity(rank, rank);
  for (Index start = 0; start < g.size(); start += kPanelWidth) {
    add_inner_products(system, rows.middleRows(start, std::min(kPanelWidth, g.size() - start)), 1,
                       workers);
  }
  factorize(system, workers);
  Vector multipliers = rows.transpose() * g;
  solve_factorized(system, multipliers);
  return g - rows * multipliers;
}

}  // namespace softmanifold
