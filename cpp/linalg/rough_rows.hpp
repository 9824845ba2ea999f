// A working copy of rows in 16 bits an entry, each row as whole multiples of its own unit. A
// product with it reads a quarter of the bytes, and is right to about 3e-5 of its terms.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "linalg/rows.hpp"
#include "runtime/workers.hpp"

namespace softmanifold {

class RoughRows {
 public:
  // A vector as `unit` times entries whose products with the rows are near 1.
  struct Narrowed {
    Eigen::VectorXf entries;
    double unit;
  };

  // `length` is that of a typical row.
  RoughRows(const std::vector<Row>& rows, Index n_features, const double* origin, double length,
            Workers& workers);

  // What the constructor would allocate. Rows that are all plain float32 are read in place.
  static double n_bytes(const std::vector<Row>& rows, Index n_features);
  double n_bytes() const { return n_bytes_; }

  const Row& row(Index i) const { return rows_[i]; }
  // Row i stands for units()[i] times its entries.
  const Vector& units() const { return units_; }
  // The length of a row, which may end in zeros.
  Index width() const { return width_; }
  Narrowed narrow(const Vector& x) const;

 private:
  struct Release {
    void operator()(std::int16_t* entries) const;
  };

  std::vector<Row> rows_;
  Vector units_;
  Index width_;
  double n_bytes_;
  double length_;  // Of a typical row's entries.
  std::unique_ptr<std::int16_t, Release> entries_;
};

}  // namespace softmanifold
