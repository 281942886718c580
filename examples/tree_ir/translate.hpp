// From a tree to SSA. The translator only says what each node means, in shlower's ops; `ssa::lower` then
// makes explicit whatever the machine lacks.
#pragma once

#include "ir.hpp"
#include "ssa/ir.hpp"

namespace tree {

// Instruction `i` declares variable `i`. The tree must outlive the result, and not be lowered yet.
ssa::Shader translate(const Shader& shader);

}  // namespace tree
