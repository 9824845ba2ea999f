#include <pybind11/eigen.h>
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "analysis/coordinates.hpp"
#include "analysis/errors.hpp"
#include "analysis/hull.hpp"
#include "analysis/measure.hpp"
#include "bindings/calls.hpp"
#include "bindings/rows.hpp"

namespace py = pybind11;

namespace softmanifold::bindings {

namespace {

using analysis::Hull;
using analysis::SampleView;
using Rows = Eigen::Ref<const RowMatrix>;
// An array of samples by features, and the rows of it that make up one manifold.
using Block = std::pair<py::array, py::array_t<std::int64_t, py::array::c_style>>;

std::vector<SampleView> view(const std::vector<Block>& blocks) {
  require(!blocks.empty(), "there must be a manifold");
  std::vector<SampleView> views;
  for (const auto& [array, rows] : blocks) {
    require(array.ndim() == 2 && rows.size() > 0, "each manifold needs rows of a matrix");
    const Format format = format_of(array, blocks.front().first.shape(1), false);
    views.push_back({{}, array.shape(1), array.strides(1)});
    for (const std::int64_t* row = rows.data(); row != rows.data() + rows.size(); ++row) {
      require(*row >= 0 && *row < array.shape(0), "a row lies outside its array");
      views.back().rows.push_back(
          {static_cast<const char*>(array.data()) + *row * array.strides(0), format, false});
    }
  }
  return views;
}

py::object summarize(const std::vector<Block>& blocks, int n_threads) {
  const std::vector<SampleView> views = view(blocks);
  RowMatrix means(views.size(), views.front().n_features);
  Vector peaks(views.size());
  for_rows(means.rows(), 1, n_threads,
           [&](Index mu) { peaks[mu] = views[mu].summarize(means.row(mu).transpose()); });
  return named("means"_a = std::move(means), "peaks"_a = std::move(peaks));
}

RowMatrix scatter(const std::vector<Block>& blocks, const Rows& means, const Rows& axes,
                  double scale, int n_threads) {
  const std::vector<SampleView> views = view(blocks);
  require(means.rows() == static_cast<Index>(views.size()) &&
              means.cols() == views.front().n_features && axes.cols() == means.cols(),
          "means and axes must match the manifolds");
  RowMatrix sums(means.rows(), axes.rows() + 1);
  for_rows(means.rows(), 1, n_threads, [&](Index mu) {
    sums.row(mu) = views[mu].scatter(means.row(mu).transpose(), scale, axes.transpose());
  });
  return sums;
}

std::vector<Hull> make_hulls(const std::vector<Block>& blocks, const Rows& means,
                             const Rows& centers, const Rows& directions, double scale,
                             int n_threads) {
  const std::vector<SampleView> views = view(blocks);
  const auto count = static_cast<Index>(views.size());
  const Index n = views.front().n_features;
  require(means.rows() == count && centers.rows() == count && means.cols() == n &&
              centers.cols() == n && directions.cols() == n,
          "means, centers and directions must match the manifolds");
  const ReleasedGil released;
  std::vector<Hull> hulls(count);
  Workers workers(n_threads, check_signals);
  workers.run(count, [&](Index mu, int /*thread*/) {
    Workers own(1, [&] { workers.poll(); });
    hulls[mu] =
        analysis::make_hull(views[mu], means.row(mu).transpose(), centers.row(mu).transpose(),
                            directions.transpose(), scale, own);
  });
  return hulls;
}

py::object measure(const std::vector<const Hull*>& hulls, const std::vector<std::uint64_t>& streams,
                   std::vector<Matrix> draws, Index n_draws, std::optional<double> margin,
                   bool inner_anchors, const Rows& totals, int n_threads) {
  require(streams.size() == hulls.size() && totals.rows() == static_cast<Index>(hulls.size()),
          "each hull needs a stream and totals");
  draws.resize(hulls.size());
  std::vector<analysis::Subject> subjects;
  for (std::size_t i = 0; i < hulls.size(); ++i) {
    require(draws[i].size() == 0 ||
                (draws[i].rows() == hulls[i]->width() && draws[i].cols() == n_draws),
            "draws must have shape (width, n_draws)");
    subjects.push_back(
        {hulls[i], streams[i], std::move(draws[i]), totals.row(static_cast<Index>(i))});
  }
  const analysis::Request request{n_draws, margin.has_value(), margin.value_or(0), inner_anchors};
  analysis::Measurements found = with_workers(
      n_threads, [&](Workers& workers) { return analysis::measure(subjects, request, workers); });
  return named(
      "displacements"_a = std::move(found.displacements), "totals"_a = std::move(found.totals),
      "radius_squares"_a = std::move(found.radius_squares),
      "dimensions"_a = std::move(found.dimensions), "projections"_a = std::move(found.projections),
      "lengths"_a = std::move(found.lengths), "anchors"_a = std::move(found.anchors),
      "soft_loads"_a = std::move(found.soft_loads), "levels"_a = std::move(found.levels),
      "stiffnesses"_a = std::move(found.stiffnesses), "n_unconverged"_a = found.n_unconverged);
}

py::object predict_errors(const std::vector<const Hull*>& hulls, std::uint64_t stream,
                          const Vector& alpha, const Vector& c, const Vector& sigma,
                          int n_threads) {
  require(!hulls.empty() && alpha.size() > 0, "there must be a hull and a load");
  const analysis::Errors errors = with_workers(n_threads, [&](Workers& workers) {
    return analysis::predict_errors(hulls, stream, {alpha, c, sigma}, workers);
  });
  return named("center"_a = errors.center, "manifold"_a = errors.manifold,
               "converged"_a = errors.converged);
}

}  // namespace

void bind_analysis(py::module_& module) {
  py::class_<Hull>(module, "Hull", py::module_local())
      .def(py::init([](const Matrix& offsets, const Vector& center) {
        require(offsets.rows() > 0 && center.size() >= std::max<Index>(1, offsets.cols()),
                "a hull needs a sample, and a centre as wide as its offsets");
        return Hull(offsets, center);
      }))
      .def("detached",
           [](const Hull& hull, Index dim, double norm) {
             require(dim >= hull.offsets.cols(), "dim must hold the offsets");
             return hull.detached(dim, norm);
           })
      .def_readonly("offsets", &Hull::offsets)
      .def_readonly("center", &Hull::center)
      .def_readonly("spread", &Hull::spread);
  module.def("summarize_samples", &summarize);
  module.def("scatter_samples", &scatter);
  module.def("make_hulls", &make_hulls);
  module.def("measure_hulls", &measure);
  module.def("predict_errors", &predict_errors);
}

}  // namespace softmanifold::bindings
