// One row's entries: copied, measured or rounded.
#pragma once

#include <cstdint>

#include "linalg/rows.hpp"

namespace softmanifold {

// Copies the entries of a row from `start` on.
void copy_entries(const Row& row, Index start, VectorRef copy, const double* origin = nullptr);

// Raises `peaks` to factor·|row| where that is larger, and returns ‖row‖².
double measure_row(const Row& row, double factor, VectorRef peaks, const double* origin = nullptr);

// Writes the nearest multiples of a unit, which it returns: the row's largest entry over 32767.
double round_row(const Row& row, Index size, std::int16_t* multiples,
                 const double* origin = nullptr);

}  // namespace softmanifold
