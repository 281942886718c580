add_subdirectory(spirv)
add_subdirectory(verify)
add_subdirectory(llvm_plugin)
