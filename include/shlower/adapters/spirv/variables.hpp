// Sorts a module's global variables into kinds of resource.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "shlower/adapters/spirv/shader.hpp"
#include "shlower/adapters/spirv/type_reader.hpp"
#include "shlower/ops/resource.hpp"

namespace shlower::spirv::detail {

inline constexpr std::uint64_t uniform_vectors_limit = 65536;
inline constexpr std::string_view holds_images = "it is a struct that holds samplers or images";

struct variable {
  id result = id::none;
  std::uint32_t position = 0;  // 0 for a block that a pass declared
  resource_kind kind = resource_kind::ubo;
  std::uint32_t storage = spv::StorageClassUniform;
  bool has_sampler = false;  // an image that is combined with one

  std::optional<binding_point> at{};
  id array = id::none;  // its type, if it is an array of resources
  std::uint32_t count = 1;
  id content_type = id::none;  // the block, the image, or a loose uniform's whole type
  const layout* content = nullptr;
  qualifiers flags = qualifiers::none;

  std::string_view obstacle{};  // why it cannot be lowered

  bool is_opaque() const { return kind == resource_kind::image || kind == resource_kind::sampler; }
};

// A resource's id, to the library, is its index in this list.
class variable_list {
 public:
  variable_list(module_index& module, const options& settings)
      : module_(module), settings_(settings), layouts_(module) {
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

  // Adds a UBO on a binding that nothing else uses, and returns its index.
  std::uint32_t add_block(std::uint32_t size) {
    if (!free_) free_ = first_free_binding();
    all_.push_back({.at = free_, .content = &layouts_.rows(size)});
    ++free_->binding;
    return static_cast<std::uint32_t>(all_.size() - 1);
  }

 private:
  struct taken_binding {
    binding_point last;  // OpenGL gives each element of an array a binding
    bool is_ubo;
  };

  void read(instruction declared, std::uint32_t position) {
    variable found{.result = declared.id_at(2), .position = position, .storage = declared[3]};
    if (found.storage == spv::StorageClassAtomicCounter) is_opengl_ = true;
    if (found.storage != spv::StorageClassUniform && found.storage != spv::StorageClassStorageBuffer &&
        found.storage != spv::StorageClassUniformConstant) {
      return;
    }
    if (declared.opcode() == op_untyped_variable) {
      return module_.fail(error_code::unsupported_input, "a buffer is declared as an untyped variable",
                          "compile without untyped pointers");
    }
    read_decorations(found);
    const id pointee = module_.definition(declared.id_at(1)).id_at(3);
    read_arrays(found, pointee);
    const bool is_resource =
        found.storage == spv::StorageClassUniformConstant ? classify_constant(found, pointee) : classify_buffer(found);
    if (found.at)
      taken_.push_back({{found.at->set, found.at->binding + found.count - 1}, found.kind == resource_kind::ubo});
    if (is_resource) all_.push_back(found);
  }

  void read_decorations(variable& found) const {
    binding_point at;
    module_.for_each_annotation(found.result, [&](instruction note, std::uint32_t /*position*/) {
      if (note.opcode() != spv::OpDecorate) return;
      found.flags |= qualifier_of(note[2]);
      if (note[2] == spv::DecorationDescriptorSet) at.set = note[3];
      if (note[2] == spv::DecorationBinding) at.binding = note[3];
      if (found.at || note[2] == spv::DecorationBinding) found.at = at;
    });
  }

  bool is_array(id type_id) const {
    return module_.info(type_id).opcode == spv::OpTypeArray || module_.info(type_id).opcode == spv::OpTypeRuntimeArray;
  }

  void read_arrays(variable& found, id pointee) const {
    found.content_type = pointee;
    if (!is_array(pointee)) return;
    found.array = pointee;
    const id length = module_.definition(pointee).id_at(3);
    const instruction length_definition = module_.definition(length);
    const std::uint64_t at_least = length_definition.opcode() == spv::OpSpecConstant ? length_definition[3] : 1;
    const std::uint64_t count =
        module_.constant(length).value_or(std::max<std::uint64_t>(at_least, settings_.runtime_array_capacity));
    found.count = static_cast<std::uint32_t>(std::clamp<std::uint64_t>(count, 1, UINT32_MAX));

    for (std::uint32_t depth = 0; is_array(found.content_type) && depth < layout_depth_limit; ++depth) {
      found.content_type = part_type(module_, found.content_type, 0);
      if (depth > 0) found.obstacle = "it is an array of arrays of resources";
    }
  }

  bool classify_buffer(variable& found) {
    const bool is_ssbo = found.storage == spv::StorageClassStorageBuffer ||
                         module_.decoration(found.content_type, spv::DecorationBufferBlock);
    found.kind = is_ssbo ? resource_kind::ssbo : resource_kind::ubo;
    found.content = layouts_.read(found.content_type, offsets::decorated);
    if (!found.content || found.content->kind != layout_kind::structure) {
      found.obstacle = "its block lacks an offset or a stride, or holds a type with no layout";
      return true;
    }
    return is_ssbo || !is_rows(*found.content);
  }

  // Such a UBO is in its lowered form already.
  static bool is_rows(const layout& block) {
    if (block.count != 1 || block.members[0].offset != 0) return false;
    const layout& only = *block.members[0].content;
    return only.kind == layout_kind::array && only.stride == row_bytes && only.element->type == u32.with_lanes(4);
  }

  bool classify_constant(variable& found, id pointee) {
    if (module_.info(found.content_type).opcode == spv::OpTypeSampledImage) {
      found.has_sampler = true;
      found.content_type = part_type(module_, found.content_type, 0);
    }
    const instruction content = module_.definition(found.content_type);
    found.kind = content.opcode() == spv::OpTypeSampler ? resource_kind::sampler : resource_kind::image;
    if (content.opcode() == spv::OpTypeSampler) return true;
    if (content.opcode() == spv::OpTypeImage) return content[3] <= spv::DimRect;  // not buffers or attachments
    if (content.opcode() < spv::OpTypeBool || content.opcode() > spv::OpTypeStruct) return false;

    is_opengl_ = true;
    found = {.result = found.result,
             .position = found.position,
             .kind = resource_kind::uniform,
             .storage = found.storage,
             .content_type = pointee,
             .content = layouts_.read(pointee, offsets::by_std140)};
    if (!found.content) {
      found.obstacle = holds_images;
    } else if (found.content->vectors == 0 || found.content->vectors > uniform_vectors_limit) {
      found.obstacle = "it has no fixed length, or more than 65536 vectors";
    } else if (const id initial = module_.at(found.position).id_at(4); initial != id::none && !is_fixed(initial, 0)) {
      found.obstacle = "its initializer depends on a specialization constant";
    }
    if (!found.obstacle.empty()) found.content = nullptr;
    return true;
  }

  bool is_fixed(id constant, std::uint32_t depth) {
    const instruction defined = module_.definition(constant);
    if (defined.opcode() != spv::OpConstantComposite) return defined.opcode() < spv::OpSpecConstantTrue;
    if (depth >= layout_depth_limit || ++constants_seen_ > uniform_vectors_limit * 16) return false;
    return std::ranges::all_of(defined.from(3), [&](std::uint32_t part) { return is_fixed(id{part}, depth + 1); });
  }

  // OpenGL ignores sets, and nothing in a module need show that it is meant for OpenGL. So the
  // binding is above those of all UBOs, in whatever set.
  binding_point first_free_binding() const {
    std::uint32_t next_set = 0;
    for (const taken_binding& taken : taken_) next_set = std::max(next_set, taken.last.set + 1);
    binding_point free{settings_.set.value_or(is_opengl_ || has_opengl_origin() ? 0 : next_set)};
    for (const taken_binding& taken : taken_) {
      if (taken.last.set == free.set || (taken.is_ubo && !settings_.set))
        free.binding = std::max(free.binding, taken.last.binding + 1);
    }
    return free;
  }

  bool has_opengl_origin() const {
    bool found = false;
    module_.for_each_in(
        module_.layout().memory_model, module_.layout().globals, [&](instruction each, std::uint32_t /*position*/) {
          found |= each.opcode() == spv::OpExecutionMode && each[2] == spv::ExecutionModeOriginLowerLeft;
        });
    return found;
  }

  module_index& module_;
  const options& settings_;
  layout_reader layouts_;
  std::vector<variable> all_;
  std::vector<taken_binding> taken_;
  std::optional<binding_point> free_;
  std::uint64_t constants_seen_ = 0;
  bool is_opengl_ = false;
};

}  // namespace shlower::spirv::detail
