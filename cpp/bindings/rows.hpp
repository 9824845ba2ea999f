// The rows of NumPy's arrays, in place.
#pragma once

#include <pybind11/numpy.h>

#include <vector>

#include "linalg/rows.hpp"

namespace softmanifold::bindings {

// Checks that an array has two or three axes of float32 or float64, the last being the features.
inline Format format_of(const pybind11::array& array, Index n_features, bool contiguous) {
  const bool single = pybind11::isinstance<pybind11::array_t<float>>(array);
  const Index last = array.ndim() - 1;
  if (!(single || pybind11::isinstance<pybind11::array_t<double>>(array)) || last < 1 || last > 2 ||
      array.shape(last) != n_features ||
      (contiguous && n_features > 1 && array.strides(last) != array.itemsize())) {
    throw pybind11::value_error("manifolds holds an array whose type or shape has been changed");
  }
  return single ? Format::kFloat32 : Format::kFloat64;
}

// Every row of every array, in order.
inline std::vector<Row> list_rows(const std::vector<pybind11::array>& arrays, Index n_features) {
  std::vector<Row> rows;
  for (const pybind11::array& array : arrays) {
    if (array.size() == 0) {
      continue;
    }
    const Format format = format_of(array, n_features, true);
    const Index last = array.ndim() - 1;
    const auto* start = static_cast<const char*>(array.data());
    for (Index outer = 0; outer < (last == 2 ? array.shape(0) : 1); ++outer) {
      for (Index inner = 0; inner < array.shape(last - 1); ++inner) {
        rows.push_back(
            {start + outer * array.strides(0) + inner * array.strides(last - 1), format, false});
      }
    }
  }
  return rows;
}

}  // namespace softmanifold::bindings
