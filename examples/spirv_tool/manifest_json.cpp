#include "manifest_json.hpp"

#include <nlohmann/json.hpp>
#include <stdexcept>
#include <vector>

namespace tool {
namespace {

using json = nlohmann::ordered_json;
using shlower::spirv::binding_point;
using shlower::spirv::manifest;

constexpr int format_version = 1;

json describe(binding_point at) { return {{"set", at.set}, {"binding", at.binding}}; }

json describe(const manifest::entry& entry) {
  json described = describe(entry.at);
  described["count"] = entry.count;
  described["offset"] = entry.offset;
  return described;
}

std::string scalar_name(shlower::type of) {
  if (of.is_boolean()) return "bool";
  if (of.is_float()) return "f" + std::to_string(of.bits);
  return (of.kind == shlower::scalar_kind::sint ? "i" : "u") + std::to_string(of.bits);
}

json describe(const manifest::uniform& member) {
  json described = json::object();
  if (!member.name.empty()) described["name"] = member.name;
  if (member.location) described["location"] = *member.location;
  described["offset"] = member.offset;
  described["type"] = member.type == shlower::opaque ? "struct" : scalar_name(member.type);
  if (member.type.lanes > 1) described["lanes"] = member.type.lanes;
  if (member.columns) described["columns"] = {{"count", member.columns->count}, {"stride", member.columns->stride}};
  for (const manifest::dimension& array : member.arrays)
    described["arrays"].push_back({{"count", array.count}, {"stride", array.stride}});
  for (const manifest::uniform& inner : member.members) described["members"].push_back(describe(inner));
  return described;
}

binding_point read_binding(const json& from) { return {from.at("set"), from.at("binding")}; }

std::vector<manifest::entry> read_entries(const json& root, const char* key) {
  std::vector<manifest::entry> entries;
  for (const json& each : root.value(key, json::array())) {
    entries.push_back(
        {read_binding(each), each.at("count"), each.at("offset"), each.value("type", "") == "storage_texel_buffer"});
  }
  return entries;
}

}  // namespace

std::string to_json(const manifest& manifest) {
  json root{{"version", format_version}};
  if (manifest.table) {
    root["table"] = describe(manifest.table->at);
    root["table"]["size"] = manifest.table->size;
  }
  for (const manifest::entry& buffer : manifest.buffers) root["buffers"].push_back(describe(buffer));
  if (!manifest.buffers.empty()) root["buffer_alignment"] = manifest.buffer_alignment;
  for (const manifest::entry& image : manifest.images) {
    json described = describe(image);
    described["type"] = image.is_storage ? "storage_texel_buffer" : "uniform_texel_buffer";
    described["new_set"] = image.at.set;
    described["new_binding"] = image.at.binding;
    root["images"].push_back(described);
  }
  for (const manifest::entry& sampler : manifest.samplers) root["samplers"].push_back(describe(sampler));
  if (manifest.uniforms) {
    json block = describe(manifest.uniforms->at);
    block["size"] = manifest.uniforms->size;
    block["initial"] = manifest.uniforms->initial;
    for (const manifest::uniform& member : manifest.uniforms->members) block["members"].push_back(describe(member));
    root["uniforms"] = block;
  }
  if (!manifest.required_features.empty()) root["requires"] = manifest.required_features;
  // A name in a shader need not be valid UTF-8.
  return root.dump(2, ' ', false, json::error_handler_t::replace) + "\n";
}

manifest manifest_from_json(const std::string& text) {
  const json root = json::parse(text);
  if (root.at("version") != format_version) throw std::runtime_error("the manifest's version is not 1");
  manifest found{.buffers = read_entries(root, "buffers"),
                 .images = read_entries(root, "images"),
                 .samplers = read_entries(root, "samplers")};
  found.buffer_alignment = root.value("buffer_alignment", found.buffer_alignment);
  if (root.contains("table")) found.table = {read_binding(root["table"]), root["table"].at("size")};
  if (root.contains("uniforms")) {
    const json& block = root["uniforms"];
    found.uniforms = {read_binding(block), block.at("size"), block.at("initial").get<std::vector<std::uint32_t>>()};
    for (const json& member : block.at("members"))
      found.uniforms->members.push_back({.name = member.value("name", ""), .offset = member.at("offset")});
  }
  return found;
}

}  // namespace tool
