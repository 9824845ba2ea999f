#include "analysis/joint.hpp"

#include <pybind11/eigen.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "analysis/joint_geometry.hpp"
#include "bindings/calls.hpp"

namespace py = pybind11;

namespace softmanifold::bindings {

namespace {

using analysis::JointCones;
using Table = Eigen::Ref<const RowMatrix>;

// Returns the number of manifolds.
Index check_owners(const Table& points, const std::vector<Index>& owners) {
  require(points.size() > 0 && static_cast<Index>(owners.size()) == points.rows(),
          "each point needs an owner");
  std::vector<Index> distinct = owners;
  std::sort(distinct.begin(), distinct.end());
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  const auto count = static_cast<Index>(distinct.size());
  require(distinct.front() == 0 && distinct.back() == count - 1, "each manifold needs a sample");
  return count;
}

// The points come as an array of exactly this type, because the cones go on referring to it.
JointCones make_cones(const py::array_t<double, py::array::c_style>& array,
                      const std::vector<Index>& owners, bool intercept, bool with_gram,
                      int n_threads) {
  require(array.ndim() == 2 && array.shape(1) > (intercept ? 1 : 0), "points need a feature");
  const Eigen::Map<const RowMatrix> points(array.data(), array.shape(0), array.shape(1));
  check_owners(points, owners);
  return with_workers(n_threads, [&](Workers& workers) {
    return JointCones(points, owners, intercept, with_gram, workers);
  });
}

py::object project_on_cones(const JointCones& cones, const Table& labels, const Table& draws,
                            bool soft, bool separate, int n_threads) {
  require(labels.cols() == cones.n_manifolds() && draws.cols() == cones.width() &&
              labels.rows() == draws.rows(),
          "labels and draws must match the points");
  analysis::Projections found = with_workers(n_threads, [&](Workers& workers) {
    return cones.project(labels, draws, soft, separate, workers);
  });
  return named("dimensions"_a = std::move(found.dimensions), "shares"_a = std::move(found.shares),
               "separated"_a = std::move(found.separated),
               "used_gram"_a = std::move(found.used_gram));
}

py::object describe_anchors(const Table& points, const std::vector<Index>& owners,
                            const Vector& mean_shares, const Vector& n_anchors, const Table& shares,
                            const Table& draws, int n_threads) {
  require(n_anchors.size() == check_owners(points, owners) && mean_shares.size() == points.rows() &&
              shares.cols() == points.rows() && draws.cols() == points.cols() &&
              shares.rows() == draws.rows(),
          "shares and draws must match the points");
  const analysis::AnchorTerms terms = with_workers(n_threads, [&](Workers& workers) {
    return analysis::describe_anchors(points, owners, mean_shares, n_anchors, shares, draws,
                                      workers);
  });
  return named("n_active"_a = terms.n_active, "b"_a = terms.b, "c"_a = terms.c,
               "centers"_a = terms.centers, "center_pairs"_a = terms.center_pairs,
               "axes"_a = terms.axes, "axis_pairs"_a = terms.axis_pairs,
               "crossed"_a = terms.crossed, "crossed_pairs"_a = terms.crossed_pairs,
               "center_shift"_a = terms.center_shift);
}

}  // namespace

void bind_joint(py::module_& module) {
  py::class_<JointCones>(module, "JointCones", py::module_local())
      .def(py::init(&make_cones), py::arg("points").noconvert(), py::arg("owners"),
           py::arg("intercept"), py::arg("with_gram"), py::arg("n_threads"), py::keep_alive<1, 2>())
      .def("project", &project_on_cones);
  module.def("describe_anchors", &describe_anchors);
}

}  // namespace softmanifold::bindings
