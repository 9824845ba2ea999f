#include "linalg/row_entries.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "linalg/lanes.hpp"

namespace softmanifold {

namespace {

constexpr int kBlock = 2 * kWidest<double>;
constexpr Index kEntriesAhead = 512;

// Calls visit(j, entries from j on) for blocks of lanes that cover the row from `start` to `end`.
template <class Visit>
SOFTMANIFOLD_FLATTEN void read_row(const Row& row, Index start, Index end, const double* origin,
                                   const Visit& visit) {
  with_reader(row, origin, [&](auto reader) {
    for_each_block<kBlock>(start, end, [&](auto width, Index j) {
      // The next row usually follows in memory.
      reader.prefetch(row.entries, j + kEntriesAhead);
      reader.prefetch(row.entries, j + kEntriesAhead + kBlock / 2);
      visit(j, reader.template load<decltype(width)::value>(row.entries, j));
    });
  });
}

template <class Lanes>
constexpr int kWidthOf = std::decay_t<Lanes>::SizeAtCompileTime;

template <class Values>
EIGEN_ALWAYS_INLINE void store_rounded(const Values& expression, std::int16_t* target) {
  const auto values = expression.eval();
#ifdef __AVX2__
  // Compilers take several times as long.
  if constexpr (kWidthOf<Values> >= 8) {
    for (int i = 0; i < kWidthOf<Values>; i += 8) {
      _mm_storeu_si128(reinterpret_cast<__m128i*>(target + i),
                       _mm_packs_epi32(_mm256_cvtpd_epi32(_mm256_loadu_pd(&values[i])),
                                       _mm256_cvtpd_epi32(_mm256_loadu_pd(&values[i + 4]))));
    }
    return;
  }
#endif
  // A conversion cuts towards 0, so the numbers are made positive first.
  constexpr int kOffset = 1U << 15U;
  for (int i = 0; i < kWidthOf<Values>; ++i) {
    target[i] = static_cast<std::int16_t>(static_cast<int>(values[i] + (kOffset + 0.5)) - kOffset);
  }
}

}  // namespace

void copy_entries(const Row& row, Index start, VectorRef copy, const double* origin) {
  double* target = copy.data();
  read_row(row, start, start + copy.size(), origin, [&](Index j, const auto& values) {
    std::decay_t<decltype(values)>::Map(target + j - start) = values;
  });
}

double measure_row(const Row& row, double factor, VectorRef peaks, const double* origin) {
  double* target = peaks.data();
  LanesOf<double, kBlock> sums = LanesOf<double, kBlock>::Zero();
  double rest = 0;
  read_row(row, 0, peaks.size(), origin, [&](Index j, const auto& values) {
    if constexpr (kWidthOf<decltype(values)> == kBlock) {
      sums += values.square();
    } else {
      rest += values.square().sum();
    }
    auto highest = std::decay_t<decltype(values)>::Map(target + j);
    highest = highest.max(factor * values.abs());
  });
  return sums.sum() + rest;
}

double round_row(const Row& row, Index size, std::int16_t* multiples, const double* origin) {
  LanesOf<double, kBlock> peaks = LanesOf<double, kBlock>::Zero();
  double rest = 0;
  read_row(row, 0, size, origin, [&](Index /*j*/, const auto& values) {
    if constexpr (kWidthOf<decltype(values)> == kBlock) {
      peaks = peaks.max(values.abs());
    } else {
      rest = std::max(rest, values.abs().maxCoeff());
    }
  });
  const double unit =
      std::max({peaks.maxCoeff(), rest, 1e-200}) / std::numeric_limits<std::int16_t>::max();
  const double inverse = 1 / unit;
  read_row(row, 0, size, origin,
           [&](Index j, const auto& values) { store_rounded(values * inverse, multiples + j); });
  return unit;
}

}  // namespace softmanifold
