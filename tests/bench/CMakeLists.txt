find_package(benchmark REQUIRED)
# Older releases cannot read much of today's SPIR-V, so the newer one is preferred.
find_package(SPIRV-Tools REQUIRED HINTS ${SHLOWER_CONDA_PREFIX})
find_package(SPIRV-Tools-opt REQUIRED HINTS ${SHLOWER_CONDA_PREFIX})

add_executable(spirv-bench spirv_bench.cpp)
target_link_libraries(spirv-bench PRIVATE spirv_tool SPIRV-Tools-opt benchmark::benchmark)
