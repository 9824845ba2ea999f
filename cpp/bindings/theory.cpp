#include <pybind11/eigen.h>
#include <pybind11/numpy.h>

#include <memory>
#include <utility>

#include "bindings/calls.hpp"
#include "theory/anchors.hpp"
#include "theory/population.hpp"
#include "theory/saddle.hpp"
#include "theory/sphere.hpp"
#include "theory/sphere_laws.hpp"

namespace py = pybind11;

namespace softmanifold::bindings {

namespace {

using theory::Capacities;
using theory::Coupling;
using theory::Field;
using theory::Measurement;
using theory::Population;
using theory::Slopes;
using Array = py::array_t<double, py::array::c_style>;
using Flags = Eigen::Array<bool, Eigen::Dynamic, 1>;

// What the argument is: a noise level, a Regime, a power of λ, or the value of a Field.
enum class Law : char { kError, kRegime, kDual, kCdf, kPdf };

py::object sphere_law(double radius, double dim, Law law, Field field, const Vector& drive,
                      const Vector& ck, const Vector& argument, int n_threads) {
  require(ck.size() == drive.size() && argument.size() == drive.size(), "the lengths must match");
  const theory::SphereLaws laws(radius, dim);
  const theory::SphereAverages sphere(radius, dim);
  const auto integrate = [&](const Coupling& coupling, double at) -> theory::Integral {
    switch (law) {
      case Law::kError:
        return laws.sample_error(coupling, at);
      case Law::kRegime:
        return laws.weight(coupling, static_cast<theory::Regime>(static_cast<int>(at)));
      case Law::kDual: {
        const theory::DualMoments moments = sphere.dual_moments(coupling);
        return {at == 1 ? moments.mean : moments.square, true};
      }
      default:
        return laws.distribution(coupling, field, at, law == Law::kPdf);
    }
  };
  Vector values(drive.size());
  Flags converged(drive.size());
  for_rows(drive.size(), law == Law::kError && radius > 0 ? 1 : 64, n_threads, [&](Index row) {
    const theory::Integral integral = integrate({drive[row], ck[row]}, argument[row]);
    values[row] = integral.value;
    converged[row] = integral.converged;
  });
  return named("values"_a = std::move(values), "converged"_a = converged.all());
}

void add_sampled(Population& population, double weight, double norm, std::shared_ptr<Shape> shape,
                 const Array& draws) {
  require(draws.ndim() == 3 && draws.shape(2) == shape->size(),
          "draws must have shape (replicates, pairs, 1 + dim)");
  population.add_sampled(weight, norm, std::move(shape), draws.data(),
                         draws.shape(0) * draws.shape(1));
}

py::object to_python(const Measurement& found) {
  const auto& [displacement, overlap] = found.averages;
  return named("displacements"_a = found.displacements, "overlaps"_a = found.overlaps,
               "soft_loads"_a = theory::soft_load(found.displacements, found.overlaps),
               "displacement_by_drive"_a = displacement.by_drive,
               "displacement_by_gamma"_a = displacement.by_gamma,
               "overlap_by_drive"_a = overlap.by_drive, "overlap_by_gamma"_a = overlap.by_gamma);
}

py::object measure_population(const Population& population, double drive, double ck, Slopes slopes,
                              int n_threads) {
  return to_python(with_workers(n_threads, [&](Workers& workers) {
    return population.measure({drive, ck}, slopes, workers);
  }));
}

// Equations that leave each measurement in `last`.
theory::Equations equations_of(const Population& population, double tolerance, Measurement& last,
                               Workers& workers) {
  const auto averages = [&](const Coupling& coupling, Slopes slopes) {
    workers.poll();
    last = population.measure(coupling, slopes, workers);
    return last.averages;
  };
  return {averages, tolerance, population.is_pointlike()};
}

py::object capacities(const Population& population, double guess, double tolerance, int n_threads) {
  Measurement last;
  const Capacities found = with_workers(n_threads, [&](Workers& workers) {
    return find_capacities(equations_of(population, tolerance, last, workers), guess);
  });
  return named("capacities"_a = found, "last"_a = to_python(last));
}

py::object solve_sampled(const Population& population, const Capacities& limits, double alpha,
                         double c, double drive, double ck, double tolerance, int n_threads) {
  Measurement last;
  const theory::Saddle saddle = with_workers(n_threads, [&](Workers& workers) {
    return find_saddle(equations_of(population, tolerance, last, workers), limits, alpha, c,
                       {drive, ck});
  });
  return named("drive"_a = saddle.coupling.drive, "ck"_a = saddle.coupling.ck, "k"_a = saddle.k,
               "converged"_a = saddle.converged, "last"_a = to_python(last));
}

py::object solve_exact(const Population& population, const Capacities& limits, const Vector& alpha,
                       const Vector& c, Index grain, int n_threads) {
  require(alpha.size() == c.size(), "the lengths must match");
  const theory::Equations equations{
      [&](const Coupling& coupling, Slopes) { return population.exact_averages(coupling); },
  };
  Vector drive(c.size());
  Vector ck(c.size());
  Vector k(c.size());
  Flags converged(c.size());
  for_rows(c.size(), grain, n_threads, [&](Index row) {
    const theory::Saddle saddle = find_saddle(equations, limits, alpha[row], c[row]);
    drive[row] = saddle.coupling.drive;
    ck[row] = saddle.coupling.ck;
    k[row] = saddle.k;
    converged[row] = saddle.converged;
  });
  return named("drive"_a = drive, "ck"_a = ck, "k"_a = k, "converged"_a = converged);
}

py::object anchors(const Shape& shape, const Array& draws, double drive, double ck, bool iterate,
                   int n_threads) {
  require(draws.ndim() == 2 && draws.shape(1) == shape.size(),
          "draws must have shape (n, 1 + dim)");
  const Eigen::Map<const RowMatrix> rows(draws.data(), draws.shape(0), draws.shape(1));
  // NumPy asks for huge pages; on small ones, page faults cost as much as the projections.
  const Index count = rows.rows();
  Array steps({count, shape.size()});
  Array points({count, shape.size() - 1});
  Array lowest_fields(count);
  py::array_t<signed char> regimes(count);
  Array terms({Index{3}, count});
  const auto view = [](Array& array) {
    return Eigen::Map<RowMatrix>(array.mutable_data(), array.shape(0), array.shape(1));
  };
  theory::Anchors found{
      view(steps), view(points), lowest_fields.mutable_data(), regimes.mutable_data(), view(terms),
  };
  const Index n_unconverged = with_workers(n_threads, [&](Workers& workers) {
    return theory::find_anchors(shape, rows, {drive, ck}, iterate, found, workers);
  });
  return named("steps"_a = steps, "anchors"_a = points, "lowest_fields"_a = lowest_fields,
               "regimes"_a = regimes, "n_unconverged"_a = n_unconverged, "terms"_a = terms);
}

}  // namespace

void bind_theory(py::module_& module) {
  py::enum_<Law>(module, "Law", py::module_local())
      .value("error", Law::kError)
      .value("regime", Law::kRegime)
      .value("dual", Law::kDual)
      .value("cdf", Law::kCdf)
      .value("pdf", Law::kPdf);
  py::enum_<Field>(module, "Field", py::module_local())
      .value("field", Field::kLowest)
      .value("center_field", Field::kCenter)
      .value("axis_field", Field::kAxes);
  py::enum_<Slopes>(module, "Slopes", py::module_local())
      .value("none", Slopes::kNone)
      .value("rough", Slopes::kRough);
  py::class_<Capacities>(module, "Capacities", py::module_local())
      .def_readonly("soft", &Capacities::soft)
      .def_readonly("hard", &Capacities::hard)
      .def_readonly("drive", &Capacities::drive)
      .def_readonly("converged", &Capacities::converged);
  py::class_<Population>(module, "Population", py::module_local())
      .def(py::init<Index>())
      .def("add_sphere", &Population::add_sphere)
      .def("add_sampled", &add_sampled, py::arg("weight"), py::arg("norm"), py::arg("shape"),
           py::arg("draws").noconvert(), py::keep_alive<1, 5>())
      .def("measure", &measure_population)
      .def("capacities", &capacities)
      .def("solve_sampled", &solve_sampled)
      .def("solve_exact", &solve_exact);
  module.def("sphere_law", &sphere_law);
  module.def("anchors", &anchors);
}

}  // namespace softmanifold::bindings
