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
using theory::Felt;
using theory::Field;
using theory::Loss;
using theory::Measurement;
using theory::Population;
using theory::Side;
using theory::Slopes;
using Array = py::array_t<double, py::array::c_style>;
using Flags = Eigen::Array<bool, Eigen::Dynamic, 1>;

// A column for each Felt, with its five fields in order.
using Felts = Eigen::Matrix<double, 5, Eigen::Dynamic, Eigen::RowMajor>;

// What the argument is: a noise level, a Regime, a power of the slack, or the value of a Field.
enum class Law : char { kError, kRegime, kSlack, kCdf, kPdf };

Felts feel(const Vector& drive, const Vector& ck, const Vector& common, Loss loss, Side side,
           double norm) {
  require(ck.size() == drive.size() && common.size() == drive.size(), "the lengths must match");
  Felts felts(5, drive.size());
  for (Index i = 0; i < drive.size(); ++i) {
    const Felt felt = theory::feel({drive[i], ck[i]}, common[i], loss, side, norm);
    felts.col(i) << felt.drive, felt.ck, felt.cap, felt.shift, felt.unit;
  }
  return felts;
}

py::object sphere_law(double radius, double dim, Law law, Field field, const Felts& felts,
                      const Vector& argument, int n_threads) {
  require(argument.size() == felts.cols(), "the lengths must match");
  const theory::SphereLaws laws(radius, dim);
  const theory::SphereAverages sphere(radius, dim);
  const auto integrate = [&](const Felt& felt, double at) -> theory::Integral {
    switch (law) {
      case Law::kError:
        return laws.sample_error(felt, at);
      case Law::kRegime:
        return laws.weight(felt, static_cast<theory::Regime>(static_cast<int>(at)));
      case Law::kSlack:
        return {sphere.slack_moment(felt, static_cast<int>(at)), true};
      default:
        return laws.distribution(felt, field, at, law == Law::kPdf);
    }
  };
  Vector values(felts.cols());
  Flags converged(felts.cols());
  for_rows(felts.cols(), law == Law::kError && radius > 0 ? 1 : 64, n_threads, [&](Index row) {
    const auto own = felts.col(row);
    const theory::Integral integral =
        integrate({{own[0], own[1]}, own[2], own[3], own[4]}, argument[row]);
    values[row] = integral.value;
    converged[row] = integral.converged;
  });
  return named("values"_a = std::move(values), "converged"_a = converged.all());
}

void add_sphere(Population& population, double weight, double norm, Side side, double radius,
                double dim) {
  population.add_sphere({weight, norm, side}, radius, dim);
}

void add_sampled(Population& population, double weight, double norm, Side side,
                 std::shared_ptr<Shape> shape, const Array& draws) {
  require(draws.ndim() == 3 && draws.shape(2) == shape->size(),
          "draws must have shape (replicates, pairs, 1 + dim)");
  population.add_sampled({weight, norm, side}, std::move(shape), draws.data(),
                         draws.shape(0) * draws.shape(1));
}

py::object to_python(const Measurement& found) {
  const auto& [displacement, overlap] = found.averages;
  return named("displacements"_a = found.displacements, "overlaps"_a = found.overlaps,
               "commons"_a = found.commons,
               "soft_loads"_a = Vector(theory::soft_load(found.displacements, found.overlaps)),
               "displacement_by_drive"_a = displacement.by_drive,
               "displacement_by_gamma"_a = displacement.by_gamma,
               "overlap_by_drive"_a = overlap.by_drive, "overlap_by_gamma"_a = overlap.by_gamma,
               "common_by_drive"_a = found.common.by_drive,
               "common_by_gamma"_a = found.common.by_gamma);
}

py::object measure_population(const Population& population, double drive, double ck, Slopes slopes,
                              double tolerance, int n_threads) {
  Measurement found;
  with_workers(n_threads, [&](Workers& workers) {
    population.measure({drive, ck}, slopes, tolerance, found, workers);
  });
  return to_python(found);
}

py::object capacities(const Population& population, double guess, double tolerance, int n_threads) {
  Measurement last;
  const Capacities found = with_workers(n_threads, [&](Workers& workers) {
    return population.capacities(guess, tolerance, last, workers);
  });
  return named("capacities"_a = found, "last"_a = to_python(last));
}

