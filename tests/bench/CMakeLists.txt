find_package(benchmark REQUIRED)
find_package(SPIRV-Headers REQUIRED)
find_program(SHLOWER_SPIRV_OPT spirv-opt HINTS ${SHLOWER_CONDA_PREFIX}/bin REQUIRED)

add_library(bench_support INTERFACE)
target_link_libraries(bench_support INTERFACE test_process benchmark::benchmark)

add_library(spirv_workload STATIC spirv_workload.cpp)
target_link_libraries(spirv_workload PUBLIC shlower_rules SPIRV-Headers::SPIRV-Headers)
target_compile_options(spirv_workload PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:-O0>)

# No test needs the benchmarks, so only this target builds them.
add_custom_target(benchmarks)
function(add_benchmark name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(${name} PRIVATE bench_support)
  add_dependencies(benchmarks ${name})
endfunction()

add_benchmark(spirv-bench spirv_bench.cpp)
target_link_libraries(spirv-bench PRIVATE spirv_tool spirv_workload SPIRV-Tools-opt)
target_compile_definitions(spirv-bench PRIVATE SHLOWER_SPIRV_OPT="${SHLOWER_SPIRV_OPT}")
add_dependencies(spirv-bench shlower-spirv)

if(SHLOWER_LLVM_VERSIONS)
  list(GET SHLOWER_LLVM_VERSIONS 0 major)
  add_benchmark(llvm-bench llvm_bench.cpp)
  add_dependencies(llvm-bench shlower-llvm-${major})
  target_compile_definitions(llvm-bench PRIVATE SHLOWER_PLUGIN="$<TARGET_FILE:shlower-llvm-${major}>"
    SHLOWER_OPT="$<TARGET_PROPERTY:shlower-llvm-${major},LLVM_BIN_DIR>/opt")
endif()

if(SHLOWER_MESA_BUILD_DIR)
  add_benchmark(nir-bench nir_bench.cpp nir_import.cpp nir_workload.cpp)
  target_link_libraries(nir-bench PRIVATE shlower_rules spirv_files mesa::nir)
endif()

add_benchmark(shader-bench shader_bench.cpp)
target_link_libraries(shader-bench PRIVATE vulkan_runner)
compile_shader(shader-bench buffers.comp bench/buffers.spv -V)
compile_shader(shader-bench bilinear.comp bench/bilinear.spv -V)
compile_shader(shader-bench bilinear.comp bench/bilinear-by-hand.spv -V -DBY_HAND)
