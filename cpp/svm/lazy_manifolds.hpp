// The random ensemble with its matrix undrawn. It offers products with the whole matrix only: a
// product with one block would cost as much, and be stored for ever.
#pragma once

#include <vector>

#include "linalg/lazy_gaussian.hpp"
#include "svm/manifolds.hpp"

namespace softmanifold {

class LazyManifolds final : public Manifolds {
 public:
  // Manifold mu's rows are those of `matrix` times norms[mu]/√N.
  LazyManifolds(LazyGaussian& matrix, std::vector<const Shape*> shapes, const Vector& norms,
                double budget, Workers& workers);

  void multiply(Index first, const Vector& w, VectorRef products) const override;
  void accumulate(Index first, const ConstVectorRef& coefficients, double factor,
                  VectorRef sum) const override;
  bool is_divisible() const override { return false; }

 private:
  void scale(const ConstVectorRef& by_row, VectorRef scaled) const;

  LazyGaussian* matrix_;
  Vector factors_;
  double budget_;
  Workers* workers_;
};

}  // namespace softmanifold
