add_library(fuzz_promises STATIC layout_promises.cpp spirv_promises.cpp)
target_include_directories(fuzz_promises PUBLIC ..)
target_link_libraries(fuzz_promises PUBLIC spirv_tool SPIRV-Tools-opt)

add_executable(fuzz-replay replay.cpp)
target_link_libraries(fuzz-replay PRIVATE fuzz_promises)
add_test(NAME fuzz-findings COMMAND fuzz-replay ${CMAKE_CURRENT_SOURCE_DIR}/findings)

# These link only in the `fuzz` preset.
add_executable(spirv-fuzzer EXCLUDE_FROM_ALL fuzzer.cpp spirv_mutator.cpp)
target_compile_definitions(spirv-fuzzer PRIVATE SHLOWER_CHECK=check_spirv)
add_executable(layout-fuzzer EXCLUDE_FROM_ALL fuzzer.cpp)
target_compile_definitions(layout-fuzzer PRIVATE SHLOWER_CHECK=check_layouts)
foreach(fuzzer spirv-fuzzer layout-fuzzer)
  target_link_libraries(${fuzzer} PRIVATE fuzz_promises)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
endforeach()
