find_package(Boost 1.81 REQUIRED)
find_package(Catch2 REQUIRED)
include(bundle.cmake)
include(device_tests.cmake)

add_library(test_process STATIC support/process.cpp)
target_include_directories(test_process PUBLIC .)
target_compile_features(test_process PUBLIC cxx_std_20)
target_compile_definitions(test_process PRIVATE SHLOWER_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

add_library(test_support STATIC support/eager_host.cpp support/index_cases.cpp)
target_compile_definitions(test_support PUBLIC SHLOWER_CATCH_MAJOR=${Catch2_VERSION_MAJOR} SHLOWER_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC test_process shlower_rules Catch2::Catch2)
if(Catch2_VERSION_MAJOR EQUAL 2)
  file(CONFIGURE OUTPUT catch_main.cpp CONTENT "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n")
  target_sources(test_support PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/catch_main.cpp)
else()
  target_link_libraries(test_support PUBLIC Catch2::Catch2WithMain)
endif()
# Tests take far longer to optimize than to run.
target_compile_options(test_support PUBLIC $<$<CXX_COMPILER_ID:GNU,Clang>:-O0>)

# These run long enough to be worth optimizing.
add_library(test_textures STATIC
  support/reference_formats.cpp support/reference_sampler.cpp support/texture_cases.cpp support/texture_sweep.cpp)
target_link_libraries(test_textures PUBLIC test_support)
set_source_files_properties(support/reference_formats.cpp support/reference_sampler.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU,Clang>:-O2>)

add_executable(library-tests
  engine/compile_errors_test.cpp
  examples/reflected_test.cpp
  examples/tree_ir_test.cpp
  testing/conformance_test.cpp)
add_bundle(library-tests library
  engine/access_limits_test.cpp
  engine/builder_test.cpp
  engine/holes_test.cpp
  engine/lower_test.cpp
  data/descriptor_test.cpp
  data/packing_test.cpp
  examples/translator_test.cpp
  passes/exact_offsets_test.cpp
  passes/lower_alu_test.cpp
  passes/lower_atomics_test.cpp
  passes/lower_barriers_test.cpp
  passes/lower_demote_test.cpp
  passes/lower_images_test.cpp
  passes/lower_initializers_test.cpp
  passes/lower_references_test.cpp
  passes/lower_ssbo_test.cpp
  passes/lower_texels_test.cpp
  passes/lower_uniforms_test.cpp
  passes/op_counts_test.cpp
  passes/texture_unit_test.cpp
  reflect/block_test.cpp
  reflect/fields_test.cpp)
add_bundle(library-tests engine
  engine/kept_tapes_test.cpp
  engine/own_passes_test.cpp
  passes/lower_descriptors_test.cpp)
target_include_directories(library-tests PRIVATE ../examples)
target_compile_definitions(library-tests PRIVATE SHLOWER_BOOST_DIR="${Boost_INCLUDE_DIR}")
target_link_libraries(library-tests PRIVATE test_textures tree_ir Boost::headers)
add_test(NAME library COMMAND library-tests ~[compilers]~[kept])
add_test(NAME kept-tapes COMMAND library-tests [kept])
add_test(NAME compile-errors COMMAND library-tests [compilers])

find_package(nlohmann_json REQUIRED)
add_executable(spirv-tests adapters/spirv/conformance_test.cpp support/spirv.cpp)
add_bundle(spirv-tests spirv
  adapters/spirv/amplification_test.cpp
  adapters/spirv/buffers_test.cpp
  adapters/spirv/control_flow_test.cpp
  adapters/spirv/heaps_test.cpp
  adapters/spirv/images_test.cpp
  adapters/spirv/indices_test.cpp
  adapters/spirv/module_test.cpp
  adapters/spirv/narrow_test.cpp
  adapters/spirv/placement_test.cpp
  adapters/spirv/pointers_test.cpp
  adapters/spirv/program_test.cpp
  adapters/spirv/random_blocks_test.cpp
  adapters/spirv/rules_test.cpp
  adapters/spirv/semantics_test.cpp
  adapters/spirv/texture_unit_test.cpp
  adapters/spirv/uniforms_test.cpp
  adapters/spirv/validity_test.cpp
  adapters/spirv/whole_values_test.cpp
  data/release_1_0_test.cpp
  tools/exact_levels_test.cpp
  tools/spirv_tool_test.cpp
  tools/vulkan_verify_test.cpp)
target_link_libraries(spirv-tests PRIVATE test_textures vulkan_runner nlohmann_json::nlohmann_json)
add_dependencies(spirv-tests shlower-spirv shlower-verify)

# lavapipe leaks, from stacks that name no library, so no suppression could match.
set(ignore_leaks LSAN_OPTIONS=detect_leaks=0)
set(SHLOWER_CONDA_PREFIX "" CACHE PATH "An environment with newer SPIRV-Tools, glslang and lavapipe, to test with as well")
# An old lavapipe takes minutes to compile the sweeps, so a newer one runs them if it is there.
# Old tools do not know the extensions that the tests tagged [current-tools] use.
if(SHLOWER_CONDA_PREFIX)
  file(GLOB lavapipe ${SHLOWER_CONDA_PREFIX}/share/vulkan/icd.d/lvp_icd.*.json)
  add_device_tests(spirv-tests spirv ~[current-tools]~[sweeps] ${ignore_leaks})
  add_device_tests(spirv-tests spirv-with-current-tools * PATH=${SHLOWER_CONDA_PREFIX}/bin:$ENV{PATH} VK_ICD_FILENAMES=${lavapipe})
else()
  add_device_tests(spirv-tests spirv ~[current-tools] ${ignore_leaks})
  catch_discover_tests(spirv-tests TEST_SPEC [current-tools] TEST_PREFIX spirv/ PROPERTIES DISABLED TRUE)
endif()

foreach(example minimal reflected tree-ir)
  add_test(NAME ${example} COMMAND shlower-${example})
endforeach()
add_test(NAME demo COMMAND shlower-demo ${PROJECT_BINARY_DIR}/filter.spv demo.png)
add_test(NAME sheet COMMAND shlower-sheet ${PROJECT_BINARY_DIR}/sheet.spv sheet.png)
set_tests_properties(demo sheet PROPERTIES ENVIRONMENT ${ignore_leaks})

# Older releases cannot read much of today's SPIR-V, so the newer one is preferred.
find_package(SPIRV-Tools REQUIRED HINTS ${SHLOWER_CONDA_PREFIX})
find_package(SPIRV-Tools-opt REQUIRED HINTS ${SHLOWER_CONDA_PREFIX})
add_executable(spirv-corpus corpus/spirv_corpus.cpp)
target_include_directories(spirv-corpus PRIVATE .)
target_link_libraries(spirv-corpus PRIVATE spirv_tool SPIRV-Tools-opt)

add_library(lower_many OBJECT EXCLUDE_FROM_ALL portability/lower_many.cpp)  # for the linter; check.sh builds it
target_link_libraries(lower_many PRIVATE spirv_tool)

include(docs.cmake)

add_test(NAME single-header-is-current COMMAND ${CMAKE_COMMAND} -DCHECK=ON -P ${PROJECT_SOURCE_DIR}/cmake/single_header.cmake)

if(SHLOWER_LLVM_VERSIONS)
  add_subdirectory(adapters/llvm)
endif()

set(SHLOWER_MESA_BUILD_DIR "$ENV{SHLOWER_MESA_BUILD_DIR}" CACHE PATH "A build of Mesa 23.3 to 24.3, to test the NIR adapter with")
if(SHLOWER_MESA_BUILD_DIR)
  include(../cmake/mesa.cmake)
  add_executable(nir-tests adapters/nir/interpreter.cpp adapters/nir/nir_test.cpp)
  target_link_libraries(nir-tests PRIVATE test_support mesa::nir)
  add_test(NAME nir COMMAND nir-tests)
endif()

add_subdirectory(bench)
add_subdirectory(fuzz)

add_executable(limits-tests adapters/spirv/limits_test.cpp)
target_link_libraries(limits-tests PRIVATE spirv_tool spirv_workload test_support)
add_test(NAME limits COMMAND limits-tests)

if(SHLOWER_INSTALL)
  add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/check.sh ${PROJECT_BINARY_DIR})
endif()
