// Sorts a module's global variables into kinds of resource.
#pragma once

#include <optional>

#include "shlower/adapters/spirv/analysis/type_reader.hpp"
#include "shlower/adapters/spirv/manifest/bindings.hpp"

namespace shlower::spirv::detail {

// For all of a module's loose uniforms together. A few types can describe any number of either.
inline constexpr std::uint64_t uniform_parts_limit = 1 << 18;  // vectors, each times the depth of its uniform
inline constexpr std::uint32_t split_members_limit = 1024;

// One of the indices that lead from a variable to a single resource.
struct selector {
  std::uint32_t stride = 0;  // of an array, in resources; 0 for a member
  std::uint32_t member = 0;
};

enum class origin : std::uint8_t {
  declared,
  added,     // by a pass
  split,     // out of a loose uniform
  pointers,  // stands for whichever SSBO a pointer that is a value leads into
};

struct variable {
  id result = id::none;
  std::uint32_t position = 0;
  detail::origin origin = origin::declared;
  resource_kind kind = resource_kind::ubo;
  std::uint32_t storage = spv::StorageClassUniform;
  bool has_sampler = false;  // an image that is combined with one

  std::optional<binding_point> at{};
  std::vector<selector> selectors{};
  id array = id::none;         // its type, if it is one array of resources
  std::uint32_t count = 1;     // `heap_capacity` if only its heap knows
  bool is_open = false;        // an array with no constant length
  id content_type = id::none;  // the block, the image, or the whole of anything else
  id handle_type = id::none;   // the image as it is declared, perhaps with its sampler
  const layout* content = nullptr;
  qualifiers flags = qualifiers::none;
  const known_image* image_state = nullptr;
  const known_sampler* sampler_state = nullptr;

  // A loose uniform's split members follow it in the list.
  std::uint32_t splits = 0;
  std::uint32_t parent = 0;
  std::uint32_t old_binding = 0;                 // of a counter
  std::uint32_t first_slot = 0;                  // of an SSBO, in pointers that are values
  bool is_pointed_at = false;                    // by such a pointer
  bool is_value = false;                         // the variable itself is one
  std::optional<std::uint32_t> table_address{};  // its offset, if these push constants hold it

  std::string_view unsupported{};  // why it cannot be lowered

  bool is_opaque() const { return kind == resource_kind::image || kind == resource_kind::sampler; }
  bool is_indexed() const { return std::ranges::any_of(selectors, &selector::stride); }
};

// A resource's id, to the library, is its index in this list.
class variable_list {
 public:
  variable_list(module_index& module, const options& settings)
      : module_(module), settings_(settings), layouts_(module), bindings_(module, settings) {
    if (module.error()) return;
    if (module.has_capability(capability_descriptor_heap)) {
      module.fail(error_code::unsupported_input, "the module reaches resources through descriptor heaps",
                  "use descriptor sets");
    }
    all_.reserve(module.layout().variables.size() + 2);
    for (const std::uint32_t position : module.layout().variables) read(module.at(position), position);
  }

  const std::vector<variable>& all() const { return all_; }
  const variable& operator[](std::uint32_t index) const { return all_[index]; }
  variable& edit(std::uint32_t index) { return all_[index]; }
  layout_reader& layouts() { return layouts_; }
  binding_allocator& bindings() { return bindings_; }

  std::uint32_t add(const variable& made) {
    all_.push_back(made);
    return static_cast<std::uint32_t>(all_.size() - 1);
  }

  // The SSBOs that a pointer that is a value may lead into. If all are null or undefined, any one will do.
  std::span<const std::uint32_t> pointed_at() {
    if (!pointed_at_.empty()) return pointed_at_;
    for (std::uint32_t index = 0; index < all_.size(); ++index) {
      if (all_[index].is_pointed_at && all_[index].origin == origin::declared) pointed_at_.push_back(index);
    }
    if (pointed_at_.empty())
      pointed_at_.push_back(
          static_cast<std::uint32_t>(std::ranges::find(all_, resource_kind::ssbo, &variable::kind) - all_.begin()));
    return pointed_at_;
  }

