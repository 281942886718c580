add_executable(shlower-minimal minimal/main.cpp)
target_link_libraries(shlower-minimal PRIVATE shlower::shlower)

add_subdirectory(spirv_tool)
add_subdirectory(vulkan_verify)
add_subdirectory(demo)
