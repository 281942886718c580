// The sampler states and image formats that are known at compile time, as JSON.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <shlower/adapters/spirv/shader.hpp>
#include <string>

namespace tool {

// Adds the file's entries to the options. Throws if it is not right.
void read_known(const std::string& path, shlower::spirv::options& into);

// `where` names the object in an error.
shlower::known_image read_known_image(const nlohmann::ordered_json& from, const std::string& where);
shlower::known_sampler read_known_sampler(const nlohmann::ordered_json& from, const std::string& where);

nlohmann::ordered_json describe(const shlower::known_image& known);
nlohmann::ordered_json describe(const shlower::known_sampler& known);

// On one line.
std::string to_text(const shlower::sampler_state& state);

}  // namespace tool
