#include "earlier_manifest.hpp"

#include <algorithm>
#include <filesystem>
#include <shlower/adapters/spirv/analysis/variables.hpp>
#include <shlower/adapters/spirv/binary/module_reader.hpp>

#include "manifest_json.hpp"

namespace tool {
namespace {

namespace spirv = shlower::spirv;
using shlower::resource_kind;

// What is left to lower and what is bound, over all the modules.
class contents {
 public:
  explicit contents(std::span<const spirv::shader> modules) {
    const spirv::options defaults;
    for (const spirv::shader& each : modules) {
      spirv::detail::module_index module = spirv::detail::module_reader::read(each.words);
      spirv::detail::variable_list variables(module, defaults);
      for (const spirv::detail::variable& left : variables.all()) resources_.emplace_back(left.kind, left.at);
      for (const spirv::detail::used_binding& used : variables.bindings().used()) bound_.push_back(used.first);
    }
  }

  bool has(resource_kind kind, std::optional<spirv::binding_point> at = {}) const {
    return std::ranges::count(resources_, std::pair(kind, at)) != 0;
  }
  bool has_any(resource_kind kind, const std::vector<spirv::manifest::entry>& entries) const {
    return std::ranges::any_of(entries, [&](const spirv::manifest::entry& each) { return has(kind, each.at); });
  }
  bool binds(spirv::binding_point at) const { return std::ranges::count(bound_, at) != 0; }

  // A UBO of rows does not count as a resource.
  bool has_block(spirv::binding_point at, bool is_pushed) const {
    return is_pushed ? has(resource_kind::push_constant) : binds(at) && !has(resource_kind::ubo, at);
  }

 private:
  std::vector<std::pair<resource_kind, std::optional<spirv::binding_point>>> resources_;
  std::vector<spirv::binding_point> bound_;
};

bool places_anything(const spirv::manifest& manifest) {
  return manifest.table || manifest.uniforms || !manifest.split_members.empty() || !manifest.counters.empty();
}

bool describes(const spirv::manifest& earlier, const contents& found) {
  const bool has_table =
      earlier.table && found.has_block(earlier.table->at, earlier.table->push_constant_offset.has_value());
  const bool has_uniforms =
      earlier.uniforms &&
      found.has_block(earlier.uniforms->at, earlier.uniforms->placement == spirv::block_placement::push_constants);
  const auto is_bound = [&](const auto& each) { return found.binds(each.at); };
  const bool has_addition = has_table || has_uniforms || std::ranges::any_of(earlier.counters, is_bound) ||
                            std::ranges::any_of(earlier.split_members, is_bound);
  return has_addition && !found.has_any(resource_kind::ssbo, earlier.buffers) &&
         !found.has_any(resource_kind::image, earlier.images) &&
         !found.has_any(resource_kind::sampler, earlier.samplers);
}

}  // namespace

bool keeps_earlier_manifest(const std::string& path, std::span<const spirv::shader> inputs,
                            std::span<const spirv::shader> outputs, bool is_in_place) {
  const spirv::manifest& next = outputs.front().manifest;
  const bool is_new = places_anything(next) || !next.required_features.empty();
  if (is_new && !is_in_place) return false;
  spirv::manifest earlier;
  try {
    if (path == "-" || !std::filesystem::is_regular_file(path)) return false;
    earlier = read_manifest(path);
  } catch (const std::exception&) {
    return false;
  }
  // A list of features cannot be matched with a module, and one too many does no harm.
  if (!places_anything(earlier))
    return is_in_place && !is_new &&
           std::ranges::equal(inputs, outputs, {}, &spirv::shader::words, &spirv::shader::words);
  if (!describes(earlier, contents(inputs))) return false;
  if (!is_new) return true;
  throw std::runtime_error(path +
                           " describes an earlier lowering of this module, and would be lost; give another manifest, "
                           "or run all passes at once");
}

}  // namespace tool
