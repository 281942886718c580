// Recognizes the manifest of an earlier run, which a second run over its output must not replace.
#pragma once

#include <shlower/adapters/spirv/shader.hpp>
#include <span>
#include <string>

namespace tool {

// True if the file describes the inputs as they were lowered before, and this run has nothing to add.
// Throws if it has, and the inputs are overwritten, since nothing could make that manifest again.
bool keeps_earlier_manifest(const std::string& path, std::span<const shlower::spirv::shader> inputs,
                            std::span<const shlower::spirv::shader> outputs, bool is_in_place);

}  // namespace tool
