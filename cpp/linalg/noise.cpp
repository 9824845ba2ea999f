#include "linalg/noise.hpp"

#include <algorithm>
#include <random>

namespace softmanifold {

namespace {
// The entries of one task, which has a generator of its own.
constexpr Index kNoiseChunk = 1U << 15U;
}  // namespace

// Box and Muller's transform, which unlike rejection vectorises.
Eigen::VectorXf draw_noise(Index size, std::uint64_t seed, std::size_t stream, Workers& workers) {
  using Pairs = Eigen::Array<float, 128, 1>;
  constexpr float kUnit = 0x1p-32F;
  Eigen::VectorXf noise(size);
  workers.run((size + kNoiseChunk - 1) / kNoiseChunk, [&](Index chunk, int /*thread*/) {
    std::seed_seq sequence{seed, seed >> 32U, static_cast<std::uint64_t>(stream),
                           static_cast<std::uint64_t>(chunk)};
    std::mt19937_64 generator(sequence);
    Pairs radii;
    Pairs angles;
    Eigen::Array<float, 2 * Pairs::SizeAtCompileTime, 1> values;
    const Index end = std::min(size, (chunk + 1) * kNoiseChunk);
    for (Index start = chunk * kNoiseChunk; start < end; start += values.size()) {
      for (Index i = 0; i < radii.size(); ++i) {
        const std::uint64_t bits = generator();
        radii[i] = static_cast<float>(static_cast<std::uint32_t>(bits >> 32U));
        angles[i] = static_cast<float>(static_cast<std::uint32_t>(bits));
      }
      radii = (-2 * ((radii + 0.5F) * kUnit).log()).max(0.0F).sqrt();
      angles *= static_cast<float>(2 * EIGEN_PI) * kUnit;
      values << radii * angles.cos(), radii * angles.sin();
      const Index width = std::min(values.size(), end - start);
      noise.segment(start, width) = values.head(width);
    }
  });
  return noise;
}

}  // namespace softmanifold
