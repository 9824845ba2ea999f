// Tells which builds of the core this processor can run. It is a module of its own, compiled for
// the baseline, because importing a build that the processor lacks kills the interpreter.
#include <pybind11/pybind11.h>

namespace {

pybind11::list instruction_sets() {
  pybind11::list names;
  names.append("generic");
#if defined(__x86_64__) && defined(__GNUC__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    names.append("avx2");
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl")) {
      names.append("avx512");
    }
  }
#endif
  return names;
}

}  // namespace

PYBIND11_MODULE(_cpu, module) { module.def("instruction_sets", &instruction_sets); }
