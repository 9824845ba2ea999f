#include "runtime/random.hpp"

#include <algorithm>
#include <random>

namespace softmanifold {

namespace {

using Eigen::Index;

// The entries of one task of draw_noise, which has a generator of its own.
constexpr Index kNoiseChunk = 1U << 15U;

// Output number `position` of the SplitMix64 generator.
std::uint64_t split_mix(std::uint64_t seed, std::uint64_t position) {
  std::uint64_t bits = seed + position * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

// Box and Muller's transform, which unlike rejection vectorises; in float32, where Eigen has a
// vector logarithm and sine. Each word of bits(position) gives an angle and, from the rest, a
// radius.
template <int Pairs, unsigned AngleBits, class Bits, class Normals>
void box_muller(Bits bits, Normals normals) {
  constexpr std::uint64_t kAngles = std::uint64_t{1} << AngleBits;
  constexpr float kLevelUnit = 0x1p-64F * kAngles;
  Eigen::Array<float, Pairs, 1> radii;
  Eigen::Array<float, Pairs, 1> angles;
  Eigen::Array<float, 2 * Pairs, 1> values;
  for (Index start = 0; start < normals.size(); start += values.size()) {
    for (Index i = 0; i < Pairs; ++i) {
      const std::uint64_t word = bits(start + i);
      radii[i] = static_cast<float>(word >> AngleBits);
      angles[i] = static_cast<float>(word % kAngles);
    }
    radii = (-2 * ((radii + 0.5F) * kLevelUnit).log()).abs().sqrt();
    angles *= static_cast<float>(2 * EIGEN_PI) / kAngles;
    values << radii * angles.cos(), radii * angles.sin();
    const Index count = std::min(values.size(), normals.size() - start);
    normals.segment(start, count) = values.head(count).template cast<typename Normals::Scalar>();
  }
}

}  // namespace

Eigen::VectorXf draw_noise(Index size, std::uint64_t seed, std::size_t stream, Workers& workers) {
  Eigen::VectorXf noise(size);
  workers.run((size + kNoiseChunk - 1) / kNoiseChunk, [&](Index chunk, int /*thread*/) {
    std::seed_seq sequence{seed, seed >> 32U, static_cast<std::uint64_t>(stream),
                           static_cast<std::uint64_t>(chunk)};
    std::mt19937_64 generator(sequence);
    const Index start = chunk * kNoiseChunk;
    box_muller<128, 32>([&](Index) { return generator(); },
                        noise.segment(start, std::min(kNoiseChunk, size - start)));
  });
  return noise;
}

void fill_gaussian(std::uint64_t stream, Index first, Eigen::Ref<Eigen::MatrixXd> draws) {
  for (Index column = 0; column < draws.cols(); ++column) {
    const std::uint64_t seed = split_mix(stream, first + column);
    box_muller<16, 24>([&](Index at) { return split_mix(seed, at); }, draws.col(column));
  }
}

}  // namespace softmanifold
