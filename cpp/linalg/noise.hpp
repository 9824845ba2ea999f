#pragma once

#include <cstdint>

#include "linalg/types.hpp"
#include "runtime/workers.hpp"

namespace softmanifold {

// Independent N(0, 1) numbers, the same for any number of threads.
Eigen::VectorXf draw_noise(Index size, std::uint64_t seed, std::size_t stream, Workers& workers);

}  // namespace softmanifold
