#include <pybind11/eigen.h>

#include <memory>

#include "bindings/calls.hpp"
#include "shapes/cloud.hpp"
#include "shapes/custom.hpp"
#include "shapes/ellipsoid.hpp"
#include "shapes/loose_cloud.hpp"
#include "shapes/simplex.hpp"

namespace py = pybind11;

namespace softmanifold::bindings {

namespace {

template <class Kind, class... Arguments>
std::shared_ptr<Shape> make(Arguments... arguments) {
  return std::make_shared<Kind>(arguments...);
}

std::shared_ptr<Shape> custom(py::object worst_point, const Vector& reaches, bool curved) {
  // The last owner of a shape may not hold the GIL.
  const std::shared_ptr<PyObject> function(worst_point.release().ptr(), [](PyObject* object) {
    with_gil([object] { py::handle(object).dec_ref(); });
  });
  const auto ask = [function](const RowMatrix& directions) {
    return with_gil([&] { return py::handle(function.get())(directions).cast<RowMatrix>(); });
  };
  return std::make_shared<Custom>(ask, reaches, curved);
}

// For tests.
py::object project(const Shape& shape, const Vector& p, double margin, double softness, double cap,
                   bool saturated) {
  require(p.size() == shape.size(), "p must have one entry per row of the shape");
  const Hinge hinge{margin, softness, cap, saturated};
  Scratch scratch;
  Vector step(p.size());
  const Projection projection = shape.project(p, hinge, step, scratch);
  const Curvature curvature =
      projection.total > 0 ? shape.curvature(p, hinge, scratch) : Curvature{};
  return named("step"_a = step, "total"_a = projection.total, "trace"_a = projection.trace,
               "stiffness"_a = projection.stiffness, "root"_a = curvature.root,
               "normal"_a = curvature.normal, "columns"_a = curvature.columns);
}

}  // namespace

void bind_shapes(py::module_& module) {
  py::class_<Shape, std::shared_ptr<Shape>>(module, "Shape", py::module_local())
      .def("project", &project);
  module.def("sphere", &make<Sphere, double, Index>);
  module.def("ellipsoid", &make<Ellipsoid, const Vector&>);
  module.def("cloud", &make<Cloud, const Matrix&>);
  module.def("custom", &custom);
  module.def("loose_cloud", &make<LooseCloud, const Matrix&>);
  module.def("simplex", &make<Simplex, Index>);
}

}  // namespace softmanifold::bindings
