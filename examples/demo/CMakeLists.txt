find_package(PNG REQUIRED)

set(module ${PROJECT_BINARY_DIR}/filter.spv)
add_custom_command(OUTPUT ${module}
  COMMAND ${SHLOWER_GLSLANG} -G --quiet ${CMAKE_CURRENT_SOURCE_DIR}/filter.comp -o ${module}
  DEPENDS filter.comp VERBATIM)

add_executable(shlower-demo main.cpp ${module})
target_link_libraries(shlower-demo PRIVATE vulkan_runner PNG::PNG)
add_custom_target(demo COMMAND shlower-demo ${module} ${PROJECT_BINARY_DIR}/demo.png USES_TERMINAL VERBATIM)
