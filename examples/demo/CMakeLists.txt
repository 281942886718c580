find_package(PNG REQUIRED)

add_executable(shlower-demo main.cpp)
compile_shader(shlower-demo filter.comp filter.spv -G)
add_executable(shlower-sheet sheet.cpp)
compile_shader(shlower-sheet sheet.comp sheet.spv -V)
foreach(program shlower-demo shlower-sheet)
  target_link_libraries(${program} PRIVATE vulkan_runner PNG::PNG)
endforeach()

add_custom_target(demo
  COMMAND shlower-demo filter.spv ${PROJECT_BINARY_DIR}/demo.png
  COMMAND shlower-sheet sheet.spv ${PROJECT_BINARY_DIR}/sheet.png
  WORKING_DIRECTORY ${PROJECT_BINARY_DIR} USES_TERMINAL VERBATIM)
