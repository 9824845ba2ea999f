#include "analysis/errors.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "analysis/face.hpp"
#include "runtime/random.hpp"
#include "theory/saddle.hpp"

namespace softmanifold::analysis {

namespace {

using theory::Coupling;

// The totals tabulated after 0, in units of one over a typical sample's length.
constexpr double kFirstTotal = 0.04;
constexpr double kGrowth = 1.3;
constexpr Index kKnots = 38;
// A path ends where its displacement is this many times the mean at the lowest load.
constexpr double kFarthest = 8;
constexpr double kVanishing = 1e-9;
// The samples whose fields each draw follows.
constexpr Index kProbes = 32;
using Probes = Eigen::Array<float, kProbes, 1>;

struct Knot {
  double total;
  double level;
  double advance;
};

// Linear between knots, and beyond the last.
struct Path {
  struct Place {
    Index segment;
    double share;
    double by_drive;  // ∂share/∂drive
  };

  // Where γ·level + (1 − γ)·total = drive, which says that level + total/ck = κ.
  Place locate(double drive, double gamma, double complement) const {
    const auto pull = [&](const Knot& knot) {
      return gamma * knot.level + complement * knot.total;
    };
    if (pull(knots.front()) >= drive) {
      return {0, 0, 0};
    }
    const auto end = std::partition_point(knots.begin() + 1, knots.end() - 1,
                                          [&](const Knot& knot) { return pull(knot) < drive; });
    const double rise = pull(*end) - pull(*(end - 1));
    // A hull around the origin never rises above a level of 0.
    const double slope = rise > 1e-9 * std::abs(drive - pull(knots.front())) ? 1 / rise : 0;
    return {end - knots.begin() - 1, (drive - pull(*(end - 1))) * slope, slope};
  }

