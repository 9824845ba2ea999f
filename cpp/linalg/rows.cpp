#include "linalg/rows.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "linalg/lanes.hpp"

namespace softmanifold {

namespace {

// Rows read together, to keep several memory streams in flight and share each load of the vector.
constexpr int kTogether = 4;
constexpr Index kShortRow = 256;

// One loop over a few rows of one format. Either half may be absent.
template <class Scalar>
struct Pass {
  Index size;
  const Scalar* origin;
  // products = multiplied·x
  const Row* multiplied = nullptr;
  const Row* upcoming = nullptr;  // As many rows, to fetch for the next pass.
  const Scalar* x = nullptr;
  Scalar* products = nullptr;
  // sum += Σ coefficient·row
  const typename RowStream<Scalar>::Term* added = nullptr;
  Scalar* sum = nullptr;
  const typename RowStream<Scalar>::Term* later_added =
      nullptr;  // To fetch, if none is multiplied.
};

// The rows are a parameter pack so that their loop unrolls and their sums stay in registers.
template <class Scalar, class Reader, bool kMultiply, bool kAdd, std::size_t... kRows>
class Kernel {
 public:
  Kernel(const Pass<Scalar>& pass, Reader reader)
      : pass_(pass),
        reader_(reader),
        multiplied_{(kMultiply ? pass.multiplied[kRows].entries : nullptr)...},
        upcoming_{
            (kMultiply ? pass.upcoming[kRows].entries : pass.later_added[kRows].row.entries)...},
        added_{(kAdd ? pass.added[kRows].row.entries : nullptr)...},
        factors_{(kAdd ? pass.added[kRows].coefficient : 0)...} {}

  EIGEN_ALWAYS_INLINE void run() const {
    constexpr int kWidth = kWidest<Scalar>;
    Sums<kWidth> sums;
    (sums[kRows].setZero(), ...);
    Index j = 0;
    for (; j + kWidth <= pass_.size; j += kWidth) {
      (reader_.prefetch(upcoming_[kRows], j), ...);
      step(sums, j);
    }
    (reader_.prefetch(upcoming_[kRows], j), ...);
    fold(sums, j);
  }

 private:
  template <class Item>
  using ByRow = std::array<Item, sizeof...(kRows)>;
  template <int kWidth>
  using Sums = ByRow<LanesOf<Scalar, kWidth>>;

  template <int kWidth>
  EIGEN_ALWAYS_INLINE void step(Sums<kWidth>& sums, Index j) const {
    using Lanes = LanesOf<Scalar, kWidth>;
    if constexpr (kMultiply) {
      const Lanes x = Lanes::Map(pass_.x + j);
      ((sums[kRows] += reader_.template load<kWidth>(multiplied_[kRows], j) * x), ...);
    }
    if constexpr (kAdd) {
      Lanes total = Lanes::Map(pass_.sum + j);
      ((total += factors_[kRows] * reader_.template load<kWidth>(added_[kRows], j)), ...);
      Lanes::Map(pass_.sum + j) = total;
    }
  }

  // Halves the lanes until one is left, taking in the last entries on the way.
  template <int kWidth>
  EIGEN_ALWAYS_INLINE void fold(const Sums<kWidth>& sums, Index j) const {
    if constexpr (kWidth > 1) {
      constexpr int kHalf = kWidth / 2;
      Sums<kHalf> halves;
      ((halves[kRows] = sums[kRows].template head<kHalf>() + sums[kRows].template tail<kHalf>()),
       ...);
      if (j + kHalf <= pass_.size) {
        step(halves, j);
        j += kHalf;
      }
      fold(halves, j);
    } else if constexpr (kMultiply) {
      ((pass_.products[kRows] = sums[kRows][0]), ...);
    }
  }

