// Products with rows that are read in place. A table of pointers lets rows lie anywhere: in
// separate arrays of centres and axes, or scattered through a matrix of samples. Narrow entries are
// widened as they are read.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "linalg/types.hpp"

namespace softmanifold {

enum class Format : std::uint8_t { kFloat64, kFloat32, kInt16 };

struct Row {
  const void* entries;
  Format format;
  // Whether the row stands for its entries less an origin. Subtracting as they are read keeps the
  // digits that a large common offset would take from a product.
  bool shifted;
};

inline Row row_of(const double* entries) { return {entries, Format::kFloat64, false}; }
inline Row row_of(const float* entries) { return {entries, Format::kFloat32, false}; }
inline Row row_of(const std::int16_t* entries) { return {entries, Format::kInt16, false}; }

// products[i] = rows[i]·x
void multiply_rows(const Row* rows, const ConstVectorRef& x, VectorRef products,
                   const double* origin = nullptr);
void multiply_rows(const Row* rows, const Eigen::VectorXf& x, Eigen::Ref<Eigen::VectorXf> products);

// sum += factor Σ coefficients[i] rows[i]. Rows whose coefficient is 0 are not read.
void accumulate_rows(const Row* rows, const ConstVectorRef& coefficients, double factor,
                     VectorRef sum, const double* origin = nullptr);

// Both at once: it multiplies rows by x in order, and adds multiples of those already multiplied to
// one of two sums. One loop does both, so the additions, whose rows are still in cache, take place
// while the products wait for memory.
//
// In float64 arithmetic it reads float64 and float32 rows, and in float32, float32 and int16 rows.
template <class Scalar>
class RowStream {
 public:
  using Entries = Eigen::Matrix<Scalar, Eigen::Dynamic, 1>;

  // `sums` holds one or two vectors as long as x, one after the other.
  RowStream(const Row* rows, const Entries& x, Eigen::Ref<Entries> products, Scalar* sums,
            const Scalar* origin = nullptr)
      : rows_(rows),
        x_(x.data()),
        size_(x.size()),
        products_(products.data()),
        n_rows_(products.size()),
        sums_(sums),
        origin_(origin),
        terms_(new Term[2 * n_rows_]),
        queues_{Queue{terms_.get(), terms_.get()},
                Queue{terms_.get() + n_rows_, terms_.get() + n_rows_}} {}

  // Afterwards the products are known up to and including this row's.
  void multiply_through(Index row);
  // Sum number `which` will gain coefficient·rows[row]. Each row may be added once.
  void add(Index row, Scalar coefficient, int which = 0) {
    // Without a branch, which random labels would defeat.
    Term*& end = queues_[which].end;
    *end = {rows_[row], coefficient};
    end += coefficient != 0 ? 1 : 0;
  }
  void finish();

  struct Term {
    Row row;
    Scalar coefficient;
  };

 private:
  struct Queue {
    Term* next;
    Term* end;

    Index size() const { return end - next; }
  };

  const Row* rows_;
  const Scalar* x_;
  Index size_;
  Scalar* products_;
  Index n_rows_;
  Scalar* sums_;
  const Scalar* origin_;
  Index n_multiplied_ = 0;
  // A vector would spend as long on clearing them as a stream of short rows does on using them.
  std::unique_ptr<Term[]> terms_;  // NOLINT(modernize-avoid-c-arrays)
  std::array<Queue, 2> queues_;
};

}  // namespace softmanifold