  std::vector<Knot> knots;
  std::vector<Probes> fields;
  Probes noise;
};

theory::Averages averages(const std::vector<Path>& paths, const Coupling& coupling) {
  const double gamma = coupling.gamma();
  const double complement = coupling.complement();
  const double weight = 1 / static_cast<double>(paths.size());
  theory::Averages sums;
  for (const Path& path : paths) {
    const Path::Place place = path.locate(coupling.drive, gamma, complement);
    const Knot& from = path.knots[place.segment];
    const Knot& to = path.knots[place.segment + 1];
    const Knot change{to.total - from.total, to.level - from.level, to.advance - from.advance};
    const double total = from.total + place.share * change.total;
    const double level = from.level + place.share * change.level;
    const auto add = [&](theory::Sloped& sum, double value, double by_share) {
      sum.value += weight * value;
      sum.by_drive += weight * by_share * place.by_drive;
      sum.by_gamma += weight * by_share * place.by_drive * (total - level);
    };
    const double growth = change.total * level + total * change.level;
    add(sums.overlap, total * level, growth);
    add(sums.displacement, total * level - from.advance - place.share * change.advance,
        growth - change.advance);
  }
  return sums;
}

void count_errors(const std::vector<Path>& paths, const Coupling& coupling, const Vector& sigma,
                  Eigen::Ref<Eigen::RowVectorXd> errors) {
  if (coupling.ck == 0) {
    errors.setConstant(0.5);
    return;
  }
  errors.setZero();
  for (const Path& path : paths) {
    const Path::Place place = path.locate(coupling.drive, coupling.gamma(), coupling.complement());
    const Probes& from = path.fields[place.segment];
    const Probes fields =
        from + static_cast<float>(place.share) * (path.fields[place.segment + 1] - from);
    for (Index s = 0; s < sigma.size(); ++s) {
      // A trace of noise makes a field of exactly 0 count as half an error.
      const Probes noisy = fields + static_cast<float>(sigma[s] + 1e-20) * path.noise;
      errors[s] += static_cast<double>(
          std::count_if(noisy.begin(), noisy.end(), [](float field) { return field < 0; }));
    }
  }
  errors /= static_cast<double>(kProbes * static_cast<Index>(paths.size()));
}

// Tabulates one draw, under centre slack and under manifold slack. The totals are light enough for
// the Gram matrix.
void trace(const Hull& hull, const Vector& draw, Index turn, double farthest, Face& face,
           Path& center, Path& manifold) {
  const Vector fields = hull.offsets * draw.head(hull.offsets.cols());
  const double center_field = hull.center.dot(draw);
  const double center_square = hull.center.squaredNorm();
  // The probes are evenly spaced, from a start that the golden ratio moves on at every turn.
  const double first_place = std::fmod(0.618033988749895 * static_cast<double>(turn), 1.0);
  const auto probe = [&](const auto& field_of) {
    Probes values;
    for (Index i = 0; i < kProbes; ++i) {
      const double place = static_cast<double>(i) + first_place;
      values[i] = static_cast<float>(
          field_of(static_cast<Index>(place * static_cast<double>(hull.size()) / kProbes)));
    }
    return values;
  };
  const double unit = 1 / std::sqrt(std::max(center_square + hull.spread, 1e-30));
  for (const double total : {0.0, unit}) {
    const double level = center_field + total * center_square;
    center.knots.push_back({total, level, total * center_field});
    center.fields.push_back(
        probe([&](Index j) { return level + fields[j] + total * hull.overlaps[j]; }));
  }

  face.start(hull, fields, center_field);
  manifold.knots.push_back({0, center_field + fields[face.worst()], 0});
  manifold.fields.push_back(center.fields.front());
  double total = kFirstTotal * unit;
  for (Index knot = 0; knot < kKnots; ++knot, total *= kGrowth) {
    const Face::Solution found = face.solve_total(total);
    manifold.knots.push_back({total, found.level, found.advance});
    manifold.fields.push_back(probe([&](Index j) { return found.level + face.height(j); }));
    if (std::abs(found.level) * unit <= kVanishing && found.stiffness * unit * unit <= kVanishing) {
      // The hull surrounds the origin, and from here on v is 0.
      manifold.knots.back().level = 0;
      manifold.knots.push_back({2 * total, 0, found.advance});
      manifold.fields.back().setZero();
      manifold.fields.emplace_back(Probes::Zero());
      break;
    }
    if (found.displacement() > farthest) {
      break;
    }
  }
}

bool solve_grid(const std::vector<Path>& paths, bool pointlike, const ErrorGrid& grid,
                RowMatrix& errors, Workers& workers) {
  const theory::Equations equations{
      [&](const Coupling& coupling, theory::Slopes) { return averages(paths, coupling); }, 1e-3,
      pointlike};
  errors.setConstant(grid.alpha.size() * grid.c.size(), grid.sigma.size(), 0.5);
  const auto vanishes = [](const Path& path) { return path.knots.back().level == 0; };
  if (std::all_of(paths.begin(), paths.end(), vanishes)) {
    return true;
  }
  const theory::Capacities capacities = theory::find_capacities(equations);
  std::atomic<bool> converged{true};
  workers.run(grid.alpha.size(), [&](Index load, int /*thread*/) {
    for (Index j = 0; j < grid.c.size(); ++j) {
      const theory::Saddle saddle = find_saddle(equations, capacities, grid.alpha[load], grid.c[j]);
      if (!saddle.converged) {
        converged = false;
      }
      count_errors(paths, saddle.coupling, grid.sigma, errors.row(load * grid.c.size() + j));
    }
  });
  return converged;
}

}  // namespace

Errors predict_errors(const std::vector<const Hull*>& hulls, std::uint64_t stream,
                      const ErrorGrid& grid, Workers& workers) {
  std::vector<Path> center(2 * hulls.size());
  std::vector<Path> manifold(2 * hulls.size());
  std::vector<Face> faces(workers.size());
  const double farthest = kFarthest / grid.alpha.minCoeff();
  workers.run(static_cast<Index>(hulls.size()), [&](Index pair, int thread) {
    const Hull& hull = *hulls[pair];
    Vector normals(hull.width() + 2 * kProbes);
    fill_gaussian(stream, pair, normals);
    for (const Index side : {0, 1}) {
      const Index index = 2 * pair + side;
      const Vector draw = (side == 0 ? 1 : -1) * normals.head(hull.width());
      center[index].noise = manifold[index].noise =
          normals.segment<kProbes>(hull.width() + side * kProbes).cast<float>();
      trace(hull, draw, index, farthest, faces[thread], center[index], manifold[index]);
    }
  });
  const bool pointlike =
      std::all_of(hulls.begin(), hulls.end(), [](const Hull* hull) { return hull->spread == 0; });
  Errors errors;
  const bool center_solved = solve_grid(center, true, grid, errors.center, workers);
  const bool manifold_solved = solve_grid(manifold, pointlike, grid, errors.manifold, workers);
  errors.converged = center_solved && manifold_solved;
  return errors;
}

}  // namespace softmanifold::analysis
