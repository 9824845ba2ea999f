cmake_minimum_required(VERSION 3.20)
project(softmanifold LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
# The suffix is where the cmeel-eigen wheel keeps Eigen; a system copy is found without it.
find_package(Eigen3 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
find_package(Threads REQUIRED)

set(SOFTMANIFOLD_VARIANTS native CACHE STRING
  "Instruction sets to build: native, all, or a list of generic, avx2 and avx512")
option(SOFTMANIFOLD_WARNINGS_AS_ERRORS "Fail on any compiler warning" OFF)
set(SOFTMANIFOLD_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")
# Most of a file's compile time goes into Eigen's and pybind11's templates, so each directory is
# compiled as one unit. Turn this off for quick rebuilds while editing.
option(CMAKE_UNITY_BUILD "Compile each directory of cpp/ as one unit" ON)

set(flags_generic "")
set(flags_avx2 -mavx2 -mfma)
# Without VL, GCC moves scalars through whole 512-bit registers and may leave them dirty, which
# slows every later call into libm.
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512vl)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 warns inside its own avx512fintrin.h.
  list(APPEND flags_avx512 -Wno-maybe-uninitialized -Wno-uninitialized)
endif()
if(NOT MSVC)
  add_compile_options(-Wall -Wextra $<$<BOOL:${SOFTMANIFOLD_WARNINGS_AS_ERRORS}>:-Werror>)
endif()

set(variants ${SOFTMANIFOLD_VARIANTS})
if(variants MATCHES "^(native|all)$")
  include(CheckCXXSymbolExists)
  set(variants generic)
  # The compiler knows the target, where CMAKE_SYSTEM_PROCESSOR may name the host. MSVC has
  # neither this macro nor these flags.
  check_cxx_symbol_exists(__x86_64__ "" targets_x86)
  if(targets_x86 AND (SOFTMANIFOLD_VARIANTS STREQUAL "all" OR CMAKE_CROSSCOMPILING))
    list(APPEND variants avx2 avx512)
  elseif(targets_x86)
    set(CMAKE_REQUIRED_FLAGS -march=native)
    check_cxx_symbol_exists(__AVX512DQ__ "" has_avx512)
    check_cxx_symbol_exists(__AVX2__ "" has_avx2)
    if(has_avx512)
      list(APPEND variants avx512)
    elseif(has_avx2)
      list(APPEND variants avx2)
    endif()
  endif()
endif()

if(SOFTMANIFOLD_SANITIZE)
  set(sanitizers -fsanitize=${SOFTMANIFOLD_SANITIZE} -fno-sanitize-recover=all)
  # Eigen checks its indices and sizes too once NDEBUG is gone.
  add_compile_options(${sanitizers} -O1 -g1 -UNDEBUG -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
endif()

set(sources
  cpp/analysis/cone.cpp
  cpp/analysis/coordinates.cpp
  cpp/analysis/errors.cpp
  cpp/analysis/face.cpp
  cpp/analysis/hull.cpp
  cpp/analysis/joint.cpp
  cpp/analysis/joint_geometry.cpp
  cpp/analysis/measure.cpp
  cpp/analysis/precise_face.cpp
  cpp/analysis/samples.cpp
  cpp/bindings/analysis.cpp
  cpp/bindings/joint.cpp
  cpp/bindings/module.cpp
  cpp/bindings/shapes.cpp
  cpp/bindings/svm.cpp
  cpp/bindings/theory.cpp
  cpp/linalg/active_set.cpp
  cpp/linalg/anderson.cpp
  cpp/linalg/cholesky.cpp
  cpp/linalg/lazy_gaussian.cpp
  cpp/linalg/rough_rows.cpp
  cpp/linalg/row_entries.cpp
  cpp/linalg/rows.cpp
  cpp/linalg/updated_qr.cpp
  cpp/projection/face.cpp
  cpp/runtime/random.cpp
  cpp/runtime/workers.cpp
  cpp/shapes/batch.cpp
  cpp/shapes/cloud.cpp
  cpp/shapes/cloud_gram.cpp
  cpp/shapes/custom.cpp
  cpp/shapes/draws.cpp
  cpp/shapes/ellipsoid.cpp
  cpp/shapes/iteration.cpp
  cpp/shapes/loose_cloud.cpp
  cpp/shapes/shape.cpp
  cpp/shapes/simplex.cpp
  cpp/svm/calibration.cpp
  cpp/svm/certificate.cpp
  cpp/svm/cutting_plane.cpp
  cpp/svm/dual_update.cpp
  cpp/svm/gradient.cpp
  cpp/svm/interpolation.cpp
  cpp/svm/lazy_manifolds.cpp
  cpp/svm/manifolds.cpp
  cpp/svm/message_passing.cpp
  cpp/svm/momentum.cpp
  cpp/svm/newton.cpp
  cpp/svm/newton_system.cpp
  cpp/svm/plan.cpp
  cpp/svm/problem.cpp
  cpp/svm/row_space.cpp
  cpp/svm/search.cpp
  cpp/svm/solver.cpp
  cpp/svm/sweep_schedule.cpp
  cpp/svm/zero_test.cpp
  cpp/theory/anchors.cpp
  cpp/theory/gaussian.cpp
  cpp/theory/noisy_field.cpp
  cpp/theory/population.cpp
  cpp/theory/quadrature.cpp
  cpp/theory/saddle.cpp
  cpp/theory/sphere.cpp
  cpp/theory/sphere_laws.cpp
)

foreach(source IN LISTS sources)
  string(REGEX REPLACE "cpp/([a-z]+)/.*" "\\1" directory ${source})
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${directory})
endforeach()

# One extension module per instruction set. They must never share a library: Eigen's inline
# functions have the same symbol names in each, and the linker would keep only one copy.
foreach(variant IN LISTS variants)
  set(module _core_${variant})
  pybind11_add_module(${module} NO_EXTRAS ${sources})
  set_target_properties(${module} PROPERTIES UNITY_BUILD_MODE GROUP)
  target_include_directories(${module} PRIVATE cpp)
  target_compile_definitions(${module} PRIVATE SOFTMANIFOLD_MODULE=${module} EIGEN_DONT_PARALLELIZE)
  target_compile_options(${module} PRIVATE ${flags_${variant}})
  target_link_libraries(${module} PRIVATE Eigen3::Eigen Threads::Threads)
  install(TARGETS ${module} LIBRARY DESTINATION softmanifold)
endforeach()

pybind11_add_module(_cpu NO_EXTRAS cpp/bindings/cpu.cpp)
install(TARGETS _cpu LIBRARY DESTINATION softmanifold)