  // The qualifiers that any variable or member has.
  qualifiers any_qualifiers() const {
    qualifiers found = qualifiers::none;
    module_.for_each_note([&](instruction each) {
      if (each.opcode() == spv::OpDecorate || each.opcode() == spv::OpMemberDecorate)
        found |= qualifier_of(each[each.opcode() == spv::OpDecorate ? 2 : 3]);
    });
    return found;
  }

  // Such a pointer may lead anywhere, so it is as coherent and volatile as anything is.
  std::uint32_t add_pointer_variable() {
    variable made{.origin = origin::pointers,
                  .kind = resource_kind::ssbo,
                  .storage = spv::StorageClassStorageBuffer,
                  .count = 0,
                  .content = &layouts_.rows(row_bytes),
                  .flags = any_qualifiers() & (qualifiers::coherent | qualifiers::is_volatile)};
    std::size_t buffers = 0;
    std::uint64_t slots = 0;
    for (variable& each : all_) {
      if (each.kind != resource_kind::ssbo) continue;
      each.first_slot = static_cast<std::uint32_t>(slots);
      slots += each.count;
      buffers += each.storage == made.storage ? 1 : 0;
    }
    if (slots >= UINT32_MAX)
      made.unsupported =
          "a pointer that is a value may lead into more than 15 arrays with no constant length, or 2^32 buffers";
    const auto is_buffer = [&](std::uint32_t position) { return module_.at(position)[3] == made.storage; };
    if (buffers == 0 ||
        static_cast<std::size_t>(std::ranges::count_if(module_.layout().variables, is_buffer)) != buffers) {
      made.unsupported = "a pointer that is a value may lead into a buffer that is kept as it is";
    }
    return add(made);
  }

 private:
  void read(instruction declared, std::uint32_t position) {
    variable found{.result = declared.id_at(2), .position = position, .storage = declared[3]};
    const bool is_bound = found.storage == spv::StorageClassUniform ||
                          found.storage == spv::StorageClassStorageBuffer ||
                          found.storage == spv::StorageClassUniformConstant;
    const bool is_other = found.storage == spv::StorageClassAtomicCounter ||
                          found.storage == spv::StorageClassPushConstant || found.storage == spv::StorageClassWorkgroup;
    if (declared.opcode() == op_untyped_variable && is_bound) {
      return module_.fail(error_code::unsupported_input, "a buffer is declared as an untyped variable",
                          "compile without untyped pointers");
    }
    if (declared.opcode() == op_untyped_variable || (!is_bound && !is_other)) return;
    read_decorations(found);
    found.content_type = module_.definition(declared.id_at(1)).id_at(3);
    if (is_other) return read_other(found);

    const id whole = found.content_type;
    found.array =
        is_array_type(module_, whole) && !is_array_type(module_, part_type(module_, whole, 0)) ? whole : id::none;
    enter_arrays(found);
    const bool is_resource =
        found.storage == spv::StorageClassUniformConstant ? classify_handle(found) : classify_buffer(found);
    const std::uint32_t content = module_.info(found.content_type).opcode;
    if (found.storage == spv::StorageClassUniformConstant && !module_.is_handle(found.content_type) &&
        content >= spv::OpTypeBool && content <= spv::OpTypeStruct) {
      return read_uniform({.result = found.result,
                           .position = position,
                           .kind = resource_kind::uniform,
                           .storage = found.storage,
                           .content_type = whole});
    }
    if (found.at) note_binding(found, *found.at);
    if (is_resource && std::ranges::find(settings_.keep, found.at) == settings_.keep.end()) all_.push_back(found);
  }

  void note_binding(const variable& bound, binding_point at) {
    const instruction array = module_.definition(bound.array);
    const std::uint32_t count = bound.is_open ? default_length(module_.definition(array.id_at(3))) : bound.count;
    bindings_.note_used({{at, count}, bound.kind, bound.result, array.opcode() == spv::OpTypeRuntimeArray});
  }

  static std::uint32_t default_length(instruction length) {
    return length.opcode() == spv::OpSpecConstant ? std::max(length[3], 1U) : 1;
  }

