#include "linalg/rough_rows.hpp"

#include <algorithm>
#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "linalg/lanes.hpp"
#include "linalg/row_entries.hpp"

namespace softmanifold {

namespace {

constexpr std::align_val_t kAlignment{64};
constexpr Index kEntriesPerTask = 1U << 18U;

Index padded_width(Index n_features) {
  return (n_features + kWidest<float> - 1) / kWidest<float> * kWidest<float>;
}

// Faulting small pages in would take longer than writing the copy.
void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t n_bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePage = 2U << 20U;
  if (std::align(kHugePage, kHugePage, start, n_bytes) != nullptr) {
    madvise(start, n_bytes, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace

double RoughRows::n_bytes(const std::vector<Row>& rows, Index n_features) {
  const bool in_place = std::all_of(rows.begin(), rows.end(), [](const Row& row) {
    return row.format == Format::kFloat32 && !row.shifted;
  });
  return in_place ? 0
                  : static_cast<double>(rows.size() * sizeof(std::int16_t)) *
                        static_cast<double>(padded_width(n_features));
}

RoughRows::RoughRows(const std::vector<Row>& rows, Index n_features, const double* origin,
                     double length, Workers& workers)
    : rows_(rows),
      units_(Vector::Ones(static_cast<Index>(rows.size()))),
      width_(n_features),
      n_bytes_(n_bytes(rows, n_features)),
      length_(length) {
  const auto size = static_cast<std::size_t>(n_bytes_);
  if (size == 0) {
    return;
  }
  width_ = padded_width(n_features);
  entries_.reset(static_cast<std::int16_t*>(::operator new(size, kAlignment)));
  prefer_huge_pages(entries_.get(), size);
  const Index per_task = 1 + kEntriesPerTask / width_;
  workers.run((units_.size() + per_task - 1) / per_task, [&](Index task, int /*thread*/) {
    for (Index i = task * per_task; i < std::min(units_.size(), (task + 1) * per_task); ++i) {
      std::int16_t* multiples = entries_.get() + i * width_;
      std::fill_n(multiples + width_ - kWidest<float>, kWidest<float>, 0);
      units_[i] = round_row(rows[i], n_features, multiples, origin);
      rows_[i] = row_of(multiples);
    }
  });
  length_ /= units_.mean();
}

RoughRows::Narrowed RoughRows::narrow(const Vector& x) const {
  Narrowed result{Eigen::VectorXf::Zero(width_),
                  std::max(x.lpNorm<Eigen::Infinity>(), 1e-200) * length_};
  result.entries.head(x.size()) = (x / result.unit).cast<float>();
  return result;
}

void RoughRows::Release::operator()(std::int16_t* entries) const {
  ::operator delete(entries, kAlignment);
}

}  // namespace softmanifold