py::object solve_sampled(const Population& population, const Capacities& limits, double alpha,
                         double c, double drive, double ck, double common, double tolerance,
                         int n_threads) {
  Measurement last;
  last.common.value = common;
  const theory::Saddle saddle = with_workers(n_threads, [&](Workers& workers) {
    return population.solve(limits, alpha, c, {drive, ck}, tolerance, last, workers);
  });
  return named("drive"_a = saddle.coupling.drive, "ck"_a = saddle.coupling.ck, "k"_a = saddle.k,
               "common"_a = saddle.common, "converged"_a = saddle.converged,
               "last"_a = to_python(last));
}

py::object solve_exact(const Population& population, const Capacities& limits, const Vector& alpha,
                       const Vector& c, double tolerance, Index grain, int n_threads) {
  require(alpha.size() == c.size(), "the lengths must match");
  Vector drive(c.size());
  Vector ck(c.size());
  Vector common(c.size());
  Vector k(c.size());
  Flags converged(c.size());
  for_rows(c.size(), grain, n_threads, [&](Index row) {
    Measurement last;
    Workers none(1, [] {});  // The rows share the threads.
    const theory::Saddle saddle =
        population.solve(limits, alpha[row], c[row], {}, tolerance, last, none);
    drive[row] = saddle.coupling.drive;
    ck[row] = saddle.coupling.ck;
    common[row] = saddle.common;
    k[row] = saddle.k;
    converged[row] = saddle.converged;
  });
  return named("drive"_a = drive, "ck"_a = ck, "common"_a = common, "k"_a = k,
               "converged"_a = converged);
}

py::object anchors(const Shape& shape, const Array& draws, double drive, double ck, double cap,
                   bool iterate, int n_threads) {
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
    return theory::find_anchors(shape, rows, Felt{{drive, ck}, cap}.hinge(), iterate, found,
                                workers);
  });
  return named("steps"_a = steps, "anchors"_a = points, "lowest_fields"_a = lowest_fields,
               "regimes"_a = regimes, "n_unconverged"_a = n_unconverged, "terms"_a = terms);
}

}  // namespace

void bind_theory(py::module_& module) {
  py::enum_<Law>(module, "Law", py::module_local())
      .value("error", Law::kError)
      .value("regime", Law::kRegime)
      .value("slack", Law::kSlack)
      .value("cdf", Law::kCdf)
      .value("pdf", Law::kPdf);
  py::enum_<Field>(module, "Field", py::module_local())
      .value("field", Field::kLowest)
      .value("center_field", Field::kCenter)
      .value("axis_field", Field::kAxes);
  py::enum_<Loss>(module, "Loss", py::module_local())
      .value("l2", Loss::kSquared)
      .value("l1", Loss::kLinear);
  py::enum_<Side>(module, "Side", py::module_local())
      .value("either", Side::kEither)
      .value("common", Side::kCommon)
      .value("rare", Side::kRare);
  py::enum_<Slopes>(module, "Slopes", py::module_local())
      .value("none", Slopes::kNone)
      .value("rough", Slopes::kRough);
  py::class_<Capacities>(module, "Capacities", py::module_local())
      .def_readonly("soft", &Capacities::soft)
      .def_readonly("hard", &Capacities::hard)
      .def_readonly("drive", &Capacities::drive)
      .def_readonly("common", &Capacities::common)
      .def_readonly("converged", &Capacities::converged);
  py::class_<Population>(module, "Population", py::module_local())
      .def(py::init<Index, Loss>())
      .def("add_sphere", &add_sphere)
      .def("add_sampled", &add_sampled, py::arg("weight"), py::arg("norm"), py::arg("side"),
           py::arg("shape"), py::arg("draws").noconvert(), py::keep_alive<1, 6>())
      .def("measure", &measure_population)
      .def("capacities", &capacities)
      .def("solve_sampled", &solve_sampled)
      .def("solve_exact", &solve_exact);
  module.def("feel", &feel);
  module.def("sphere_law", &sphere_law);
  module.def("anchors", &anchors);
}

}  // namespace softmanifold::bindings
