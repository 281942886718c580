# Settings for this project's own programs. Users of the library get none of them.
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow $<$<BOOL:${SHLOWER_WARNINGS_AS_ERRORS}>:-Werror>)
endif()

find_program(SHLOWER_GLSLANG glslangValidator REQUIRED)

# Builds `module`, a path in the build folder, with the target. Further arguments go to glslang.
function(compile_shader target source module)
  set(module ${PROJECT_BINARY_DIR}/${module})
  add_custom_command(OUTPUT ${module}
    COMMAND ${SHLOWER_GLSLANG} ${ARGN} --quiet ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${module}
    DEPENDS ${source} VERBATIM)
  target_sources(${target} PRIVATE ${module})
endfunction()

# The library with its rules compiled once, for the programs that would else each compile them.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/rules.cpp CONTENT "#define SHLOWER_IMPLEMENTATION\n#include <shlower/shlower.hpp>\n")
add_library(shlower_rules STATIC ${PROJECT_BINARY_DIR}/rules.cpp)
target_link_libraries(shlower_rules PUBLIC shlower::shlower)
target_compile_definitions(shlower_rules PUBLIC SHLOWER_SEPARATE_COMPILATION)
set_target_properties(shlower_rules PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
