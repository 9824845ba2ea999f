#include "bindings/common.hpp"

// Bound classes must be module_local, or a second instruction set cannot be imported.
PYBIND11_MODULE(SOFTMANIFOLD_MODULE, module) {
  softmanifold::bindings::bind_analysis(module);
  softmanifold::bindings::bind_joint(module);
  softmanifold::bindings::bind_shapes(module);
  softmanifold::bindings::bind_svm(module);
  softmanifold::bindings::bind_theory(module);
}
