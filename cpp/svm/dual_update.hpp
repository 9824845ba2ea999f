// The anchor projection as an update of the dual: z⁺ = (v − p)/k, where v is the projection of
// p = fields + y b − k z. Message passing and the Newton method differ only in k and in w.
#pragma once

#include <vector>

#include "shapes/batch.hpp"
#include "svm/problem.hpp"

namespace softmanifold {

class DualUpdate {
 public:
  // Manifold mu takes k times variances[mu]. `previous` holds the z of every update.
  DualUpdate(const Problem& problem, const Manifolds& manifolds, double c, Vector variances,
             const Vector& previous);

  // Reads iterate.fields and iterate.b; writes z, the totals and the lowest fields.
  Problem::Visit visit(double k, Iterate& iterate);
  Curvature curvature(Index mu, int thread, double k, const Iterate& iterate);

  // Of the last update, by manifold: the projection's trace, and −∂β/∂(a shift of every field).
  const Vector& traces(double k, const Iterate& iterate);
  const Vector& stiffnesses() const { return stiffnesses_; }

  // What manifold mu's p, less the intercept, is projected with if its label is y.
  Hinge hinge(Index mu, double k, double y, double b) const;

 private:
  struct alignas(64) Buffers {
    Vector p;
    Batch batch;
  };

  auto cavity_fields(Index mu, double k, const Iterate& iterate) const {
    return manifolds_->block(iterate.fields, mu) -
           (k * variances_[mu]) * manifolds_->block(*previous_, mu);
  }
  void update_manifold(Index mu, int thread, double k, Iterate& iterate);
  void probe_trace(Index mu, int thread, double k, const Iterate& iterate);
  void update_points(Index first, Index count, double k, Iterate& iterate);

  const Problem* problem_;
  const Manifolds* manifolds_;
  Hinge hinge_;
  Vector variances_;
  const Vector* previous_;
  Vector traces_;
  Vector stiffnesses_;
  std::vector<Buffers> buffers_;
};

}  // namespace softmanifold
