// The manifest as JSON, in the format that docs/manifest.md describes.
#pragma once

#include <shlower/adapters/spirv/shader.hpp>
#include <string>

namespace tool {

std::string to_json(const shlower::spirv::manifest& manifest);

// Reads where everything lies, but not the uniforms' types. Throws if the file is not a manifest.
shlower::spirv::manifest read_manifest(const std::string& path);

}  // namespace tool
