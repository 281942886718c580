// Tells the passes which resources a module declares, and records in the manifest where they went.
#pragma once

#include <optional>

#include "shlower/adapters/spirv/analysis/uniform_reader.hpp"
#include "shlower/adapters/spirv/context.hpp"
#include "shlower/adapters/spirv/manifest/layout_check.hpp"
#include "shlower/ops/uniform.hpp"

namespace shlower::spirv::detail {

// What every Vulkan device allows, in bytes.
inline constexpr std::uint32_t guaranteed_ubo_range = 16384;
inline constexpr std::uint32_t guaranteed_push_constants = 128;

class declarations {
 public:
  declarations(context& c, manifest& out)
      : c_(c), out_(out), given_(c.settings.layout ? *c.settings.layout : no_layout_), uniforms_(c.module) {}

  void check(auto& refuse) const {
    if (c_.settings.default_block == block_placement::push_constants && has(resource_kind::uniform) &&
        has(resource_kind::push_constant)) {
      refuse(refusal{error_code::invalid_option, "the module has push constants of its own", "bind the default block"});
    }
    // Until the passes have planned, the layout says what is no longer bound.
    const std::optional<std::string> conflict = layout_conflict([&](const used_binding& each) {
      return each.kind == resource_kind::ubo ||
             std::ranges::none_of(list_of(given_, each.kind),
                                  [&](const manifest::entry& listed) { return listed.at == each.first; });
    });
    if (conflict) refuse(refusal{error_code::invalid_option, *conflict, "correct the layout"});
  }

  // The SSBOs with entries in the table come first and so lie in a row, as pointers that are values need.
  void for_each_resource(auto& found) {
    for (const bool wants_rows : {true, false}) {
      for (std::uint32_t index = 0; index < c_.variables.all().size(); ++index) {
        const variable& each = c_.variables[index];
        const bool has_rows =
            each.kind == resource_kind::ssbo && !(each.is_open && c_.settings.runtime_array_capacity == 0);
        if (has_rows != wants_rows || each.kind == resource_kind::ubo || each.kind == resource_kind::workgroup)
          continue;
        if (each.kind == resource_kind::uniform) {
          found(uniform_declaration(index));
        } else if (each.kind == resource_kind::push_constant) {
          found(resource_declaration{.kind = each.kind, .id = index, .content = each.content});
        } else {
          found(entry_declaration(each.kind, index));
          if (each.has_sampler) found(entry_declaration(resource_kind::sampler, index));
        }
      }
    }
    // A stage with no loose uniforms still has to move its UBOs up with the other stages'.
    if (given_.uniforms && given_.uniforms->placement == block_placement::first_binding)
      found(resource_declaration{resource_kind::uniform});
    if (c_.settings.default_block == block_placement::push_constants && has(resource_kind::uniform)) {
      layout_reader& layouts = c_.variables.layouts();
      found(resource_declaration{.kind = resource_kind::push_constant,
                                 .id = UINT32_MAX,
                                 .content = &layouts.at_offset(layouts.rows(UINT32_MAX), 0)});
    }
  }

  std::optional<declared_block> given_default_block() const {
    return given_.uniforms ? std::optional(declared_block{0, given_.uniforms->size}) : std::nullopt;
  }
  std::uint32_t given_table_size() const { return given_.table ? given_.table->size : 0; }

  // Gives a binding to what gains one.
  void represent(resource_kind kind) {
    for (std::uint32_t index = 0; index < c_.variables.all().size(); ++index) {
      variable& each = c_.variables.edit(index);
      if (each.kind == resource_kind::counter && kind == each.kind) place_counter(each);
      if (each.origin == origin::split && (kind == resource_kind::uniform || kind == resource_kind::image))
        place_split(each, index);
    }
  }

