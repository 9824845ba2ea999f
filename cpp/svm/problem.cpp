#include "svm/problem.hpp"

#include <algorithm>
#include <new>
#include <utility>

namespace softmanifold {

namespace {
// A run of manifolds is about this many entries, so that it is still in cache when it is added.
constexpr Index kRunEntries = 1U << 12U;
constexpr Index kFewestRunRows = 16;
}  // namespace

Problem::Problem(Manifolds& manifolds, Vector y, Penalty penalty, bool fit_intercept,
                 Workers& workers)
    : manifolds_(&manifolds),
      blocks_(dynamic_cast<const Blocks*>(&manifolds)),
      stored_(dynamic_cast<const StoredManifolds*>(&manifolds)),
      lazy_(dynamic_cast<LazyManifolds*>(&manifolds)),
      workers_(&workers),
      y_(std::move(y)),
      row_labels_(manifolds.n_rows()),
      penalty_(penalty),
      fit_intercept_(fit_intercept),
      partial_pulls_(manifolds.n_features(),
                     lazy_ == nullptr ? n_pulls() * manifolds.n_chunks() : 0) {
  for (Index mu = 0; mu < manifolds.count(); ++mu) {
    manifolds.block(row_labels_, mu).setConstant(y_[mu]);
  }
}

Hinge Problem::hinge(double c) const {
  return penalty_ == Penalty::kSquared ? Hinge{1, 1 / c, kInfinity} : Hinge{1, 0, c / 2};
}

double Problem::trivial_intercept() const {
  if (!fit_intercept_) {
    return 0;
  }
  const double mean = y_.mean();
  return penalty_ == Penalty::kSquared || mean == 0 ? mean : std::copysign(1.0, mean);
}

Iterate Problem::origin() const {
  const Vector by_row = Vector::Zero(manifolds_->n_rows());
  const Vector by_manifold = Vector::Zero(manifolds_->count());
  const Index n = manifolds_->n_features();
  return {Vector::Zero(n), 0,           by_row,      by_manifold,
          by_row,          by_manifold, by_manifold, Matrix::Zero(n, 2)};
}

void Problem::for_each(const Visit& visit) const {
  workers_->run(manifolds_->n_chunks(), [&](Index chunk, int thread) {
    visit(manifolds_->chunk_start(chunk), manifolds_->chunk_start(chunk + 1), thread);
  });
}

template <class Scalar, class VisitRun>
void Problem::stream_chunk(Index chunk, RowStream<Scalar>& stream, const VisitRun& visit) const {
  const Index last = stored_->chunk_start(chunk + 1);
  const Index offset = stored_->first_row(stored_->chunk_start(chunk));
  const Index length =
      stored_->are_points() ? std::max(kFewestRunRows, kRunEntries / stored_->n_features()) : 1;
  for (Index first = stored_->chunk_start(chunk); first < last; first += length) {
    const Index end = std::min(first + length, last);
    const Index start = stored_->first_row(first);
    stream.multiply_through(stored_->first_row(end) - 1 - offset);
    const auto coefficients = visit(first, end);
    for (Index i = 0; i < coefficients.size(); ++i) {
      stream.add(start + i - offset, static_cast<Scalar>(coefficients[i]),
                 pull_column(row_labels_[start + i]));
    }
  }
  stream.finish();
}

void Problem::sweep(Iterate& iterate, const Visit& update) {
  if (lazy_ != nullptr) {
    compute_fields(iterate.w, iterate.fields);
    for_each(update);
    compute_pulls(iterate);
    return;
  }
  // The fields of w = 0 need no pass, and its pull reads only the rows that have a coefficient.
  if (stored_ == nullptr || (iterate.w.array() == 0).all()) {
    compute_fields(iterate.w, iterate.fields);
    iterate.pulls.setZero();
    add_block_pulls(iterate, iterate.z, update);
    return;
  }
  iterate.pulls.setZero();
  add_pulls(iterate, [&](Index chunk, int thread, Eigen::Ref<Matrix> pulls) {
    const Index start = stored_->chunk_start(chunk);
    RowStream<double> stream(&stored_->rows()[stored_->first_row(start)], iterate.w,
                             rows_of(iterate.fields, start, stored_->chunk_start(chunk + 1)),
                             pulls.data(), stored_->origin().data());
    stream_chunk(chunk, stream, [&](Index first, Index end) {
      const auto labels = rows_of(row_labels_, first, end);
      rows_of(iterate.fields, first, end).array() *= labels.array();
      update(first, end, thread);
      compute_excess(first, end, iterate);
      return labels.cwiseProduct(rows_of(iterate.z, first, end));
    });
  });
}

bool Problem::fit_rough_copy(double most_bytes) {
  if (stored_ == nullptr ||
      (rough_ ? rough_->n_bytes() : RoughRows::n_bytes(stored_->rows(), stored_->n_features())) >
          most_bytes) {
    rough_.reset();
  } else if (!rough_) {
    try {
      rough_ = std::make_unique<RoughRows>(stored_->rows(), stored_->n_features(),
                                           stored_->origin().data(), stored_->typical_length(),
                                           *workers_);
    } catch (const std::bad_alloc&) {
      return false;
    }
  }
  return has_rough_copy();
}

void Problem::compute_fields_roughly(const Vector& w, Vector& fields) const {
  const RoughRows::Narrowed x = rough_->narrow(w);
  Eigen::VectorXf products(fields.size());
  for_each([&](Index first, Index end, int /*thread*/) {
    multiply_rows(&rough_->row(stored_->first_row(first)), x.entries,
                  rows_of(products, first, end));
  });
  fields = x.unit * row_labels_.cwiseProduct(rough_->units()).cwiseProduct(products.cast<double>());
}

void Problem::sweep_roughly(Iterate& iterate, const Vector& change, const Visit& update) {
  const RoughRows& rough = *rough_;
  const RoughRows::Narrowed x = rough.narrow(change);
  // This keeps the sums near 1, well inside the range of float32.
  const double pull_unit = std::max(iterate.totals.maxCoeff(), 1e-200) * stored_->typical_length();
  Eigen::VectorXf products(iterate.z.size());
  Vector last_z(iterate.z.size());
  add_pulls(iterate, [&](Index chunk, int thread, Eigen::Ref<Matrix> pulls) {
    const Index start = stored_->chunk_start(chunk);
    Eigen::MatrixXf sums = Eigen::MatrixXf::Zero(rough.width(), n_pulls());
    RowStream<float> stream(&rough.row(stored_->first_row(start)), x.entries,
                            rows_of(products, start, stored_->chunk_start(chunk + 1)), sums.data());
    stream_chunk(chunk, stream, [&](Index first, Index end) {
      const auto factors =
          rows_of(row_labels_, first, end).cwiseProduct(rows_of(rough.units(), first, end));
      rows_of(iterate.fields, first, end) +=
          x.unit * factors.cwiseProduct(rows_of(products, first, end).cast<double>());
      rows_of(last_z, first, end) = rows_of(iterate.z, first, end);
      update(first, end, thread);
      compute_excess(first, end, iterate);
      return (1 / pull_unit) *
             factors.cwiseProduct(rows_of(iterate.z, first, end) - rows_of(last_z, first, end));
    });
    pulls = pull_unit * sums.topRows(change.size()).cast<double>();
  });
}

void Problem::compute_fields(const Vector& w, Vector& fields) const {
  if (lazy_ != nullptr) {
    fields = lazy_->multiply(w);
  } else if ((w.array() == 0).all()) {
    fields.setZero();
  } else {
    for_each([&](Index first, Index end, int /*thread*/) {
      blocks_->multiply(first, w, rows_of(fields, first, end));
    });
  }
  fields.array() *= row_labels_.array();
}

void Problem::compute_pulls(Iterate& iterate) {
  if (lazy_ == nullptr) {
    iterate.pulls.setZero();
    add_block_pulls(iterate, iterate.z, visit_nothing);
    return;
  }
  for_each([&](Index first, Index end, int /*thread*/) { compute_excess(first, end, iterate); });
  for (int column = 0; column < n_pulls(); ++column) {
    iterate.pulls.col(column) =
        lazy_->multiply_transposed(signed_z(iterate.z, 0, y_.size(), column));
  }
}

void Problem::update_pulls(Iterate& iterate, const Vector& last_z) {
  add_block_pulls(iterate, iterate.z - last_z, visit_nothing);
}

Vector Problem::signed_z(const Vector& z, Index first, Index end, int column) const {
  const double lowest = fit_intercept_ && column == 1 ? 0 : -1;
  const double highest = fit_intercept_ && column == 0 ? 0 : 1;
  return rows_of(row_labels_, first, end)
      .cwiseMax(lowest)
      .cwiseMin(highest)
      .cwiseProduct(rows_of(z, first, end));
}

void Problem::compute_excess(Index first, Index end, Iterate& iterate) const {
  // A point is its own anchor.
  for (Index mu = first; mu < end && !manifolds_->are_points(); ++mu) {
    iterate.excess[mu] =
        iterate.totals[mu] > 0
            ? std::max(0.0,
                       manifolds_->excess(mu, manifolds_->block(iterate.z, mu), iterate.totals[mu],
                                          manifolds_->block(iterate.fields, mu)))
            : 0;
  }
}

void Problem::add_block_pulls(Iterate& iterate, const Vector& z, const Visit& before) {
  add_pulls(iterate, [&](Index chunk, int thread, Eigen::Ref<Matrix> pulls) {
    const Index first = manifolds_->chunk_start(chunk);
    const Index end = manifolds_->chunk_start(chunk + 1);
    before(first, end, thread);
    compute_excess(first, end, iterate);
    for (int column = 0; column < n_pulls(); ++column) {
      blocks_->accumulate(first, 0, signed_z(z, first, end, column), 1, pulls.col(column));
    }
  });
}

void Problem::add_pulls(Iterate& iterate, const PullOfChunk& pull_of_chunk) {
  workers_->run(manifolds_->n_chunks(), [&](Index chunk, int thread) {
    auto pulls = partial_pulls_.middleCols(n_pulls() * chunk, n_pulls());
    pulls.setZero();
    pull_of_chunk(chunk, thread, pulls);
  });
  for (Index chunk = 0; chunk < manifolds_->n_chunks(); ++chunk) {
    iterate.pulls.leftCols(n_pulls()) += partial_pulls_.middleCols(n_pulls() * chunk, n_pulls());
  }
}

}  // namespace softmanifold
