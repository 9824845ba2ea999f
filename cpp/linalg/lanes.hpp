// Reading a row a few entries at a time, whatever its format.
#pragma once

#include <type_traits>

#include "linalg/rows.hpp"

// Inlines all that a function calls. Lanes stay in registers only if no call sees them.
#ifdef __GNUC__
#define SOFTMANIFOLD_FLATTEN __attribute__((flatten))
#else
#define SOFTMANIFOLD_FLATTEN
#endif

namespace softmanifold {

// Partial sums in fixed lanes vectorise on any instruction set, and the order of the additions
// does not depend on where the row lies in memory.
template <class Scalar, int kWidth>
using LanesOf = Eigen::Array<Scalar, kWidth, 1>;
// Two registers: with more, the sums of four rows would not stay in them.
template <class Scalar>
inline constexpr int kWidest = 2 * Eigen::internal::packet_traits<Scalar>::size;

template <class Scalar, int kWidth, class Entry>
EIGEN_ALWAYS_INLINE LanesOf<Scalar, kWidth> load_lanes(const Entry* entries) {
  // Compilers widen entries through memory, at half the speed.
#if defined(__AVX512F__) || defined(__AVX2__)
  if constexpr (sizeof(Entry) < sizeof(Scalar) && 2 * kWidth >= kWidest<Scalar>) {
    LanesOf<Scalar, kWidth> values;
    for (int i = 0; i < kWidth; i += Eigen::internal::packet_traits<Scalar>::size) {
#ifdef __AVX512F__
      if constexpr (std::is_same_v<Entry, float>) {
        _mm512_storeu_pd(&values[i], _mm512_cvtps_pd(_mm256_loadu_ps(entries + i)));
      } else {
        const __m256i narrow = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(entries + i));
        _mm512_storeu_ps(&values[i], _mm512_cvtepi32_ps(_mm512_cvtepi16_epi32(narrow)));
      }
#else
      if constexpr (std::is_same_v<Entry, float>) {
        _mm256_storeu_pd(&values[i], _mm256_cvtps_pd(_mm_loadu_ps(entries + i)));
      } else {
        const __m128i narrow = _mm_loadu_si128(reinterpret_cast<const __m128i*>(entries + i));
        _mm256_storeu_ps(&values[i], _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(narrow)));
      }
#endif
    }
    return values;
  }
#endif
  return LanesOf<Entry, kWidth>::Map(entries).template cast<Scalar>();
}

// A row whose format is known to the compiler.
template <class Scalar, class Entry, bool kShifted>
struct RowReader {
  const Scalar* origin;

  template <int kWidth>
  EIGEN_ALWAYS_INLINE LanesOf<Scalar, kWidth> load(const void* entries, Index j) const {
    auto values = load_lanes<Scalar, kWidth>(static_cast<const Entry*>(entries) + j);
    if constexpr (kShifted) {
      values -= LanesOf<Scalar, kWidth>::Map(origin + j);
    }
    return values;
  }

  // Into the second-level cache. The processor's own prefetcher starts afresh on every row.
  EIGEN_ALWAYS_INLINE void prefetch([[maybe_unused]] const void* entries,
                                    [[maybe_unused]] Index j) const {
#ifdef __GNUC__
    constexpr Index kCacheLine = 64;
    for (Index lane = 0; lane < kWidest<Scalar>; lane += kCacheLine / sizeof(Entry)) {
      __builtin_prefetch(static_cast<const Entry*>(entries) + j + lane, 0, 2);
    }
#endif
  }
};

// Returns visit(a reader for this row).
template <class Scalar, class Visit>
EIGEN_ALWAYS_INLINE auto with_reader(const Row& row, const Scalar* origin, const Visit& visit) {
  const bool single = row.format == Format::kFloat32;
  if constexpr (std::is_same_v<Scalar, float>) {
    return single ? visit(RowReader<float, float, false>{origin})
                  : visit(RowReader<float, std::int16_t, false>{origin});
  } else if (row.shifted) {
    return single ? visit(RowReader<double, float, true>{origin})
                  : visit(RowReader<double, double, true>{origin});
  } else {
    return single ? visit(RowReader<double, float, false>{origin})
                  : visit(RowReader<double, double, false>{origin});
  }
}

// Calls visit(width, j) for blocks that cover entries j to size − 1: as many as fit of kWidth, then
// at most one of each smaller power of two. `width` is a std::integral_constant.
template <int kWidth, class Visit>
EIGEN_ALWAYS_INLINE void for_each_block(Index j, Index size, const Visit& visit) {
  for (; j + kWidth <= size; j += kWidth) {
    visit(std::integral_constant<int, kWidth>(), j);
  }
  if constexpr (kWidth > 1) {
    for_each_block<kWidth / 2>(j, size, visit);
  }
}

}  // namespace softmanifold
