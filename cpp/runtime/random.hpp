// Standard normal numbers that are a function of a seed and a position, so that no result depends
// on the number of threads.
#pragma once

#include <Eigen/Core>
#include <cstdint>

#include "runtime/workers.hpp"

namespace softmanifold {

// One long vector, which the threads share out.
Eigen::VectorXf draw_noise(Eigen::Index size, std::uint64_t seed, std::size_t stream,
                           Workers& workers);

// A draw in each column, from number `first` of the stream on. Any thread can make any of them, and
// a second pass over a manifold meets the same ones without storing them.
void fill_gaussian(std::uint64_t stream, Eigen::Index first, Eigen::Ref<Eigen::MatrixXd> draws);

}  // namespace softmanifold
