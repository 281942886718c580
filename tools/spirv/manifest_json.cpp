#include "manifest_json.hpp"

#include <stdexcept>
#include <vector>

#include "json_object.hpp"
#include "known_json.hpp"

namespace tool {
namespace {

using shlower::spirv::binding_point;
using shlower::spirv::block_placement;
using shlower::spirv::manifest;

constexpr std::uint32_t newest_version = 2;

// The lowest that can describe it.
std::uint32_t version_of(const manifest& described) {
  const auto has_heap = [](const auto& entries) { return std::ranges::any_of(entries, &manifest::entry::is_heap); };
  return has_heap(described.buffers) || has_heap(described.images) || has_heap(described.samplers) ? 2 : 1;
}

json describe(binding_point at) { return {{"set", at.set}, {"binding", at.binding}}; }

json describe(const manifest::entry& entry) {
  json described = describe(entry.at);
  if (entry.is_heap())
    described["heap"] = true;
  else
    described["count"] = entry.count;
  described["offset"] = entry.offset;
  for (const json& known : {tool::describe(entry.image), tool::describe(entry.sampler)}) {
    if (!known.empty()) described["known"] = known;
  }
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

std::uint32_t read_count(const object& entry) {
  if (entry.flag("heap")) {
    if (entry.has("count")) entry.fail("is a heap and has a \"count\"");
    return 0;
  }
  if (entry.maybe("count") == 0U) entry.fail(R"(has a "count" of 0; for an array of any length, give "heap": true)");
  return entry.maybe("count").value_or(1);
}

std::vector<manifest::entry> read_entries(const object& root, const char* key) {
  std::vector<manifest::entry> entries;
  root.for_each(key, [&](const json& each, const std::string& where) {
    const object entry(
        each, where,
        {"set", "binding", "count", "heap", "offset", "type", "new_set", "new_binding", "memory", "known"});
    entries.push_back({entry.binding(), read_count(entry), entry.number("offset"),
                       entry.text("type", {"uniform_texel_buffer", "storage_texel_buffer"}) == "storage_texel_buffer"});
    manifest::entry& made = entries.back();
    const std::string memory = entry.text("memory", {"sampled", "storage"});
    made.is_plain = !memory.empty();
    made.is_storage = made.is_storage || memory == "storage";
    if (!entry.has("known")) return;
    if (std::string_view(key) == "images")
      made.image = read_known_image(entry.at("known"), where + ".known");
    else
      made.sampler = read_known_sampler(entry.at("known"), where + ".known");
  });
  return entries;
}

manifest::uniform_block read_uniforms(const json& from) {
  const object block(from, "uniforms", {"set", "binding", "placement", "size", "initial", "members"});
  manifest::uniform_block found{.at = {}, .size = block.number("size")};
  const std::string placement = block.text("placement", {"first_binding", "push_constants"});
  if (placement.empty()) {
    found.at = block.binding();
  } else {
    found.placement = placement == "first_binding" ? block_placement::first_binding : block_placement::push_constants;
  }
  block.for_each("initial", [&](const json& each, const std::string& /*where*/) {
    found.initial.push_back(block.word(each, "initial"));
  });
  block.for_each("members", [&](const json& each, const std::string& where) {
    const object member(each, where, {"name", "location", "offset", "type", "lanes", "columns", "arrays", "members"});
    found.members.push_back({member.text("name"), member.maybe("location"), member.number("offset")});
  });
  return found;
}

manifest from_json(const json& from) {
  const object root(from, "the manifest",
                    {"version", "table", "buffers", "buffer_alignment", "images", "samplers", "uniforms",
                     "split_members", "counters", "requires"});
  const std::uint32_t version = root.number("version");
  if (version == 0 || version > newest_version) root.fail("has a version other than 1 or 2");
  manifest found{.buffers = read_entries(root, "buffers"),
                 .images = read_entries(root, "images"),
                 .samplers = read_entries(root, "samplers")};
  if (version < version_of(found)) root.fail("has a heap, which needs version 2");
  found.buffer_alignment = root.maybe("buffer_alignment").value_or(found.buffer_alignment);
  if (root.has("table")) {
    const object table(root.at("table"), "table", {"set", "binding", "size", "push_constant_offset"});
    found.table = {table.has("push_constant_offset") ? binding_point{} : table.binding(), table.number("size"),
                   table.maybe("push_constant_offset")};
  }
  if (root.has("uniforms")) found.uniforms = read_uniforms(root.at("uniforms"));
  root.for_each("split_members", [&](const json& each, const std::string& where) {
    const object member(each, where, {"set", "binding", "name", "location", "index", "count"});
    found.split_members.push_back({member.text("name"), member.maybe("location"), member.number("index"),
                                   member.number("count"), member.binding()});
  });
  root.for_each("counters", [&](const json& each, const std::string& where) {
    const object buffer(each, where, {"set", "binding", "old_binding"});
    found.counters.push_back({buffer.number("old_binding"), buffer.binding()});
  });
  return found;
}

json describe(const manifest::uniform_block& uniforms) {
  const block_placement placement = uniforms.placement;
  json block = placement == block_placement::push_constants ? json::object() : describe(uniforms.at);
  if (placement != block_placement::free_binding)
    block["placement"] = placement == block_placement::first_binding ? "first_binding" : "push_constants";
  block["size"] = uniforms.size;
  block["initial"] = uniforms.initial;
  for (const manifest::uniform& member : uniforms.members) block["members"].push_back(describe(member));
  return block;
}

}  // namespace

std::string to_json(const manifest& manifest) {
  json root{{"version", version_of(manifest)}};
  if (manifest.table) {
    const auto& pushed = manifest.table->push_constant_offset;
    root["table"] = pushed ? json{{"push_constant_offset", *pushed}} : describe(manifest.table->at);
    root["table"]["size"] = manifest.table->size;
  }
  for (const manifest::entry& buffer : manifest.buffers) root["buffers"].push_back(describe(buffer));
  if (!manifest.buffers.empty()) root["buffer_alignment"] = manifest.buffer_alignment;
  for (const manifest::entry& image : manifest.images) {
    json described = describe(image);
    if (image.is_plain) {
      described["memory"] = image.is_storage ? "storage" : "sampled";
    } else {
      described["type"] = image.is_storage ? "storage_texel_buffer" : "uniform_texel_buffer";
      described["new_set"] = image.at.set;
      described["new_binding"] = image.at.binding;
    }
    root["images"].push_back(described);
  }
  for (const manifest::entry& sampler : manifest.samplers) root["samplers"].push_back(describe(sampler));
  if (manifest.uniforms) root["uniforms"] = describe(*manifest.uniforms);
  for (const manifest::split_member& member : manifest.split_members) {
    json described = describe(member.at);
    described["name"] = member.name;
    if (member.location) described["location"] = *member.location;
    described["index"] = member.index;
    described["count"] = member.count;
    root["split_members"].push_back(described);
  }
  for (const manifest::counter_buffer& buffer : manifest.counters) {
    json described = describe(buffer.at);
    described["old_binding"] = buffer.old_binding;
    root["counters"].push_back(described);
  }
  if (!manifest.required_features.empty()) root["requires"] = manifest.required_features;
  // A name in a shader need not be valid UTF-8.
  return root.dump(2, ' ', false, json::error_handler_t::replace) + "\n";
}

manifest read_manifest(const std::string& path) { return read_json(path, from_json); }

}  // namespace tool
