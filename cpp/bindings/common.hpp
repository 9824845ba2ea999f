#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <exception>
#include <memory>
#include <thread>

namespace softmanifold::bindings {

void bind_analysis(pybind11::module_& module);
void bind_joint(pybind11::module_& module);
void bind_shapes(pybind11::module_& module);
void bind_svm(pybind11::module_& module);
void bind_theory(pybind11::module_& module);

// Once the interpreter is exiting, it ends a daemon thread that asks for the GIL by unwinding its
// stack. That would abort the process in the first destructor to need the GIL, so the thread sleeps
// instead, as it does from Python 3.14 on. Nothing else here throws what is not a std::exception.
template <class Call>
auto sleeping_at_exit(const Call& call) {
  try {
    return call();
  } catch (const std::exception&) {
    throw;
  } catch (...) {
    while (true) {
      std::this_thread::sleep_for(std::chrono::hours(1));
    }
  }
}

// Lets other Python threads run for as long as it lives.
class ReleasedGil {
  struct Restore {
    void operator()(PyThreadState* state) const {
      sleeping_at_exit([state] { PyEval_RestoreThread(state); });
    }
  };

  std::unique_ptr<PyThreadState, Restore> state_{PyEval_SaveThread()};
};

// Returns call(), which may use Python, from within a ReleasedGil.
template <class Call>
auto with_gil(const Call& call) {
  struct Release {
    void operator()(const PyGILState_STATE* state) const { PyGILState_Release(*state); }
  };
  const PyGILState_STATE state = sleeping_at_exit(PyGILState_Ensure);
  const std::unique_ptr<const PyGILState_STATE, Release> held(&state);
  return sleeping_at_exit(call);
}

// Raises KeyboardInterrupt, or whatever a signal handler raised. For Workers.
inline void check_signals() {
  with_gil([] {
    if (PyErr_CheckSignals() != 0) {
      throw pybind11::error_already_set();
    }
  });
}

}  // namespace softmanifold::bindings
