// Gram matrices and their Cholesky factors, in tiles, so that threads can share the work and an
// interruption never waits for long. Only lower triangles are read or written.
#pragma once

#include "linalg/types.hpp"
#include "runtime/workers.hpp"

namespace softmanifold {

// The most columns to hand to add_outer_products at once, or rows to add_inner_products.
inline constexpr Index kPanelWidth = 256;

// gram += sign · panel panelᵀ
void add_outer_products(Eigen::Ref<Matrix> gram, const Eigen::Ref<const Matrix>& panel, double sign,
                        Workers& workers);

// gram += sign · panelᵀ panel
void add_inner_products(Eigen::Ref<Matrix> gram, const Eigen::Ref<const Matrix>& panel, double sign,
                        Workers& workers);

// Replaces a positive definite matrix by its factor L. A pivot lost to rounding is raised to the
// rounding level, so this never fails, and what it solves is then a damped system.
void factorize(Matrix& matrix, Workers& workers);

// rows ← rows L⁻ᵀ
void divide_by_factor(Eigen::Ref<Matrix> rows, const Eigen::Ref<const Matrix>& factor,
                      Workers& workers);

// x ← (L Lᵀ)⁻¹ x
void solve_factorized(const Matrix& factor, Vector& x);

}  // namespace softmanifold
