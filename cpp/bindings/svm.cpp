#include <pybind11/eigen.h>
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "bindings/common.hpp"
#include "bindings/rows.hpp"
#include "svm/solver.hpp"

namespace py = pybind11;

namespace softmanifold::bindings {

namespace {

using Indices = Eigen::Matrix<std::int64_t, Eigen::Dynamic, 1>;
using MakeManifolds = std::function<std::unique_ptr<Manifolds>(Workers&)>;

// In the order of the enumerations.
constexpr std::array kMethods{"auto",          "message-passing", "newton",
                              "cutting-plane", "gradient",        "interpolation"};
constexpr std::array kQuestions{"optimum", "nonzero", "separable"};
constexpr std::array kStatuses{"optimal",         "trivial",      "not_separable", "max_iter",
                               "precision_limit", "memory_limit", "stalled"};

template <class Enumeration, class Names>
Enumeration parse(const py::handle& value, const Names& names) {
  const auto name = value.cast<std::string>();
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    throw py::value_error("unknown option " + name);
  }
  return static_cast<Enumeration>(found - names.begin());
}

template <class Item>
std::vector<Item> take(const std::vector<Item>& items, const Indices& indices) {
  std::vector<Item> taken;
  taken.reserve(indices.size());
  for (const std::int64_t index : indices) {
    taken.push_back(items.at(index));
  }
  return taken;
}

py::dict describe(Solution& solution) {
  py::dict result;
  result["weights"] = std::move(solution.w);
  result["intercept"] = solution.certificate.raw_intercept;
  result["slacks"] = std::move(solution.slacks);
  result["dual_weights"] = std::move(solution.totals);
  result["coefficients"] = std::move(solution.z);
  result["objective"] = solution.certificate.objective;
  result["gap"] = solution.certificate.gap;
  result["status"] = kStatuses.at(static_cast<std::size_t>(solution.status));
  result["method"] = kMethods.at(static_cast<std::size_t>(solution.method));
  result["n_iter"] = solution.n_iter;
  return result;
}

py::list solve_path(const MakeManifolds& make_manifolds, const py::kwargs& options) {
  const auto y = options["y"].cast<Vector>();
  const auto c_values = options["c"].cast<Vector>();
  const Penalty penalty =
      options["penalty"].cast<std::string>() == "l1" ? Penalty::kL1 : Penalty::kSquared;
  const auto fit_intercept = options["fit_intercept"].cast<bool>();
  const auto n_threads = options["n_threads"].cast<int>();
  const Limits limits{options["max_iter"].cast<Index>(), options["memory_limit"].cast<double>(),
                      options["copy_limit"].cast<double>()};
  const Settings settings{parse<Method>(options["method"], kMethods), options["tol"].cast<double>(),
                          limits, options["least_slack"].cast<bool>(),
                          parse<Question>(options["question"], kQuestions)};
  std::vector<Solution> solutions;
  {
    const py::gil_scoped_release release;
    Workers workers(n_threads, check_signals);
    const std::unique_ptr<Manifolds> manifolds = make_manifolds(workers);
    if (manifolds->count() != y.size()) {
      throw std::invalid_argument("y must have one label per manifold");
    }
    Problem problem(*manifolds, y, penalty, fit_intercept, workers);
    Solver solver(problem, settings);
    for (const double c : c_values) {
      solutions.push_back(solver.solve(c));
      solutions.back().working_set.reset();
    }
  }
  py::list results;
  for (Solution& solution : solutions) {
    results.append(describe(solution));
  }
  return results;
}

// Manifold mu has shape shapes[kinds[mu]], and takes its rows in turn from rows[order].
py::list solve_stored(const std::vector<py::array>& arrays, const Indices& order,
                      const std::vector<const Shape*>& shapes, const Indices& kinds,
                      Index n_features, const py::kwargs& options) {
  std::vector<Row> rows = take(list_rows(arrays, n_features), order);
  const auto fit_intercept = options["fit_intercept"].cast<bool>();
  return solve_path(
      [&](Workers& workers) {
        auto manifolds = std::make_unique<StoredManifolds>(std::move(rows), take(shapes, kinds),
                                                           n_features, workers);
        manifolds->check();
        if (fit_intercept) {
          manifolds->center(workers);
        }
        return manifolds;
      },
      options);
}

py::list solve_oracle(const py::function& worst_point, Index n_manifolds, Index n_features,
                      const py::kwargs& options) {
  const auto ask = [&](Index mu, const Vector& direction) {
    const py::gil_scoped_acquire gil;
    auto point = worst_point(mu, Vector(direction)).cast<Vector>();
    if (point.size() != n_features) {
      throw py::value_error("the oracle returned a point of the wrong size");
    }
    return point;
  };
  return solve_path(
      [&](Workers& /*workers*/) {
        return std::make_unique<OracleManifolds>(ask, n_manifolds, n_features);
      },
      options);
}

py::list solve_lazy(LazyGaussian& matrix, const std::vector<const Shape*>& shapes,
                    const Indices& kinds, const Vector& norms, const py::kwargs& options) {
  const auto budget = options["memory_limit"].cast<double>();
  return solve_path(
      [&](Workers& workers) {
        return std::make_unique<LazyManifolds>(matrix, take(shapes, kinds), norms, budget, workers);
      },
      options);
}

Vector multiply_lazy(LazyGaussian& matrix, const ConstVectorRef& x, bool transposed, double budget,
                     int n_threads) {
  if (x.size() != (transposed ? matrix.rows() : matrix.cols())) {
    throw py::value_error("the vector does not match the lazy matrix");
  }
  const py::gil_scoped_release release;
  Workers workers(n_threads, check_signals);
  try {
    return matrix.multiply(x, transposed, budget, workers);
  } catch (const MemoryLimit&) {
    throw std::bad_alloc();
  }
}

// Pairs (transposed, stored vector), in the order they came.
py::list lazy_history(const LazyGaussian& matrix) {
  py::list history;
  std::array<Index, 2> counts{};
  for (const bool transposed : matrix.order()) {
    history.append(py::make_tuple(
        transposed, Vector(matrix.stored_vector(transposed, counts.at(transposed ? 1 : 0)++))));
  }
  return history;
}

}  // namespace

void bind_svm(py::module_& module) {
  // Not safe to share between threads: the Python class that owns one holds a lock.
  py::class_<LazyGaussian>(module, "LazyGaussian", py::module_local())
      .def(py::init<Index, Index, std::uint64_t>())
      .def("multiply", &multiply_lazy)
      .def("history", &lazy_history)
      .def("n_bytes", &LazyGaussian::n_bytes);
  module.def("solve_lazy", &solve_lazy);
  module.def("solve_stored", &solve_stored);
  module.def("solve_oracle", &solve_oracle);
}

}  // namespace softmanifold::bindings
