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
      workers_(&workers),
      y_(std::move(y)),
      row_labels_(manifolds.n_rows()),
      penalty_(penalty),
      fit_intercept_(fit_intercept),
      partial_pulls_(manifolds.n_features(),
                     manifolds.is_divisible() ? n_pulls() * manifolds.n_chunks() : 0) {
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
  const Index last = manifolds_->chunk_start(chunk + 1);
  const Index offset = manifolds_->first_row(manifolds_->chunk_start(chunk));
  Index length = manifolds_->are_asked() ? manifolds_->count() : 1;
  if (manifolds_->are_points()) {
    length = std::max(kFewestRunRows, kRunEntries / manifolds_->n_features());
  }
  for (Index first = manifolds_->chunk_start(chunk); first < last; first += length) {
    const Index end = std::min(first + length, last);
    const Index start = manifolds_->first_row(first);
    stream.multiply_through(manifolds_->first_row(end) - 1 - offset);
    const auto coefficients = visit(first, end);
    for (Index i = 0; i < coefficients.size(); ++i) {
      stream.add(start + i - offset, static_cast<Scalar>(coefficients[i]),
                 pull_column(row_labels_[start + i]));
    }
  }
  stream.finish();
}

void Problem::sweep(Iterate& iterate, const Visit& update) {
  // The fields of w = 0 need no pass, and its pull reads only the rows that have a coefficient.
  if (!manifolds_->is_stored() || (iterate.w.array() == 0).all()) {
    compute_fields(iterate.w, iterate.fields);
    for_each(update);
    compute_pulls(iterate);
    return;
  }
  iterate.pulls.setZero();
  add_pulls(iterate, [&](Index chunk, int thread, Eigen::Ref<Matrix> pulls) {
    const Index start = manifolds_->chunk_start(chunk);
    RowStream<double> stream(&manifolds_->rows()[manifolds_->first_row(start)], iterate.w,
                             rows_of(iterate.fields, start, manifolds_->chunk_start(chunk + 1)),
                             pulls.data(), manifolds_->origin().data());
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
  if (!manifolds_->is_stored() ||
      (rough_ ? rough_->n_bytes()
              : RoughRows::n_bytes(manifolds_->rows(), manifolds_->n_features())) > most_bytes) {
    rough_.reset();
  } else if (!rough_) {
    try {
      rough_ = std::make_unique<RoughRows>(manifolds_->rows(), manifolds_->n_features(),
                                           manifolds_->origin().data(),
                                           manifolds_->typical_length(), *workers_);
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
    multiply_rows(&rough_->row(manifolds_->first_row(first)), x.entries,
                  rows_of(products, first, end));
  });
  fields = x.unit * row_labels_.cwiseProduct(rough_->units()).cwiseProduct(products.cast<double>());
}

void Problem::sweep_roughly(Iterate& iterate, const Vector& change, const Visit& update) {
  const RoughRows& rough = *rough_;
  const RoughRows::Narrowed x = rough.narrow(change);
  // This keeps the sums near 1, well inside the range of float32.
  const double pull_unit =
      std::max(iterate.totals.maxCoeff(), 1e-200) * manifolds_->typical_length();
  Eigen::VectorXf products(iterate.z.size());
  Vector last_z(iterate.z.size());
  add_pulls(iterate, [&](Index chunk, int thread, Eigen::Ref<Matrix> pulls) {
    const Index start = manifolds_->chunk_start(chunk);
    Eigen::MatrixXf sums = Eigen::MatrixXf::Zero(rough.width(), n_pulls());
    RowStream<float> stream(&rough.row(manifolds_->first_row(start)), x.entries,
                            rows_of(products, start, manifolds_->chunk_start(chunk + 1)),
                            sums.data());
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
  if ((w.array() == 0).all()) {
    fields.setZero();
  } else if (manifolds_->is_divisible()) {
    for_each([&](Index first, Index end, int /*thread*/) {
      manifolds_->multiply(manifolds_->first_row(first), w, rows_of(fields, first, end));
    });
  } else {
    manifolds_->multiply(0, w, fields);
  }
  fields.array() *= row_labels_.array();
}

void Problem::compute_pulls(Iterate& iterate) {
  for_each([&](Index first, Index end, int /*thread*/) { compute_excess(first, end, iterate); });
  iterate.pulls.setZero();
  add_block_pulls(iterate, iterate.z);
}

void Problem::update_pulls(Iterate& iterate, const Vector& last_z) {
  add_block_pulls(iterate, iterate.z - last_z);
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

void Problem::add_block_pulls(Iterate& iterate, const Vector& z) {
  const auto add = [&](Index first, Index end, Eigen::Ref<Matrix> pulls) {
    for (int column = 0; column < n_pulls(); ++column) {
      manifolds_->accumulate(manifolds_->first_row(first), signed_z(z, first, end, column), 1,
                             pulls.col(column));
    }
  };
  if (!manifolds_->is_divisible()) {
    add(0, manifolds_->count(), iterate.pulls);
    return;
  }
  add_pulls(iterate, [&](Index chunk, int /*thread*/, const Eigen::Ref<Matrix>& pulls) {
    add(manifolds_->chunk_start(chunk), manifolds_->chunk_start(chunk + 1), pulls);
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
