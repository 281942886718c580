find_package(Vulkan REQUIRED)

add_library(vulkan_runner STATIC
  compare.cpp device.cpp driver.cpp exact_levels.cpp interface.cpp job_draw.cpp job_images.cpp job_resources.cpp job_run.cpp
  locations.cpp mirror.cpp origins.cpp seeding.cpp variation.cpp vertex_shader.cpp)
target_include_directories(vulkan_runner PUBLIC .)
target_link_libraries(vulkan_runner PUBLIC spirv_tool Vulkan::Vulkan)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # A driver that brings a newer C++ runtime cannot be loaded once the system's is.
  target_link_options(vulkan_runner INTERFACE -static-libstdc++ -static-libgcc)
endif()

add_executable(shlower-verify isolate.cpp main.cpp)
target_link_libraries(shlower-verify PRIVATE vulkan_runner)
if(SHLOWER_INSTALL)
  install(TARGETS shlower-verify)
endif()
