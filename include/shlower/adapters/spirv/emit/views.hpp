// The variables that take the place of lowered ones. SPIR-V has no load by byte offset, so a UBO is
// seen as rows, an SSBO as one array for each scalar type accessed, and an image as a texel buffer.
#pragma once

#include <array>
#include <cstddef>

#include "shlower/adapters/spirv/analysis/memory_model.hpp"
#include "shlower/adapters/spirv/analysis/uses.hpp"
#include "shlower/adapters/spirv/analysis/variables.hpp"
#include "shlower/adapters/spirv/emit/globals.hpp"

namespace shlower::spirv::detail {

struct view {
  std::uint32_t variable;
  id result;
  id content;  // the type of one resource
};

// Whether it is declared as its view would be. A UBO that is does not count as a resource at all.
inline bool is_view(const module_index& module, const variable& declared) {
  const layout* array = declared.content;
  if (declared.origin == origin::pointers || !array) return array != nullptr;
  if (declared.kind != resource_kind::workgroup) array = array->count == 1 ? array->members[0].content : nullptr;
  if (!array || array->kind != layout_kind::array) return false;
  const type element = array->element->type;
  const bool is_atomic_vector = element.scalar() == f16 && module.has_capability(capability_half_vector_atomics);
  if (element == opaque || array->stride != element.bytes() || (element.lanes != 1 && !is_atomic_vector)) return false;
  if (declared.kind != resource_kind::ssbo) return declared.kind != resource_kind::ubo && element == u32;
  return array->count == 0 && !array->host_length && declared.content->members[0].offset == 0;
}

// For SSBOs that are all views. A cooperative matrix keeps the scalars that it has.
inline bool accesses_only_words(const module_index& module, const variable_list& variables, const use_list& uses) {
  return std::ranges::all_of(uses.uses(), [&](const use& each) {
    if (each.path == 0 || is_tile_access(module.at(each.position).opcode())) return true;
    const variable& buffer = variables[uses.path_at(each.path).variable];
    return buffer.kind != resource_kind::ssbo || buffer.origin == origin::pointers ||
           buffer.content->members[0].content->element->type.bits == 32;
  });
}

class view_list {
 public:
  view_list(module_index& module, const variable_list& variables, globals& added)
      : module_(module), variables_(variables), globals_(added) {}

  // Returns whether the module has a resource of this kind.
  bool represent(resource_kind kind, representation form) {
    forms_[static_cast<std::size_t>(kind)] = form;
    return std::ranges::any_of(variables_.all(), [&](const variable& each) { return each.kind == kind; });
  }
  representation form_of(resource_kind kind) const { return forms_[static_cast<std::size_t>(kind)]; }
  bool is_replaced(const variable& old) const {
    return old.origin == origin::added || form_of(old.kind) != representation::unchanged;
  }

  view rows(std::uint32_t index) {
    return once(index, id::none, qualifiers::none, [&] {
      const id array = rows_type(variables_[index]);
      globals_.decorate(array, spv::DecorationArrayStride, row_bytes);
      if (variables_[index].storage == spv::StorageClassPushConstant)
        pushed_.assign({index},
                       {array, globals_.type_id(u32.with_lanes(4)), units(variables_[index].content->size, row_bytes)});
      return block_type(array, qualifiers::none, spv::DecorationBlock);
    });
  }

  view scalars(std::uint32_t index, type scalar, qualifiers flags) {
    const id element = globals_.memory_type_id(scalar);
    return once(index, element, as_decorations(flags), [&] {
      const id array = runtime_array(scalar);
      const bool is_legacy = variables_[index].storage == spv::StorageClassUniform;
      // Views of one buffer alias each other, so none is restrict.
      const qualifiers kept = as_decorations(flags) & (qualifiers::readonly | qualifiers::writeonly |
                                                       qualifiers::coherent | qualifiers::is_volatile);
      return block_type(array, kept, is_legacy ? spv::DecorationBufferBlock : spv::DecorationBlock);
    });
  }

  id runtime_array(type scalar) {
    const id array = globals_.new_type(spv::OpTypeRuntimeArray, globals_.memory_type_id(scalar));
    globals_.decorate(array, spv::DecorationArrayStride, scalar.bytes());
    return array;
  }

  // A pipeline gives a stage only the push constants from its first member on, so the view starts there.
  static std::uint32_t first_word(const variable& block) {
    std::uint32_t start = block.table_address.value_or(UINT32_MAX);
    for (const member_layout& member : block.content ? block.content->members : std::span<const member_layout>())
      start = std::min(start, member.offset);
    return block.kind == resource_kind::push_constant && start != UINT32_MAX ? start / 4 : 0;
  }

