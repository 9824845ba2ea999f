// What the calls into the theory and the analysis share.
#pragma once

#include <algorithm>
#include <utility>

#include "bindings/common.hpp"
#include "linalg/types.hpp"
#include "runtime/workers.hpp"

namespace softmanifold::bindings {

using pybind11::literals::operator""_a;

inline void require(bool condition, const char* message) {
  if (!condition) {
    throw pybind11::value_error(message);
  }
}

// Returns compute(workers), which runs without the GIL.
template <class Compute>
auto with_workers(int n_threads, Compute compute) {
  const ReleasedGil released;
  Workers workers(n_threads, check_signals);
  return compute(workers);
}

// Calls compute(row) for every row. A task takes `grain` rows, so that cheap ones start no threads.
template <class Compute>
void for_rows(Index n_rows, Index grain, int n_threads, Compute compute) {
  with_workers(n_threads, [&](Workers& workers) {
    workers.run((n_rows + grain - 1) / grain, [&](Index task, int /*thread*/) {
      for (Index row = task * grain; row < std::min(n_rows, (task + 1) * grain); ++row) {
        compute(row);
        workers.poll();
      }
    });
  });
}

// A result with named fields: named("value"_a = value). _core_generic.pyi lists each one's.
template <class... Fields>
pybind11::object named(Fields&&... fields) {
  return pybind11::module_::import("types").attr("SimpleNamespace")(
      std::forward<Fields>(fields)...);
}

}  // namespace softmanifold::bindings
