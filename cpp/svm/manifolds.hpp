// Manifolds as the solvers see them: a matrix A whose rows come in one block per manifold, and for
// each block the set of coefficients that make up the manifold's points.
#pragma once

#include <functional>
#include <vector>

#include "linalg/operator.hpp"
#include "runtime/workers.hpp"
#include "shapes/shape.hpp"

namespace softmanifold {

class Manifolds : public Operator {
 public:
  Index count() const { return static_cast<Index>(offsets_.size()) - 1; }
  Index n_features() const { return feature_scales_.size(); }
  Index n_rows() const { return offsets_.back(); }
  Index first_row(Index mu) const { return offsets_[mu]; }
  // Manifold mu's part of a vector with one entry per row.
  template <class RowVector>
  auto block(RowVector& entries, Index mu) const {
    return entries.segment(offsets_[mu], offsets_[mu + 1] - offsets_[mu]);
  }

  // How large the data are, against which rounding is judged: by feature, and by manifold.
  const Vector& feature_scales() const { return feature_scales_; }
  const Vector& lengths() const { return lengths_; }
  // The root mean square of lengths(), or 1 if the data are all zero.
  double typical_length() const;
  // Whether each manifold is one row, with coefficient 1.
  bool are_points() const { return n_rows() == static_cast<Index>(shapes_.size()); }

  // Runs of consecutive manifolds that are worth a thread's while. They depend on the data's shape
  // alone, so sums over them come out the same for any number of threads.
  Index n_chunks() const { return static_cast<Index>(chunk_starts_.size()) - 1; }
  Index chunk_start(Index chunk) const { return chunk_starts_[chunk]; }

  // An oracle has none, and so suits only a method that asks for worst points.
  const std::vector<const Shape*>& shapes() const { return shapes_; }
  const Shape& shape(Index mu) const { return *shapes_[mu]; }
  // With shapes: the mean squared norm of each block's rows. Never 0.
  const Vector& row_variances() const { return row_variances_; }

  // Whether any shape is asked. Each chunk is then visited whole, and fields must go through
  // find_lowest(), which keeps the answers for worst_points() and excess().
  bool are_asked() const { return answers_.size() > 0; }
  // The relative error of a projection. Worst points fix that of a curved shape to half the digits.
  double projection_error() const { return projection_error_; }
  // Sets the lowest fields of manifolds first to end − 1.
  void find_lowest(Index first, Index end, const Vector& fields, Vector& lowest);

  // As Shape::worst_points.
  virtual void worst_points(Index mu, const ConstVectorRef& v, Index count, double ceiling,
                            std::vector<Cut>& cuts);
  // As Shape::excess, for an anchor of weight `total` and the v last asked about.
  virtual double excess(Index mu, const ConstVectorRef& z, double total,
                        const ConstVectorRef& v) const;

 protected:
  Manifolds() = default;
  Manifolds(std::vector<const Shape*> shapes, Index total_rows, Index work_per_row);

  // Throws if squares of the data could overflow or underflow.
  void check_range() const;

  std::vector<Index> offsets_{0};
  std::vector<Index> chunk_starts_{0};
  Vector feature_scales_;
  Vector lengths_;
  Vector row_variances_;

 private:
  std::vector<const Shape*> shapes_;
  Vector answers_;  // By row: the last worst points of the shapes that are asked.
  double projection_error_ = kEpsilon;
};

// Rows in the caller's memory.
class StoredManifolds final : public Manifolds {
 public:
  StoredManifolds(std::vector<Row> rows, std::vector<const Shape*> shapes, Index n_features,
                  Workers& workers);

  // Throws unless the data are in range and not all zero.
  void check() const;
  // Moves the origin to the manifolds' mean if that stands out from their spread. With an intercept
  // this changes only b, and spares the methods a direction that dwarfs the others.
  void center(Workers& workers);

  void multiply(Index first, const Vector& w, VectorRef products) const override;
  void accumulate(Index first, const ConstVectorRef& coefficients, double factor,
                  VectorRef sum) const override;

 private:
  void measure(Workers& workers);
  Vector mean_point(Workers& workers) const;
};

// Manifolds known through a function. Every block of A is the identity, so a point is its own
// coefficients. They form one chunk, which keeps the function on the calling thread.
class OracleManifolds final : public Manifolds {
 public:
  using WorstPoint = std::function<Vector(Index mu, const Vector& direction)>;

  OracleManifolds(WorstPoint worst_point, Index count, Index n_features);

  void multiply(Index first, const Vector& w, VectorRef products) const override;
  void accumulate(Index first, const ConstVectorRef& coefficients, double factor,
                  VectorRef sum) const override;
  void worst_points(Index mu, const ConstVectorRef& v, Index count, double ceiling,
                    std::vector<Cut>& cuts) override;
  double excess(Index mu, const ConstVectorRef& z, double total,
                const ConstVectorRef& v) const override;

 private:
  void remember(Index mu, const Vector& point);

  WorstPoint worst_point_;
  Matrix last_answers_;
};

}  // namespace softmanifold