  // Push constants and workgroup memory cannot be aliased, so each is one array of words.
  view words_of(std::uint32_t index) {
    return once(index, id::none, qualifiers::none, [&] {
      const variable& old = variables_[index];
      const id word = globals_.type_id(u32);
      if (old.content && old.content->host_length)
        return globals_.new_type(spv::OpTypeArray, word, host_length(*old.content, 0, 4));
      const std::uint64_t end =
          std::max<std::uint64_t>(old.content ? old.content->size : 0, old.table_address ? *old.table_address + 8 : 0);
      const id length = units(end - std::uint64_t{4} * first_word(old), 4);
      const id array = globals_.new_type(spv::OpTypeArray, word, length);
      if (old.kind == resource_kind::workgroup) return array;
      pushed_.assign({index}, {array, word, length});
      globals_.decorate(array, spv::DecorationArrayStride, 4);
      return block_type(array, qualifiers::none, spv::DecorationBlock, 4 * first_word(old));
    });
  }

  // The only member of a view of push constants.
  struct pushed_array {
    id whole;
    id element;
    id length;
  };
  const pushed_array* pushed_array_of(std::uint32_t index) const { return pushed_.find({index}); }

  // The images or samplers that were a member of a loose uniform.
  view handles(std::uint32_t index) {
    return once(index, id::none, qualifiers::none, [&] { return variables_[index].handle_type; });
  }

  // If its type leaves that open, its uses decide.
  bool is_storage_image(const variable& image) const {
    const std::uint32_t sampled = module_.definition(image.content_type)[7];
    return sampled == 2 || (sampled == 0 && module_.info(image.result).is_used_as_storage);
  }
  const features::texel_buffer& features_of(const variable& image) const {
    return is_storage_image(image) ? features::storage_texels : features::uniform_texels;
  }

  view texel_buffer(std::uint32_t index) {
    return once(index, id::none, qualifiers::none, [&] {
      const variable& old = variables_[index];
      const instruction image = module_.definition(old.content_type);
      globals_.need(features_of(old).basic);
      const id made = globals_.texel_buffer_type(image.id_at(2), is_storage_image(old) ? 2 : 1, image[8]);
      if (!is_storage_image(old) && !is_fetched(made)) fetched_types_.push_back(made);
      texel_types_.assign({word_of(globals_.pointer(old.storage, made))}, made);
      return made;
    });
  }

  id texel_type_behind(id pointer_type) const { return *texel_types_.find({word_of(pointer_type)}); }

  // What ordered accesses to a resource has to order those to the buffer that now holds it.
  std::uint32_t semantics(std::uint32_t bits) const {
    const bool covers_texels =
        (bits & spv::MemorySemanticsImageMemoryMask) != 0 && form_of(resource_kind::image) == representation::address;
    if (covers_texels) bits |= spv::MemorySemanticsUniformMemoryMask;
    return form_of(resource_kind::counter) != representation::unchanged ? with_counters_in_buffers(bits) : bits;
  }

  bool is_fetched(id image_type) const { return std::ranges::find(fetched_types_, image_type) != fetched_types_.end(); }

  // The qualifiers that a module states by decoration. The Vulkan memory model has operands for the rest.
  qualifiers as_decorations(qualifiers flags) const {
    const qualifiers always = qualifiers::readonly | qualifiers::writeonly | qualifiers::restricted;
    return flags & (uses_vulkan_model() ? always : always | qualifiers::coherent | qualifiers::is_volatile);
  }
  bool uses_vulkan_model() const { return module_.at(module_.layout().memory_model)[2] == spv::MemoryModelVulkan; }

  // A block whose only member has these qualifiers.
  id block_type(id member, qualifiers flags, spv::Decoration kind, std::uint32_t offset = 0) {
    const id block = globals_.new_type(spv::OpTypeStruct, member);
    globals_.decorate(block, kind);
    globals_.decorate_member(block, spv::DecorationOffset, offset);
    for (const spv::Decoration each : {spv::DecorationNonWritable, spv::DecorationNonReadable, spv::DecorationCoherent,
                                       spv::DecorationVolatile, spv::DecorationRestrict}) {
      if (has(flags, qualifier_of(each))) globals_.decorate_member(block, each);
    }
    return block;
  }

