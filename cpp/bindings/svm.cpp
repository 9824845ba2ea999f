#include <pybind11/eigen.h>
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "bindings/common.hpp"
#include "bindings/rows.hpp"
#include "svm/lazy_manifolds.hpp"
#include "svm/solver.hpp"

namespace py = pybind11;

namespace softmanifold::bindings {

namespace {

using Indices = Eigen::Matrix<std::int64_t, Eigen::Dynamic, 1>;
using MakeManifolds = std::function<std::unique_ptr<Manifolds>(Workers&)>;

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
  result["status"] = solution.status;
  result["method"] = solution.method;
  result["n_iter"] = solution.n_iter;
  return result;
}

py::list solve_path(const MakeManifolds& make_manifolds, const py::kwargs& options) {
  const auto y = options["y"].cast<Vector>();
  const auto c_values = options["c"].cast<Vector>();
  const auto penalty = options["penalty"].cast<Penalty>();
  const auto fit_intercept = options["fit_intercept"].cast<bool>();
  const auto n_threads = options["n_threads"].cast<int>();
  const Limits limits{options["max_iter"].cast<Index>(), options["memory_limit"].cast<double>(),
                      options["copy_limit"].cast<double>()};
  const Settings settings{options["method"].cast<Method>(), options["tol"].cast<double>(), limits,
                          options["least_slack"].cast<bool>(),
                          options["question"].cast<Question>()};
  std::vector<Solution> solutions;
  {
    const ReleasedGil released;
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
    Vector point = with_gil([&] { return worst_point(mu, Vector(direction)).cast<Vector>(); });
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
  const ReleasedGil released;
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
  py::enum_<Method>(module, "Method", py::module_local())
      .value("auto", Method::kAuto)
      .value("message_passing", Method::kMessagePassing)
      .value("newton", Method::kNewton)
      .value("cutting_plane", Method::kCuttingPlane)
      .value("gradient", Method::kGradient)
      .value("interpolation", Method::kInterpolation);
  py::enum_<Penalty>(module, "Penalty", py::module_local())
      .value("l2", Penalty::kSquared)
      .value("l1", Penalty::kL1);
  py::enum_<Question>(module, "Question", py::module_local())
      .value("optimum", Question::kOptimum)
      .value("nonzero", Question::kNonzero)
      .value("separable", Question::kSeparable);
  py::enum_<Status>(module, "Status", py::module_local())
      .value("optimal", Status::kOptimal)
      .value("trivial", Status::kTrivial)
      .value("not_separable", Status::kNotSeparable)
      .value("max_iter", Status::kMaxIter)
      .value("precision_limit", Status::kPrecisionLimit)
      .value("memory_limit", Status::kMemoryLimit)
      .value("stalled", Status::kStalled);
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
