add_executable(shlower-minimal minimal/main.cpp)
target_link_libraries(shlower-minimal PRIVATE shlower::shlower)

add_subdirectory(demo)

add_library(tree_ir STATIC tree_ir/print.cpp tree_ir/ssa/interpreter.cpp tree_ir/ssa/lowering.cpp tree_ir/translate.cpp)
target_link_libraries(tree_ir PUBLIC shlower_rules)
# The passes take far longer to optimize than to run; the interpreter does not.
set_source_files_properties(tree_ir/ssa/lowering.cpp PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU,Clang>:-O0>)
add_executable(shlower-tree-ir tree_ir/main.cpp)
target_link_libraries(shlower-tree-ir PRIVATE tree_ir)

find_package(Boost 1.81 REQUIRED)
add_executable(shlower-reflected reflected/main.cpp)
target_link_libraries(shlower-reflected PRIVATE shlower_rules Boost::headers)