  void read_decorations(variable& found) const {
    binding_point at;
    module_.for_each_annotation(found.result, [&](instruction note) {
      if (note.opcode() != spv::OpDecorate) return;
      found.flags |= qualifier_of(note[2]);
      if (note[2] == spv::DecorationDescriptorSet) at.set = note[3];
      if (note[2] == spv::DecorationBinding) at.binding = note[3];
      if (found.at || note[2] == spv::DecorationBinding) found.at = at;
    });
  }

  // Arrays of arrays of resources count as one.
  void enter_arrays(variable& found) const {
    for (; is_array_type(module_, found.content_type) && found.selectors.size() < layout_depth_limit;
         found.content_type = part_type(module_, found.content_type, 0)) {
      const instruction length = module_.definition(module_.definition(found.content_type).id_at(3));
      const std::optional<std::uint64_t> fixed = module_.constant(length.id_at(2));
      if (!fixed && found.array == id::none)
        found.unsupported = "it is an array of arrays of resources, with a length that is not fixed";
      found.is_open = found.is_open || !fixed;
      const std::uint64_t capacity = settings_.runtime_array_capacity == 0
                                         ? heap_capacity
                                         : std::max(default_length(length), settings_.runtime_array_capacity);
      const auto count =
          static_cast<std::uint32_t>(std::clamp<std::uint64_t>(fixed.value_or(capacity), 1, UINT32_MAX / found.count));
      found.count *= count;
      for (selector& outer : found.selectors) outer.stride *= count;
      found.selectors.push_back({1});
    }
  }

  void read_block(variable& found) {
    found.content = layouts_.read(found.content_type, offsets::decorated);
    if (found.content && found.content->kind == layout_kind::structure) return;
    found.content = nullptr;
    found.unsupported = "its block lacks an offset or a stride, or holds a type with no layout";
  }

  // One that is in its lowered form already is left alone.
  static bool is_array_of(const layout* block, type element) {
    if (!block || block->count != 1 || block->members[0].offset != 0) return false;
    const layout& only = *block->members[0].content;
    return only.kind == layout_kind::array && only.stride == element.bytes() && only.element->type == element;
  }

  bool classify_buffer(variable& found) {
    const bool is_ssbo = found.storage == spv::StorageClassStorageBuffer ||
                         module_.decoration(found.content_type, spv::DecorationBufferBlock);
    found.kind = is_ssbo ? resource_kind::ssbo : resource_kind::ubo;
    read_block(found);
    return is_ssbo || !is_array_of(found.content, u32.with_lanes(4));
  }

  template <class State>
  static const State* state_at(const std::vector<bound_state<State>>& all, std::optional<binding_point> at) {
    const auto found =
        std::ranges::find_if(all, [&](const bound_state<State>& each) { return each.at && each.at == at; });
    const auto common = std::ranges::find_if(all, [](const bound_state<State>& each) { return !each.at; });
    if (found != all.end()) return &found->state;
    return common != all.end() ? &common->state : nullptr;
  }

  // Input attachments are no resources of ours.
  bool classify_handle(variable& found) const {
    found.handle_type = found.content_type;
    found.has_sampler = module_.info(found.content_type).opcode == spv::OpTypeSampledImage;
    if (found.has_sampler) found.content_type = part_type(module_, found.content_type, 0);
    const instruction content = module_.definition(found.content_type);
    found.kind = content.opcode() == spv::OpTypeSampler ? resource_kind::sampler : resource_kind::image;
    found.image_state = state_at(settings_.known_images, found.at);
    found.sampler_state = state_at(settings_.known_samplers, found.at);
    return content.opcode() == spv::OpTypeSampler ||
           (content.opcode() == spv::OpTypeImage &&
            content[3] <= (settings_.buffer_images ? spv::DimBuffer : spv::DimRect));
  }