  std::uint32_t declare(const descriptor_table& table) {
    manifest& out = adopted();
    const std::uint32_t size = std::max(table.size, given_table_size());
    const std::uint32_t index = table.push_constant_offset
                                    ? push_table_address(*table.push_constant_offset)
                                    : add_block(size, given_.table ? std::optional(given_.table->at) : std::nullopt);
    out.table = {c_.variables[index].at.value_or(binding_point{}), size, table.push_constant_offset};
    out.buffer_alignment = table.buffer_alignment;
    note_limit(table.push_constant_offset.has_value(),
               table.push_constant_offset ? std::uint64_t{*table.push_constant_offset} + 8 : size);
    check_what_stays_bound();
    for (const table_entry& entry : table.entries) {
      const variable& old = c_.variables[entry.resource.id];
      manifest::entry made = entry_for(entry.resource.kind, old, entry.count, entry.offset);
      if (entry.resource.kind == resource_kind::image) {
        made.is_plain = c_.views.form_of(resource_kind::image) == representation::address;
        if (old.image_state) made.image = *old.image_state;
      }
      if (entry.resource.kind == resource_kind::sampler && old.sampler_state) made.sampler = *old.sampler_state;
      std::vector<manifest::entry>& list = list_of(out, entry.resource.kind);
      const auto earlier = std::ranges::find_if(
          list, [&](const manifest::entry& each) { return c_.settings.layout && is_same(each, made); });
      if (earlier == list.end()) {
        list.push_back(made);
      } else {
        if (earlier->offset == made.offset && !made.is_heap()) made.count = earlier->count;
        *earlier = made;
      }
    }
    if (c_.uses.pointer_variable() && c_.views.form_of(resource_kind::ssbo) == representation::address)
      number_slots(table);
    return index;
  }

  std::uint32_t declare(const default_block& block) {
    manifest& out = adopted();
    const block_placement placement = given_.uniforms ? given_.uniforms->placement : c_.settings.default_block;
    std::optional<binding_point> at = given_.uniforms ? std::optional(given_.uniforms->at) : std::nullopt;
    if (placement != block_placement::free_binding) at.emplace();
    const std::uint32_t index = add_block(block.size, at);
    if (placement == block_placement::push_constants) {
      c_.variables.edit(index).storage = spv::StorageClassPushConstant;
      c_.variables.edit(index).at.reset();
    }
    c_.shifts_ubos = placement == block_placement::first_binding;
    note_limit(placement == block_placement::push_constants, block.size);
    check_what_stays_bound();

    manifest::uniform_block& made =
        out.uniforms ? *out.uniforms
                     : out.uniforms.emplace(manifest::uniform_block{c_.variables[index].at.value_or(binding_point{})});
    made.placement = placement;
    made.size = block.size;
    made.initial.resize(block.initial.size());
    for (std::size_t i = 0; i < block.initial.size(); ++i)
      made.initial[i] = block.initial[i] != 0 ? block.initial[i] : made.initial[i];
    for (const uniform_placement& placed : block.members) {
      const variable& old = c_.variables[placed.id];
      if (old.content->size != 0 && !given_uniform(old)) made.members.push_back(uniforms_.describe(old, placed.offset));
    }
    return index;
  }

 private:
  bool has(resource_kind kind) const {
    return std::ranges::find(c_.variables.all(), kind, &variable::kind) != c_.variables.all().end();
  }
  bool is_strict() const { return c_.settings.layout && !c_.settings.may_extend_layout; }

  void note_limit(bool is_pushed, std::uint64_t bytes) {
    const std::string_view limit = is_pushed ? "maxPushConstantsSize" : "maxUniformBufferRange";
    std::vector<std::string_view>& needs = out_.required_features;
    if (bytes > (is_pushed ? guaranteed_push_constants : guaranteed_ubo_range) &&
        std::ranges::find(needs, limit) == needs.end())
      needs.push_back(limit);
  }

  std::optional<std::string> layout_conflict(auto&& stays_bound) const {
    if (!c_.settings.layout || c_.module.error()) return std::nullopt;
    if (const auto both = overlap_in_table(given_)) return "the layout overlaps " + *both + " in the table";
    if (const auto both = overlap_in_default_block()) return "the layout overlaps " + *both + " in the default block";
    if (const auto both = binding_collision(given_, c_.module, c_.variables.bindings(), stays_bound))
      return "the layout puts " + *both + " on one binding";
    return std::nullopt;
  }