  // Gives each resource that stays bound a view, used or not, and returns all in variable order.
  const std::vector<view>& finish() {
    std::vector<bool> viewed(variables_.all().size());
    for (const view& each : all_) viewed[each.variable] = true;
    for (std::uint32_t index = 0; index < viewed.size(); ++index) {
      const variable& old = variables_[index];
      if (viewed[index] || old.origin == origin::pointers) continue;
      if (!is_replaced(old)) {
        if (old.origin == origin::split && is_replaced(variables_[old.parent])) handles(index);
        continue;
      }
      if (old.kind == resource_kind::push_constant || old.kind == resource_kind::workgroup) words_of(index);
      if (old.kind == resource_kind::ubo) rows(index);
      if (old.kind == resource_kind::image && form_of(old.kind) != representation::address) texel_buffer(index);
      const bool is_ssbo = old.kind == resource_kind::ssbo || old.kind == resource_kind::counter;
      if (is_ssbo && form_of(resource_kind::ssbo) != representation::address) scalars(index, u32, qualifiers::readonly);
    }
    std::ranges::sort(all_, {},
                      [](const view& each) { return std::uint64_t{each.variable} << 32 | word_of(each.result); });
    return all_;
  }

 private:
  template <class MakeContent>
  view once(std::uint32_t index, id element, qualifiers flags, MakeContent&& make_content) {
    const std::array<std::uint64_t, 2> key{std::uint64_t{index} << 32 | word_of(element),
                                           static_cast<std::uint64_t>(flags)};
    if (const view* known = known_.find(key)) return *known;

    const variable& old = variables_[index];
    const id content = make_content();
    id whole = content;
    if (old.array != id::none) {
      const instruction array = module_.definition(old.array);
      whole = globals_.new_type(array.opcode(), content, array.from(3));
    } else if (old.is_indexed()) {
      whole = globals_.new_type(spv::OpTypeArray, content, globals_.word(old.count));
    }
    words initial;
    if (old.kind == resource_kind::workgroup && module_.at(old.position).size() > 4)
      initial.push_back(word_of(globals_.new_value(spv::OpConstantNull, whole)));
    const view made{index,
                    globals_.new_value(spv::OpVariable, globals_.pointer(old.storage, whole), old.storage, initial),
                    content};
    known_.assign(key, made);
    return all_.emplace_back(made);
  }

  // A block can end in an array whose length is a specialization constant, or not known at all.
  id rows_type(const variable& ubo) {
    const id row = globals_.type_id(u32.with_lanes(4));
    const layout* last = ubo.content;
    std::uint32_t start = 0;
    while (last->kind == layout_kind::structure && last->count != 0) {
      const member_layout& member = *std::ranges::max_element(last->members, {}, &member_layout::offset);
      start += member.offset;
      last = member.content;
    }
    if (last->kind != layout_kind::array || last->count != 0)
      return globals_.new_type(spv::OpTypeArray, row, units(ubo.content->size, row_bytes));
    return last->host_length ? globals_.new_type(spv::OpTypeArray, row, host_length(*last, start, row_bytes))
                             : globals_.new_type(spv::OpTypeRuntimeArray, row);
  }

  id units(std::uint64_t bytes, std::uint32_t unit) {
    return globals_.word(
        static_cast<std::uint32_t>(std::clamp<std::uint64_t>(round_up(bytes, unit) / unit, 1, UINT32_MAX)));
  }

  // How many units reach to the end of an array that starts at `start`, as a specialization constant.
  id host_length(const layout& array, std::uint32_t start, std::uint32_t unit) {
    const auto compute = [&](spv::Op opcode, id a, std::uint32_t b) {
      const id operand = globals_.word(b);
      return globals_.new_value(spv::OpSpecConstantOp, globals_.type_id(u32), opcode, a, operand);
    };
    const id length = module_.definition(host_type(array)).id_at(3);
    return compute(spv::OpUDiv, compute(spv::OpIAdd, compute(spv::OpIMul, length, array.stride), start + unit - 1),
                   unit);
  }

  module_index& module_;
  const variable_list& variables_;
  globals& globals_;
  std::array<representation, resource_kind_count> forms_{};
  shlower::detail::flat_map<2, view> known_;
  std::vector<view> all_;
  std::vector<id> fetched_types_;
  shlower::detail::flat_map<1, id> texel_types_;
  shlower::detail::flat_map<1, pushed_array> pushed_;
};

}  // namespace shlower::spirv::detail
