// What a module says about a loose uniform: its initializer, and its type as the manifest gives it.
#pragma once

#include "shlower/adapters/spirv/analysis/variables.hpp"

namespace shlower::spirv::detail {

class uniform_reader {
 public:
  explicit uniform_reader(const module_index& module) : module_(module) {}

  std::span<const std::uint64_t> initializer(const variable& uniform) {
    const id value = module_.at(uniform.position).id_at(4);
    if (value == id::none || !uniform.content) return {};
    std::vector<std::uint64_t>& scalars = initializers_.emplace_back();
    flatten(value, *uniform.content, scalars);
    return scalars;
  }

  manifest::uniform describe(const variable& uniform, std::uint32_t offset) const {
    manifest::uniform made = describe(*uniform.content, module_.name(uniform.result), offset);
    made.location = module_.decoration(uniform.result, spv::DecorationLocation);
    return made;
  }

  // A layout need not give types.
  static bool fits(const manifest::uniform& given, const manifest::uniform& own) {
    if (given.type == opaque && given.members.empty()) return true;
    return given.type == own.type && given.offset == own.offset && given.arrays == own.arrays &&
           given.columns == own.columns && std::ranges::equal(given.members, own.members, fits);
  }

  // Such as "lights.shadow".
  std::string name_of_split(const variable& member, const variable& uniform) const {
    std::string name = module_.name(uniform.result);
    id type = uniform.content_type;
    for (const selector& step : member.selectors) {
      if (step.stride == 0) name += "." + module_.member_names(type)[step.member];
      type = part_type(module_, type, step.member);
    }
    return name;
  }

 private:
  void flatten(id value, const layout& shape, std::vector<std::uint64_t>& scalars) const {
    const instruction constant = module_.definition(value);
    for (std::uint32_t i = 0; i < shape.count; ++i) {
      // A null composite has no operands, and a missing operand reads as zero.
      const id part = constant.id_at(3 + i);
      if (shape.kind != layout_kind::vector) {
        flatten(part, *shape.part(i).content, scalars);
      } else {
        const id scalar = shape.count == 1 ? value : part;
        scalars.push_back(module_.info(scalar).opcode == spv::OpConstantTrue ? 1
                                                                             : module_.constant(scalar).value_or(0));
      }
    }
  }

  manifest::uniform describe(const layout& whole, std::string name, std::uint32_t offset) const {
    manifest::uniform made{.name = std::move(name), .offset = offset};
    const layout* shape = &whole;
    for (; shape->kind == layout_kind::array; shape = shape->element)
      made.arrays.push_back({shape->count, shape->stride});
    if (shape->kind == layout_kind::matrix) {
      made.columns = {shape->count, shape->stride};
      shape = shape->element;
    }
    made.type = shape->type;
    if (shape->members.empty()) return made;
    const std::vector<std::string> names = module_.member_names(host_type(*shape));
    for (std::size_t i = 0; i < names.size(); ++i) {
      const member_layout& member = shape->members[i];
      if (member.content->size != 0) made.members.push_back(describe(*member.content, names[i], member.offset));
    }
    return made;
  }

  const module_index& module_;
  std::vector<std::vector<std::uint64_t>> initializers_;
};

}  // namespace shlower::spirv::detail