  // Of another stage's uniform, only the start is known.
  std::optional<std::string> overlap_in_default_block() const {
    if (!given_.uniforms) return std::nullopt;
    const std::vector<manifest::uniform>& members = given_.uniforms->members;
    std::vector<std::uint64_t> sizes(members.size(), 1);
    for (const variable& each : c_.variables.all()) {
      const manifest::uniform* given =
          each.kind == resource_kind::uniform && each.content ? given_uniform(each) : nullptr;
      if (given && uniform_reader::fits(*given, uniforms_.describe(each, given->offset)))
        sizes[static_cast<std::size_t>(given - members.data())] = each.content->size;
    }
    claims bytes;
    for (std::size_t i = 0; i < members.size(); ++i) {
      bytes.add(0, members[i].offset, sizes[i], [&members, i] {
        return "uniform \"" + printable(members[i].name) + "\" at offset " + std::to_string(members[i].offset);
      });
    }
    return bytes.conflict();
  }

  void check_what_stays_bound() {
    const std::optional<std::string> conflict = layout_conflict([&](const used_binding& each) {
      const representation form = c_.views.form_of(each.kind);
      return (form != representation::address && form != representation::descriptor) ||
             std::ranges::find(c_.variables.all(), each.variable, &variable::result) == c_.variables.all().end();
    });
    if (conflict) c_.module.fail(error_code::invalid_option, *conflict, "correct the layout");
  }

  // The manifest starts as the caller's layout.
  manifest& adopted() {
    if (c_.settings.layout && !std::exchange(is_adopted_, true)) {
      out_ = given_;
      out_.required_features.clear();
    }
    return out_;
  }

  template <class Manifest>
  static auto list_of(Manifest& in, resource_kind kind) -> decltype((in.buffers)) {
    if (kind == resource_kind::image) return in.images;
    return kind == resource_kind::sampler ? in.samplers : in.buffers;
  }

  // OpenGL numbers sampled and storage images apart.
  manifest::entry entry_for(resource_kind kind, const variable& of, std::uint32_t count = 1,
                            std::uint32_t offset = 0) const {
    return {of.at.value_or(binding_point{}), count, offset,
            kind == resource_kind::image && c_.views.is_storage_image(of)};
  }
  static bool is_same(const manifest::entry& a, const manifest::entry& b) {
    return a.at == b.at && a.is_storage == b.is_storage;
  }

  const manifest::entry* find_entry(const manifest& in, resource_kind kind, const variable& of) const {
    const auto& list = list_of(in, kind);
    const auto found =
        std::ranges::find_if(list, [&](const manifest::entry& each) { return is_same(each, entry_for(kind, of)); });
    return found == list.end() ? nullptr : &*found;
  }

  // A layout that may be extended only ever grows, and a heap holds an array of any length.
  void follow(const manifest::entry& given, resource_declaration& made, variable& declared) const {
    if (given.is_heap() || (declared.is_open && (is_strict() || (made.count != 0 && made.count < given.count))))
      made.count = given.count;
    if (made.count <= given.count) made.fixed_offset = given.offset;
    if (!declared.is_open) return;
    // The two halves of a combined image sampler have one check.
    const std::uint32_t count = made.count == 0 ? heap_capacity : made.count;
    declared.count = made.kind == declared.kind ? count : std::min(count, declared.count);
  }

  resource_declaration entry_declaration(resource_kind kind, std::uint32_t index) {
    variable& each = c_.variables.edit(index);
    if (each.origin == origin::pointers) return {.kind = kind, .id = index, .takes_slots = true};
    if (kind == resource_kind::counter) each.at = find_counter(given_, each);
    if (each.origin == origin::split) each.at = find_split(given_, each, index);

    resource_declaration made{
        .kind = kind, .id = index, .count = each.is_open && each.count == heap_capacity ? 0 : each.count};
    if (const manifest::entry* given =
            each.at || each.origin == origin::declared ? find_entry(given_, kind, each) : nullptr;
        given && (each.at || kind != resource_kind::counter)) {
      follow(*given, made, each);
    }
    made.lacks_place = is_strict() && !made.fixed_offset;

    if (!each.at && kind != resource_kind::counter) return made;
    const binding_point at = kind == resource_kind::counter ? binding_point{0, each.old_binding} : *each.at;
    const std::array<std::uint64_t, 2> key{
        std::uint64_t{at.set} << 32 | at.binding,
        static_cast<std::uint64_t>(kind) << 1 | (entry_for(kind, each).is_storage ? 1 : 0)};
    if (const std::uint32_t* first = bindings_.find(key)) {
      made.alias_of = *first;
    } else {
      bindings_.assign(key, index);
    }
    return made;
  }

