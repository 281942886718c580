find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(SPIRV-Headers REQUIRED)
find_package(Threads REQUIRED)

add_library(spirv_files STATIC files.cpp)
target_include_directories(spirv_files PUBLIC .)
target_link_libraries(spirv_files PUBLIC shlower::shlower SPIRV-Headers::SPIRV-Headers)

add_library(spirv_tool STATIC known_json.cpp lowering.cpp manifest_json.cpp)
target_link_libraries(spirv_tool
  PUBLIC shlower_rules spirv_files CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(shlower-spirv earlier_manifest.cpp main.cpp)
target_link_libraries(shlower-spirv PRIVATE spirv_tool Threads::Threads)
if(SHLOWER_INSTALL)
  install(TARGETS shlower-spirv)
endif()
