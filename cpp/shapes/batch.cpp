#include "shapes/batch.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace softmanifold {

namespace {

// Enough to hide the cost of a call, while the factors stay within about 100 MB.
constexpr Index kMostWaiting = 512;
constexpr Index kMostFactorEntries = 1U << 22U;

}  // namespace

void Batch::iterate(const Shape& shape, const Vector& p, const Hinge& hinge, Take take) {
  const Index most = std::min(kMostWaiting, kMostFactorEntries / (p.size() * p.size()));
  if (&shape != shape_ || static_cast<Index>(takes_.size()) >= most) {
    finish();
  }
  shape_ = &shape;
  iterations_.resize(std::max(iterations_.size(), takes_.size() + 1));
  iterations_[takes_.size()].start(shape, p, hinge);
  takes_.push_back(std::move(take));
}

void Batch::finish() {
  std::vector<Index> open(takes_.size());
  std::iota(open.begin(), open.end(), 0);
  RowMatrix fields;
  while (!open.empty()) {
    fields.resize(static_cast<Index>(open.size()), shape_->size());
    for (Index row = 0; row < fields.rows(); ++row) {
      fields.row(row) = iterations_[open[row]].fields();
    }
    const RowMatrix points = shape_->worst_rows(fields);
    Index n_open = 0;
    for (Index row = 0; row < fields.rows(); ++row) {
      if (!iterations_[open[row]].offer(points.row(row).transpose())) {
        open[n_open++] = open[row];
      }
    }
    open.resize(n_open);
    if (workers_ != nullptr) {
      workers_->poll();
    }
  }
  for (std::size_t i = 0; i < takes_.size(); ++i) {
    const AnchorIteration& iteration = iterations_[i];
    n_unconverged_ += iteration.converged() ? 0 : 1;
    step_.resize(shape_->size());
    takes_[i](iteration.origin(), step_, iteration.read(step_));
  }
  takes_.clear();
}

}  // namespace softmanifold