  void read_other(variable found) {
    const std::optional<binding_point> at = std::exchange(found.at, std::nullopt);
    if (found.storage == spv::StorageClassPushConstant) {
      found.kind = resource_kind::push_constant;
      read_block(found);
      if (found.content && !found.content->has_fixed_size())
        found.unsupported = "it holds an array whose length is not fixed";
    } else if (found.storage == spv::StorageClassWorkgroup) {
      found.kind = resource_kind::workgroup;
      read_workgroup(found);
    } else {
      bindings_.note_opengl();
      found.kind = resource_kind::counter;
      found.old_binding = at.value_or(binding_point{}).binding;
      found.storage =
          module_.spirv_version() < version(1, 3) ? spv::StorageClassUniform : spv::StorageClassStorageBuffer;
      const layout* counters = layouts_.read(found.content_type, offsets::by_scalar);
      if (counters)
        found.content =
            &layouts_.at_offset(*counters, module_.decoration(found.result, spv::DecorationOffset).value_or(0));
      if (!counters) found.unsupported = "it is not an integer or an array of them";
    }
    all_.push_back(found);
  }

  void read_workgroup(variable& found) {
    found.content = layouts_.read(found.content_type, offsets::by_scalar);
    const id initial = module_.at(found.position).id_at(4);
    if (!found.content || !(found.content->host_length ? found.content->element : found.content)->has_fixed_size()) {
      found.unsupported = "it holds a type with no layout, or an inner array whose length is not fixed";
    } else if (module_.decoration(found.content_type, spv::DecorationBlock) ||
               (initial != id::none && module_.info(initial).opcode != spv::OpConstantNull)) {
      found.unsupported = "it is a block that aliases others, or has an initializer other than zero";
    }
  }

  void read_uniform(variable found) {
    bindings_.note_opengl();
    found.content = layouts_.read(found.content_type, offsets::by_std140);
    if (!found.content || !found.content->has_fixed_size()) {
      found.unsupported = "it has no fixed layout";
    } else if ((uniform_parts_ += std::min(found.content->vectors, uniform_parts_limit + 1) * found.content->depth) >
               uniform_parts_limit) {
      found.unsupported = "the loose uniforms have more than 262144 parts";
    } else if (const id initial = module_.at(found.position).id_at(4); initial != id::none && !is_fixed(initial, 0)) {
      found.unsupported = "its initializer depends on a specialization constant";
    }
    if (!found.unsupported.empty()) found.content = nullptr;
    const std::uint32_t index = add(found);
    if (found.content)
      split({.result = found.result,
             .origin = origin::split,
             .storage = found.storage,
             .content_type = found.content_type,
             .parent = index});
  }

  // Adds a variable for each image or sampler in the uniform.
  void split(variable part) {
    if (!module_.info(part.content_type).holds_handle || module_.error()) return;
    enter_arrays(part);
    const instruction declared = module_.definition(part.content_type);
    if (module_.is_handle(part.content_type)) {
      if (!classify_handle(part)) all_[part.parent].unsupported = "it holds a buffer image or an input attachment";
      if (++split_members_ > split_members_limit)
        module_.fail(error_code::limit_exceeded, "the loose uniforms hold more than 1024 images and samplers",
                     "use arrays of them");
      ++all_[part.parent].splits;
      return all_.push_back(part);
    }
    for (std::uint32_t member = 0; declared.opcode() == spv::OpTypeStruct && member + 2 < declared.size(); ++member) {
      variable inner = part;
      inner.content_type = declared.id_at(2 + member);
      inner.selectors.push_back({0, member});
      split(inner);
    }
  }

  bool is_fixed(id constant, std::uint32_t depth) {
    const instruction defined = module_.definition(constant);
    if (defined.opcode() != spv::OpConstantComposite) return defined.opcode() < spv::OpSpecConstantTrue;
    if (depth >= layout_depth_limit || ++constants_seen_ > uniform_parts_limit * 4) return false;
    return std::ranges::all_of(defined.from(3), [&](std::uint32_t part) { return is_fixed(id{part}, depth + 1); });
  }

  module_index& module_;
  const options& settings_;
  layout_reader layouts_;
  binding_allocator bindings_;
  std::vector<variable> all_;
  std::vector<std::uint32_t> pointed_at_;
  std::uint64_t constants_seen_ = 0;
  std::uint64_t uniform_parts_ = 0;
  std::uint32_t split_members_ = 0;
};

}  // namespace shlower::spirv::detail
