# A plugin fits one version of LLVM, and CMake's package can be found only once, so ask llvm-config.
set(SHLOWER_LLVM_CONFIGS "llvm-config;llvm-config-14;llvm-config-19" CACHE STRING
  "The LLVMs to build the plugin for, where present. The first gives shlower-llvm.so, the others shlower-llvm-N.so.")

foreach(name IN LISTS SHLOWER_LLVM_CONFIGS)
  execute_process(COMMAND ${name} --version --includedir --bindir --libdir OUTPUT_VARIABLE answer RESULT_VARIABLE status ERROR_QUIET)
  if(NOT status EQUAL 0)
    continue()
  endif()
  string(REPLACE "\n" ";" answer "${answer}")
  list(POP_FRONT answer full_version include_dir bin_dir lib_dir)
  string(REGEX MATCH "^[0-9]+" major ${full_version})
  if(major IN_LIST majors OR NOT EXISTS ${include_dir}/llvm/Passes/PassPlugin.h)
    continue()
  endif()

  set(plugin shlower-llvm-${major})
  add_library(${plugin} MODULE plugin.cpp)
  target_include_directories(${plugin} SYSTEM PRIVATE ${include_dir})
  target_link_libraries(${plugin} PRIVATE shlower_rules)
  target_compile_options(${plugin} PRIVATE -fno-rtti -fno-exceptions)
  set_target_properties(${plugin} PROPERTIES PREFIX "" LLVM_INCLUDE_DIR ${include_dir} LLVM_BIN_DIR ${bin_dir} LLVM_LIB_DIR ${lib_dir})
  if(NOT majors)
    set_target_properties(${plugin} PROPERTIES OUTPUT_NAME shlower-llvm)
  endif()
  list(APPEND majors ${major})
endforeach()

set(SHLOWER_LLVM_VERSIONS "${majors}" CACHE INTERNAL "")
