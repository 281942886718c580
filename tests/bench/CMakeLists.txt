find_package(benchmark REQUIRED)

add_executable(spirv-bench spirv_bench.cpp)
target_link_libraries(spirv-bench PRIVATE spirv_tool SPIRV-Tools-opt benchmark::benchmark)
