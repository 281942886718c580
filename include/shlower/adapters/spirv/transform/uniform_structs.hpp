// A loose uniform that stays loses the images that were lowered out of it. A number takes the place of
// each, so its other members keep their indices and their locations.
#pragma once

#include "shlower/adapters/spirv/context.hpp"

namespace shlower::spirv::detail {

// The type with numbers for images. What that needs is declared in `out`.
inline id without_images(module_index& module, id member, words& out) {
  const instruction declared = module.definition(member);
  if (declared.opcode() == spv::OpTypeImage) return declared.id_at(2);
  if (declared.opcode() == spv::OpTypeSampledImage) return without_images(module, declared.id_at(2), out);
  if (declared.opcode() != spv::OpTypeArray) return member;
  const id element = without_images(module, declared.id_at(2), out);
  if (element == declared.id_at(2)) return member;
  const id array = module.new_id(spv::OpTypeArray);
  append(out, spv::OpTypeArray, array, element, declared[3]);
  return array;
}

inline void remove_images_from_structs(context& c) {
  const auto was_split = [&](const variable& each) {
    return each.origin == origin::split && c.views.is_replaced(each) && !c.views.is_replaced(c.variables[each.parent]);
  };
  // Such a uniform keeps its images, and may share its types.
  const auto is_unsplit = [&](const variable& each) {
    return each.kind == resource_kind::uniform && !each.unsupported.empty() &&
           c.module.info(each.content_type).holds_handle;
  };
  if (std::ranges::none_of(c.variables.all(), was_split) || std::ranges::any_of(c.variables.all(), is_unsplit)) return;

  const auto rewrite = [&](instruction old, std::uint32_t position) {
    if (old.opcode() != spv::OpTypeStruct || !c.module.info(old.id_at(1)).holds_handle) return;
    c.edits.rewrite(position, old.size(), [&](words& out) {
      words members;
      for (const std::uint32_t member : old.from(2))
        members.push_back(word_of(without_images(c.module, id{member}, out)));
      append(out, spv::OpTypeStruct, old[1], members);
    });
  };
  c.module.for_each_global(rewrite);
}

}  // namespace shlower::spirv::detail
