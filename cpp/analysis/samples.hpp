// The samples of one manifold, read in place from the caller's array in any layout.
#pragma once

#include <cstddef>
#include <vector>

#include "linalg/rows.hpp"
#include "linalg/types.hpp"

namespace softmanifold::analysis {

// Entries that will be read soon, to be fetched into the second-level cache behind other work.
struct Upcoming {
  const std::byte* first = nullptr;
  Index stride = 0;

  void fetch([[maybe_unused]] Index entry) const {
#ifdef __GNUC__
    __builtin_prefetch(first + entry * stride, 0, 2);
#endif
  }
};

struct SampleView {
  std::vector<Row> rows;  // Of float32 or float64.
  Index n_features = 0;
  Index feature_stride = 0;  // In bytes: mftma's users keep samples in columns.

  Index size() const { return static_cast<Index>(rows.size()); }
  const std::byte* entry(Index row, Index feature) const {
    return static_cast<const std::byte*>(rows[row].entries) + feature * feature_stride;
  }
  // The features of a sample from `start` on; nothing new past the last sample.
  Upcoming upcoming(Index row, Index start) const {
    return row < size() ? Upcoming{entry(row, start), feature_stride} : Upcoming{entry(0, 0), 0};
  }

  // Column j of `panel` becomes scale·(sample j − reference), over the features from `start` on.
  void read(Index start, const ConstVectorRef& reference, double scale,
            Eigen::Ref<Matrix> panel) const;

  // Sets the mean sample, exactly if all are equal; a NaN or an infinity shows in it. Returns the
  // size of a difference between entries of two samples, which is 0 only if there is none.
  double summarize(VectorRef mean) const;

  // Sums the squares of scale·(sample − mean) along each column of `axes`, and last in all.
  Vector scatter(const ConstVectorRef& mean, double scale,
                 const Eigen::Ref<const Matrix>& axes) const;
};

}  // namespace softmanifold::analysis