  Pass<Scalar> pass_;
  Reader reader_;
  ByRow<const void*> multiplied_;
  ByRow<const void*> upcoming_;
  ByRow<const void*> added_;
  ByRow<Scalar> factors_;
};

template <bool kMultiply, bool kAdd, class Scalar, class Reader, std::size_t... kRows>
SOFTMANIFOLD_FLATTEN void run_rows(const Pass<Scalar>& pass, Reader reader,
                                   std::index_sequence<kRows...> /*rows*/) {
  Kernel<Scalar, Reader, kMultiply, kAdd, kRows...>(pass, reader).run();
}

template <int kCount, bool kMultiply, bool kAdd, class Scalar>
void run(const Pass<Scalar>& pass) {
  with_reader(kMultiply ? *pass.multiplied : pass.added->row, pass.origin, [&](auto reader) {
    run_rows<kMultiply, kAdd>(pass, reader, std::make_index_sequence<kCount>());
  });
}

Row row_in(const Row& row) { return row; }
template <class Term>
Row row_in(const Term& term) {
  return term.row;
}

// Whether there are kTogether rows or terms left that one pass can read as it does `model`.
template <class Item>
bool is_group(const Item* items, Index n_left, const Row& model) {
  return n_left >= kTogether && std::all_of(items, items + kTogether, [&](const Item& item) {
           return row_in(item).format == model.format && row_in(item).shifted == model.shifted;
         });
}

// A group far enough on to arrive in time, or failing that this one again. A prefetch cannot
// fault, so it does no harm if that group's format differs.
template <class Item>
const Item* later_group(const Item* items, Index n_left, Index size) {
  const Index ahead = size < kShortRow ? 4 * kTogether : kTogether;
  return n_left >= ahead + kTogether ? items + ahead : items;
}

// Each of these takes a group or one row, and returns how many it took.
template <class Scalar>
Index multiply_some(Pass<Scalar> pass, Index n_left) {
  if (is_group(pass.multiplied, n_left, *pass.multiplied)) {
    pass.upcoming = later_group(pass.multiplied, n_left, pass.size);
    run<kTogether, true, false>(pass);
    return kTogether;
  }
  pass.upcoming = pass.multiplied;
  run<1, true, false>(pass);
  return 1;
}

template <class Scalar>
Index add_some(Pass<Scalar> pass, Index n_left) {
  pass.later_added = later_group(pass.added, n_left, pass.size);
  if (is_group(pass.added, n_left, pass.added->row)) {
    run<kTogether, false, true>(pass);
    return kTogether;
  }
  run<1, false, true>(pass);
  return 1;
}

}  // namespace

void multiply_rows(const Row* rows, const ConstVectorRef& x, VectorRef products,
                   const double* origin) {
  for (Index i = 0; i < products.size();) {
    i += multiply_some<double>({x.size(), origin, rows + i, {}, x.data(), &products[i]},
                               products.size() - i);
  }
}

void multiply_rows(const Row* rows, const Eigen::VectorXf& x,
                   Eigen::Ref<Eigen::VectorXf> products) {
  for (Index i = 0; i < products.size();) {
    i += multiply_some<float>({x.size(), {}, rows + i, {}, x.data(), &products[i]},
                              products.size() - i);
  }
}

void accumulate_rows(const Row* rows, const ConstVectorRef& coefficients, double factor,
                     VectorRef sum, const double* origin) {
  constexpr Index kQueued = 256;
  std::array<RowStream<double>::Term, kQueued> terms;
  for (Index i = 0; i < coefficients.size();) {
    Index count = 0;
    for (; i < coefficients.size() && count < kQueued; ++i) {
      terms[count] = {rows[i], factor * coefficients[i]};
      count += coefficients[i] != 0 ? 1 : 0;
    }
    for (Index done = 0; done < count;) {
      done += add_some<double>({sum.size(), origin, {}, {}, {}, {}, &terms[done], sum.data()},
                               count - done);
    }
  }
}

template <class Scalar>
void RowStream<Scalar>::multiply_through(Index row) {
  while (n_multiplied_ <= row) {
    const Row* next = rows_ + n_multiplied_;
    const Index n_left = n_rows_ - n_multiplied_;
    const Index which = queues_[1].size() > queues_[0].size() ? 1 : 0;
    Queue& queue = queues_[which];
    const Pass<Scalar> pass{size_,      origin_,
                            next,       later_group(next, n_left, size_),
                            x_,         products_ + n_multiplied_,
                            queue.next, sums_ + which * size_};
    if (is_group(next, n_left, *next) && is_group(queue.next, queue.size(), *next)) {
      run<kTogether, true, true>(pass);
      queue.next += kTogether;
      n_multiplied_ += kTogether;
    } else {
      n_multiplied_ += multiply_some(pass, n_left);
      // Rows of mixed formats must not wait until they have left the cache.
      if (queue.size() >= kTogether) {
        queue.next += add_some(pass, queue.size());
      }
    }
  }
}

template <class Scalar>
void RowStream<Scalar>::finish() {
  for (Index which = 0; which < 2; ++which) {
    for (Queue& queue = queues_[which]; queue.size() > 0;) {
      queue.next += add_some<Scalar>(
          {size_, origin_, {}, {}, {}, {}, queue.next, sums_ + which * size_}, queue.size());
    }
  }
}

template class RowStream<double>;
template class RowStream<float>;

}  // namespace softmanifold
