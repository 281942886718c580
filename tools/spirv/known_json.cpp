#include "known_json.hpp"

#include <array>
#include <bit>
#include <span>

#include "json_object.hpp"

namespace tool {
namespace {

using shlower::sampler_field;
using names = std::span<const std::string_view>;

constexpr auto filters = std::to_array<std::string_view>({"nearest", "linear"});
constexpr auto wraps = std::to_array<std::string_view>(
    {"repeat", "mirrored_repeat", "clamp_to_edge", "clamp_to_border", "mirror_clamp_to_edge"});
constexpr auto compare_ops = std::to_array<std::string_view>(
    {"never", "less", "equal", "less_or_equal", "greater", "not_equal", "greater_or_equal", "always"});
constexpr auto reductions = std::to_array<std::string_view>({"weighted_average", "minimum", "maximum"});
constexpr auto borders = std::to_array<std::string_view>(
    {"transparent_black", "opaque_black", "opaque_white", "integer_opaque_black", "integer_opaque_white"});
constexpr std::array border_colours{shlower::transparent_black, shlower::opaque_black, shlower::opaque_white,
                                    shlower::integer_opaque_black, shlower::integer_opaque_white};
constexpr std::string_view components = "_01rgba";

// Calls `visit(key, field, member)`, and for an enumeration gives its names too.
void for_each_field(auto& state, auto&& visit) {
  visit("magnify", sampler_field::magnify, state.magnify, names(filters));
  visit("minify", sampler_field::minify, state.minify, names(filters));
  visit("mip_filter", sampler_field::mip_filter, state.mip_filter, names(filters));
  visit("wrap_u", sampler_field::wrap_u, state.wraps[0], names(wraps));
  visit("wrap_v", sampler_field::wrap_v, state.wraps[1], names(wraps));
  visit("wrap_w", sampler_field::wrap_w, state.wraps[2], names(wraps));
  visit("compare", sampler_field::compare, state.compare, names(compare_ops));
  visit("reduce", sampler_field::reduce, state.reduce, names(reductions));
  visit("unnormalized", sampler_field::unnormalized, state.unnormalized);
  visit("separate_faces", sampler_field::separate_faces, state.separate_faces);
  visit("max_anisotropy", sampler_field::max_anisotropy, state.max_anisotropy);
  visit("lod_bias", sampler_field::lod_bias, state.lod_bias);
  visit("min_lod", sampler_field::min_lod, state.min_lod);
  visit("max_lod", sampler_field::max_lod, state.max_lod);
}

std::size_t choice(const object& from, const char* key, names all) {
  const auto found = std::ranges::find(all, from.text(key));
  if (found != all.end()) return static_cast<std::size_t>(found - all.begin());
  from.fail(std::string("has a \"") + key + "\" that is none of " + json(std::vector(all.begin(), all.end())).dump());
}

void read_member(const object& from, const char* key, auto& member, names all) {
  member = static_cast<std::remove_reference_t<decltype(member)>>(choice(from, key, all));
}

void read_member(const object& from, const char* key, bool& member) { member = from.flag(key); }

void read_member(const object& from, const char* key, float& member) {
  if (!from.at(key).is_number()) from.fail(std::string("has a \"") + key + "\" that is not a number");
  member = static_cast<float>(std::clamp(from.at(key).get<double>(), -1e30, 1e30));
}

shlower::border_colour read_border(const object& from) {
  if (from.has("border") && from.at("border").is_string()) return border_colours[choice(from, "border", borders)];
  const bool is_float = from.has("border");
  const json& list = from.at(is_float ? "border" : "border_bits");
  const auto fits = [&](const json& each) {
    return is_float ? each.is_number() && std::abs(each.get<double>()) < 1e38
                    : each.is_number_integer() && each >= INT32_MIN && each <= UINT32_MAX;
  };
  if (!list.is_array() || list.size() != 4 || !std::all_of(list.begin(), list.end(), fits))
    from.fail("has a border that is not four 32-bit numbers");
  shlower::border_colour colour{};
  for (std::size_t i = 0; i < colour.size(); ++i) {
    colour[i] = is_float ? std::bit_cast<std::uint32_t>(list[i].get<float>())
                         : static_cast<std::uint32_t>(list[i].get<std::int64_t>());
  }
  return colour;
}

template <class State>
void read_list(const object& root, const char* key, std::vector<shlower::spirv::bound_state<State>>& into,
               auto&& read) {
  root.for_each(key, [&](json each, const std::string& where) {
    shlower::spirv::bound_state<State> made;
    if (each.is_object() && (each.contains("set") || each.contains("binding"))) {
      const json place{{"set", each.value("set", json(0U))}, {"binding", each.value("binding", json())}};
      made.at = object(place, where, {"set", "binding"}).binding();
      each.erase("set");
      each.erase("binding");
    }
    made.state = read(each, where);
    if (std::ranges::any_of(into, [&](const auto& earlier) { return earlier.at == made.at; })) {
      throw std::runtime_error(where + " is for the same resources as an earlier entry");
    }
    into.push_back(made);
  });
}

}  // namespace

shlower::known_sampler read_known_sampler(const json& from, const std::string& where) {
  const object entry(
      from, where,
      {"magnify", "minify", "mip_filter", "wrap_u", "wrap_v", "wrap_w", "compare", "reduce", "unnormalized",
       "separate_faces", "max_anisotropy", "lod_bias", "min_lod", "max_lod", "border", "border_bits", "rest"});
  shlower::known_sampler known;
  if (entry.text("rest", {"default", "descriptor"}) == "default") known.fixed = shlower::all_sampler_fields;
  for_each_field(known.state, [&](const char* key, sampler_field field, auto& member, auto... all) {
    if (!entry.has(key)) return;
    read_member(entry, key, member, all...);
    known.fixed.insert(field);
  });
  if (entry.has("border") || entry.has("border_bits")) {
    known.state.border = read_border(entry);
    for (unsigned i = 0; i < 4; ++i) known.fixed.insert(sampler_field::border_red + i);
  }
  if (const char* problem = known.state.problem()) entry.fail(std::string("is no sampler: ") + problem);
  return known;
}

shlower::known_image read_known_image(const json& from, const std::string& where) {
  const object entry(from, where, {"format", "swizzle", "levels"});
  shlower::known_image known{shlower::find_format(entry.text("format")), {}, entry.maybe("levels")};
  if (entry.has("format") && !known.format) {
    entry.fail("has the unknown format " + entry.at("format").dump() +
               "; names are Vulkan's in lower case, as \"r8g8b8a8_unorm\"");
  }
  if (known.levels.value_or(1) - 1 >= shlower::level_limit) entry.fail("has a \"levels\" that is not from 1 to 17");
  if (!entry.has("swizzle")) return known;
  const std::string text = entry.text("swizzle");
  if (text.size() != 4 || text.find_first_not_of(components.substr(1)) != std::string::npos) {
    entry.fail("has a \"swizzle\" that is not four of r, g, b, a, 0 and 1");
  }
  shlower::swizzle& made = known.swizzle.emplace();
  for (std::size_t i = 0; i < 4; ++i) made.sources[i] = static_cast<shlower::component>(components.find(text[i]));
  return known;
}

void read_known(const std::string& path, shlower::spirv::options& into) {
  read_json(path, [&](const json& from) {
    const object root(from, "the file", {"version", "images", "samplers"});
    if (root.maybe("version").value_or(1) != 1) root.fail("has a version other than 1");
    read_list(root, "images", into.known_images, read_known_image);
    read_list(root, "samplers", into.known_samplers, read_known_sampler);
  });
}

json describe(const shlower::known_image& known) {
  json described = json::object();
  if (known.format) described["format"] = known.format->name;
  if (known.swizzle) {
    std::string text = "rgba";
    for (std::size_t i = 0; i < 4; ++i) {
      if (const auto source = static_cast<std::size_t>(known.swizzle->sources[i]); source != 0)
        text[i] = components[source];
    }
    described["swizzle"] = text;
  }
  if (known.levels) described["levels"] = *known.levels;
  return described;
}

json describe(const shlower::known_sampler& known) {
  json described = json::object();
  for_each_field(known.state, [&](const char* key, sampler_field field, const auto& member, auto... all) {
    if (!known.fixed.contains(field)) return;
    if constexpr (sizeof...(all) == 0) {
      described[key] = member;
    } else {
      described[key] = (all[static_cast<std::size_t>(member)], ...);
    }
  });
  if (known.fixed.contains(sampler_field::border_red)) described["border_bits"] = known.state.border;
  return described;
}

std::string to_text(const shlower::sampler_state& state) {
  return describe(shlower::known_sampler{state, shlower::all_sampler_fields}).dump();
}

}  // namespace tool
