#include "analysis/samples.hpp"

#include <algorithm>

namespace softmanifold::analysis {

namespace {

// Few enough features for a strip of samples that lie in columns to stay in cache.
constexpr Index kStrip = 256;
constexpr int kLine = 8;  // Doubles in a cache line.

// Calls use(entries) with `width` features of one sample as an Eigen expression of doubles.
template <class Scalar, class Use>
void visit_as(const std::byte* first, Index width, Index stride, Use use) {
  using Entries = Eigen::Matrix<Scalar, Eigen::Dynamic, 1>;
  const auto* entries = reinterpret_cast<const Scalar*>(first);
  const Index step = stride / static_cast<Index>(sizeof(Scalar));
  if (step == 1) {
    use(Eigen::Map<const Entries>(entries, width).template cast<double>());
  } else {
    use(Eigen::Map<const Entries, 0, Eigen::InnerStride<>>(entries, width,
                                                           Eigen::InnerStride<>(step))
            .template cast<double>());
  }
}

template <class Use>
void visit(const SampleView& samples, Index row, Index start, Index width, Use use) {
  const std::byte* first = samples.entry(row, start);
  if (samples.rows[row].format == Format::kFloat32) {
    visit_as<float>(first, width, samples.feature_stride, use);
  } else {
    visit_as<double>(first, width, samples.feature_stride, use);
  }
}

}  // namespace

void SampleView::read(Index start, const ConstVectorRef& reference, double scale,
                      Eigen::Ref<Matrix> panel) const {
  const Index width = panel.rows();
  for (Index row = 0; row < size(); ++row) {
    visit(*this, row, start, width, [&](const auto& entries) {
      panel.col(row) = scale * (entries - reference.segment(start, width));
    });
  }
}

double SampleView::summarize(VectorRef mean) const {
  const bool contiguous = feature_stride <= static_cast<Index>(sizeof(double));
  const Index strip = contiguous ? 8 * kStrip : kStrip;
  double peak = 0;
  Vector sum;
  for (Index start = 0; start < n_features; start += strip) {
    const Index width = std::min(strip, n_features - start);
    auto first = mean.segment(start, width);
    visit(*this, 0, start, width, [&](const auto& entries) { first = entries; });
    sum.setZero(width);
    for (Index row = 1; row < size(); ++row) {
      visit(*this, row, start, width, [&](const auto& entries) {
        const Upcoming next = upcoming(row + 1, start);
        Index done = 0;
        for (; done + kLine <= width; done += kLine) {
          next.fetch(done);
          sum.segment<kLine>(done) +=
              entries.template segment<kLine>(done) - first.segment<kLine>(done);
        }
        sum.tail(width - done) += (entries - first).tail(width - done);
        // One sample that differs is enough to give the scale.
        peak = peak > 0 ? peak : (entries - first).cwiseAbs().maxCoeff();
      });
    }
    first += sum / static_cast<double>(size());
  }
  return peak;
}

Vector SampleView::scatter(const ConstVectorRef& mean, double scale,
                           const Eigen::Ref<const Matrix>& axes) const {
  Matrix along = Matrix::Zero(axes.cols(), size());
  Vector sums = Vector::Zero(axes.cols() + 1);
  Matrix panel;
  for (Index start = 0; start < n_features; start += 2 * kStrip) {
    panel.resize(std::min(2 * kStrip, n_features - start), size());
    read(start, mean, scale, panel);
    along.noalias() += axes.middleRows(start, panel.rows()).transpose() * panel;
    sums[axes.cols()] += panel.squaredNorm();
  }
  sums.head(axes.cols()) = along.rowwise().squaredNorm();
  return sums;
}

}  // namespace softmanifold::analysis
