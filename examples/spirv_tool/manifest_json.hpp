// The manifest as JSON, in the format that docs/manifest.md describes.
#pragma once

#include <shlower/adapters/spirv/shader.hpp>
#include <string>

namespace tool {

std::string to_json(const shlower::spirv::manifest& manifest);

// Reads what a driver needs to bind resources. Throws if the text is not such a manifest.
shlower::spirv::manifest manifest_from_json(const std::string& text);

}  // namespace tool