  // Stages match their uniforms by location, as OpenGL does, and else by name.
  const manifest::uniform* given_uniform(const variable& uniform) const {
    if (!given_.uniforms) return nullptr;
    const std::optional<std::uint32_t> location = c_.module.decoration(uniform.result, spv::DecorationLocation);
    const std::string name = c_.module.name(uniform.result);
    const auto found = std::ranges::find_if(given_.uniforms->members, [&](const manifest::uniform& each) {
      return location && each.location ? location == each.location : !name.empty() && name == each.name;
    });
    return found == given_.uniforms->members.end() ? nullptr : &*found;
  }

  resource_declaration uniform_declaration(std::uint32_t index) {
    const variable& each = c_.variables[index];
    resource_declaration made{
        .kind = each.kind, .id = index, .content = each.content, .initial = uniforms_.initializer(each)};
    if (!each.content || each.content->size == 0) return made;
    const manifest::uniform* given = given_uniform(each);
    if (given) made.fixed_offset = given->offset;
    made.lacks_place = given ? given->offset + each.content->size > given_.uniforms->size ||
                                   !uniform_reader::fits(*given, uniforms_.describe(each, given->offset))
                             : is_strict();
    return made;
  }

  static std::optional<binding_point> find_counter(const manifest& in, const variable& counter) {
    const auto found = std::ranges::find(in.counters, counter.old_binding, &manifest::counter_buffer::old_binding);
    return found == in.counters.end() ? std::nullopt : std::optional(found->at);
  }

  void place_counter(variable& counter) {
    counter.at = find_counter(adopted(), counter);
    if (!counter.at)
      counter.at =
          out_.counters
              .emplace_back(manifest::counter_buffer{counter.old_binding, c_.variables.bindings().allocate({})})
              .at;
  }

  manifest::split_member describe_split(const variable& member, std::uint32_t index) const {
    return {uniforms_.name_of_split(member, c_.variables[member.parent]),
            c_.module.decoration(member.result, spv::DecorationLocation), index - member.parent - 1, member.count};
  }

  std::optional<binding_point> find_split(const manifest& in, const variable& member, std::uint32_t index) const {
    const manifest::split_member wanted = describe_split(member, index);
    const auto found = std::ranges::find_if(in.split_members, [&](const manifest::split_member& each) {
      return each.index == wanted.index && each.location == wanted.location &&
             (wanted.location || each.name == wanted.name);
    });
    return found == in.split_members.end() ? std::nullopt : std::optional(found->at);
  }

  void place_split(variable& member, std::uint32_t index) {
    adopted();
    if (member.at) return;
    manifest::split_member& made = out_.split_members.emplace_back(describe_split(member, index));
    member.at = made.at = c_.variables.bindings().allocate({}, member.count);
  }

  std::uint32_t add_block(std::uint32_t size, std::optional<binding_point> given) {
    return c_.variables.add({.origin = origin::added,
                             .at = c_.variables.bindings().allocate(given),
                             .content = &c_.variables.layouts().rows(size)});
  }

  // An entry point has one block of push constants, so the address joins the module's own.
  std::uint32_t push_table_address(std::uint32_t offset) {
    const auto own = std::ranges::find(c_.variables.all(), resource_kind::push_constant, &variable::kind);
    const auto index = static_cast<std::uint32_t>(own - c_.variables.all().begin());
    if (own == c_.variables.all().end())
      c_.variables.add(
          {.origin = origin::added, .kind = resource_kind::push_constant, .storage = spv::StorageClassPushConstant});
    c_.variables.edit(index).table_address = offset;
    return index;
  }

  // Aliases share an entry, and so their slots.
  void number_slots(const descriptor_table& table) {
    for (std::uint32_t index = 0; index < c_.variables.all().size(); ++index) {
      variable& each = c_.variables.edit(index);
      if (each.kind != resource_kind::ssbo || each.origin != origin::declared) continue;
      each.first_slot =
          std::ranges::find_if(table.entries, [&](const table_entry& entry) {
            return entry.resource.kind == each.kind &&
                   (entry.resource.id == index || (each.at && c_.variables[entry.resource.id].at == each.at));
          })->first_slot;
    }
  }

  context& c_;
  manifest& out_;
  manifest no_layout_;
  const manifest& given_;
  uniform_reader uniforms_;
  shlower::detail::flat_map<2, std::uint32_t> bindings_;
  bool is_adopted_ = false;
};

}  // namespace shlower::spirv::detail
