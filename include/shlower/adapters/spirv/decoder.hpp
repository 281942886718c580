// Says what each use of a resource means, as an op or an escape.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "shlower/adapters/spirv/memory_model.hpp"
#include "shlower/adapters/spirv/uses.hpp"
#include "shlower/data/bits.hpp"
#include "shlower/ops/image.hpp"
#include "shlower/ops/reference.hpp"

namespace shlower::spirv::detail {

class decoder {
 public:
  decoder(const module_index& module, const variable_list& variables, const use_list& uses)
      : module_(module), variables_(variables), uses_(uses) {}

  void decode(const use& at, auto& found) {
    const instruction source = module_.at(at.position);
    if (at.escaped != 0) return decode_escape(source, uses_.path_at(at.escaped), found);

    obstacle_ = {};
    const bool has_no_result = source.opcode() == spv::OpStore || source.opcode() == spv::OpAtomicStore ||
                               source.opcode() == spv::OpImageWrite || source.opcode() == spv::OpCopyMemory;
    std::uint32_t target = uses_.path_of(source.id_at(has_no_result ? 1 : 3));
    const std::uint32_t copied = source.opcode() == spv::OpCopyMemory ? uses_.path_of(source.id_at(2)) : 0;
    if (target == 0) target = copied;

    const auto report = [&](const auto& op) {
      if (obstacle_.empty()) return found(op);
      found(escape{name_of(uses_.path_at(target)), obstacle_});
      if (copied != 0) found(escape{name_of(uses_.path_at(copied)), obstacle_});
    };
    if (is_image_op(source.opcode())) return decode_image_op(source, uses_.path_at(target), report);
    decode_buffer_op(source, report);
  }

 private:
  resource_name name_of(const path& how) const { return {variables_[how.variable].kind, how.variable}; }

  void decode_escape(instruction source, const path& how, auto& found) const {
    const variable& owner = variables_[how.variable];
    escape unknown{name_of(how)};
    if (!owner.obstacle.empty()) {
      unknown = {name_of(how), owner.obstacle, "change the declaration, or leave out the pass"};
      if (owner.obstacle == holds_images)
        found(escape{{resource_kind::image, how.variable}, unknown.reason, unknown.remedy});
    } else if (source.opcode() == spv::OpFunctionCall) {
      unknown = {name_of(how), "it is passed to a function", "inline the call, as spirv-opt -O does"};
    } else if (source.opcode() == spv::OpImageTexelPointer) {
      unknown.reason = "image atomics are not lowered";
    }
    found(unknown);
  }

  id operand(instruction source, std::uint32_t index) {
    if (module_.type_of(source.id_at(index)) == id::none) obstacle_ = "an operand is undefined";
    return source.id_at(index);
  }

  type checked_type(id type_id) {
    const type found = value_type(module_, type_id);
    if (found == opaque) obstacle_ = "an operand or the result is neither a scalar nor a vector";
    return found == opaque ? u32 : found;
  }

  path_step<id> step_for(id index) {
    const type of = checked_type(module_.type_of(index));
    if (!of.is_integer() || of.lanes != 1) obstacle_ = "an index is not an integer";
    if (const auto bits = module_.constant(index)) return {static_cast<std::uint32_t>(sign_extended(*bits, of.bits))};
    return {0, index, of.bits};
  }

  // Appends the indices of the path's access chains to `steps`, except the one that picks a resource.
  resource<id> walk(const path& how, std::vector<path_step<id>>& steps) {
    const variable& owner = variables_[how.variable];
    if (how.chain == 0) return {how.variable};

    resource<id> element = walk(uses_.path_at(how.parent), steps);
    auto indices = module_.at(how.chain).from(4);
    if (owner.array != id::none && !element.index) {
      const id index{indices.front()};
      if (step_for(index).index_bits != 32) obstacle_ = "an array of resources has an index that is not 32 bits wide";
      element = {how.variable, index, owner.count, module_.decoration(index, spv::DecorationNonUniform).has_value()};
      indices = indices.subspan(1);
    }
    for (const std::uint32_t index : indices) steps.push_back(step_for(id{index}));
    element.non_uniform = element.index && (element.non_uniform || how.non_uniform);
    return element;
  }

  // Buffers.

  reference<id> place_of(id pointer, unsigned buffer = 0) {
    const path& how = uses_.path_at(uses_.path_of(pointer));
    const variable& owner = variables_[how.variable];
    steps_[buffer].clear();
    const resource<id> element = walk(how, steps_[buffer]);
    return {owner.kind, element, owner.content, steps_[buffer], {owner.flags}};
  }

  void read_operands(instruction source, std::uint32_t& next, memory_access& access) {
    if (!read_memory_operands(module_, source, next, access)) obstacle_ = "its scope is not a constant";
  }

  reference<id> accessed_place(instruction source, std::uint32_t pointer, std::uint32_t operands) {
    reference<id> place = place_of(source.id_at(pointer));
    read_operands(source, operands, place.access);
    return place;
  }

  // The scope and the semantics follow the pointer.
  reference<id> atomic_place(instruction source, std::uint32_t pointer) {
    reference<id> place = place_of(source.id_at(pointer));
    const auto success = module_.constant(source.id_at(pointer + 2));
    const auto failure =
        source.opcode() == spv::OpAtomicCompareExchange ? module_.constant(source.id_at(pointer + 3)) : 0;
    if (!read_scope(module_, source.id_at(pointer + 1), place.access) || !success || !failure) {
      obstacle_ = "its scope or semantics is not a constant";
      return place;
    }
    const auto both = static_cast<std::uint32_t>((*success & 0xFFFF) | *failure << 16);
    place.access.order = ordering_of(both);
    place.access.failure_order = ordering_of(both >> 16);
    place.access.host_bits = both & ~(ordering_bits << 16 | ordering_bits);
    return place;
  }

  void decode_buffer_op(instruction source, auto& report) {
    switch (source.opcode()) {
      case spv::OpLoad: return report(load_reference<id>{with_result(source, accessed_place(source, 3, 4))});
      case spv::OpAtomicLoad: return report(load_reference<id>{with_result(source, atomic_place(source, 3))});
      case spv::OpStore: return report(store_reference<id>{accessed_place(source, 1, 3), operand(source, 2)});
      case spv::OpAtomicStore: return report(store_reference<id>{atomic_place(source, 1), operand(source, 4)});
      case spv::OpCopyMemory: return report(decode_copy(source));
      case spv::OpArrayLength: {
        reference<id> place = with_result(source, place_of(source.id_at(3)));
        steps_[0].push_back({source[4]});
        place.path = steps_[0];
        return report(array_length<id>{place});
      }
      default: return report(decode_atomic(source));
    }
  }

  template <class T>
  T with_result(instruction source, const T& decoded) {
    if (module_.type_of(source.id_at(2)) != source.id_at(1) || source[1] == 0)
      obstacle_ = "its result type is undefined";
    return decoded;
  }

  atomic_reference<id> decode_atomic(instruction source) {
    const auto* known = std::ranges::find(atomic_opcodes, source.opcode());
    if (known == atomic_opcodes.end()) obstacle_ = "the atomic instruction is not for shaders";
    atomic_update<id> update{static_cast<atomic_op>(known - atomic_opcodes.begin())};
    if (update.op == atomic_op::compare_exchange) {
      update = {update.op, operand(source, 7), operand(source, 8)};
    } else if (update.op != atomic_op::increment && update.op != atomic_op::decrement) {
      update.data = operand(source, 6);
    }
    return {with_result(source, atomic_place(source, 3)), update, checked_type(source.id_at(1))};
  }

  // One set of memory operands is for both sides; of two, the first is the target's.
  copy_reference<id> decode_copy(instruction source) {
    std::uint32_t next = 3;
    const auto side = [&](unsigned index) {
      copy_side<id> decoded{operand(source, 1 + index)};
      if (uses_.path_of(decoded.pointer) != 0) decoded.place = place_of(decoded.pointer, index);
      if (next >= source.size()) next = 3;
      read_operands(source, next, decoded.place ? decoded.place->access : decoded.access);
      return decoded;
    };
    return {side(0), side(1)};
  }

  // Images.

  struct image_operands {
    std::optional<id> level;
    std::optional<id> offset;
    memory_access access;
  };

  image_operands read_image_operands(instruction source, std::uint32_t next) {
    constexpr std::uint32_t extends =
        std::uint32_t{spv::ImageOperandsSignExtendMask} | spv::ImageOperandsZeroExtendMask;
    constexpr std::uint32_t known_bits = 0x7FFF;
    const std::uint32_t mask = source[next++];
    image_operands found{
        .level = {}, .offset = {}, .access = {.flags = texel_mask.read(mask), .host_bits = mask & extends}};
    if ((mask & ~known_bits) != 0) obstacle_ = "it has an image operand that is not known";
    // The operands follow in the order of their bits.
    for (std::uint32_t bit = 1; bit <= texel_mask.visible; bit <<= 1) {
      if ((mask & bit) == 0) continue;
      if (bit == spv::ImageOperandsLodMask) found.level = operand(source, next);
      if (bit == spv::ImageOperandsConstOffsetMask || bit == spv::ImageOperandsOffsetMask)
        found.offset = operand(source, next);
      if (bit >= texel_mask.available && !read_scope(module_, source.id_at(next), found.access))
        obstacle_ = "its scope is not a constant";
      next += bit == spv::ImageOperandsGradMask ? 2 : 1;
    }
    return found;
  }

  image_shape shape_of(const path& how) const {
    constexpr std::array dimensions{image_dimension::d1, image_dimension::d2, image_dimension::d3,
                                    image_dimension::cube, image_dimension::rectangle};
    const instruction image = module_.definition(variables_[how.variable].content_type);
    return {dimensions[image[3]], image[5] != 0, image[6] != 0};
  }

  resource<id> element_of(const path& how) {
    steps_[0].clear();
    return walk(how, steps_[0]);
  }

  void require_words(std::optional<id> operand_id) {
    if (operand_id && checked_type(module_.type_of(*operand_id)).bits != 32)
      obstacle_ = "a level or an offset is not 32 bits wide";
  }

  image_place<id> image_place_of(const path& how, id coordinates, const image_operands& operands) {
    require_words(operands.offset);
    return {element_of(how), shape_of(how), coordinates, checked_type(module_.type_of(coordinates)), operands.offset};
  }

  sample_image<id> decode_sample(instruction source, const path& how) {
    const image_operands operands = read_image_operands(source, 5);
    resource<id> sampler = element_of(how.sampler != 0 ? uses_.path_at(how.sampler) : how);
    sampler.non_uniform = sampler.index && (sampler.non_uniform || how.non_uniform);
    return {image_place_of(how, source.id_at(4), operands), sampler, with_result(source, checked_type(source.id_at(1))),
            source.opcode() >= spv::OpImageSampleProjImplicitLod, operands.access};
  }

  void decode_image_op(instruction source, const path& how, auto& report) {
    const auto result = [&] { return with_result(source, checked_type(source.id_at(1))); };
    switch (const std::uint32_t opcode = source.opcode()) {
      case spv::OpImageSampleImplicitLod:
      case spv::OpImageSampleExplicitLod:
      case spv::OpImageSampleProjImplicitLod:
      case spv::OpImageSampleProjExplicitLod: return report(decode_sample(source, how));
      case spv::OpImageFetch:
      case spv::OpImageRead: {
        const image_operands operands = read_image_operands(source, 5);
        require_words(operands.level);
        return report(load_image<id>{image_place_of(how, source.id_at(4), operands), result(), operands.level,
                                     opcode == spv::OpImageFetch, operands.access});
      }
      case spv::OpImageWrite: {
        const image_operands operands = read_image_operands(source, 4);
        require_words(operands.level);
        return report(store_image<id>{image_place_of(how, source.id_at(2), operands), source.id_at(3),
                                      checked_type(module_.type_of(source.id_at(3))), operands.level, operands.access});
      }
      case spv::OpImageQuerySize:
      case spv::OpImageQuerySizeLod:
      case spv::OpImageQueryLevels: {
        const image_property property =
            opcode == spv::OpImageQueryLevels ? image_property::levels : image_property::size;
        return report(query_image<id>{element_of(how), shape_of(how), property, result()});
      }
      default:
        obstacle_ = "depth comparisons, gathers, sparse accesses and level or sample queries are not lowered";
        return report(escape{});
    }
  }

  const module_index& module_;
  const variable_list& variables_;
  const use_list& uses_;
  std::array<std::vector<path_step<id>>, 2> steps_;
  std::string_view obstacle_;  // why the instruction being decoded is an escape after all
};

}  // namespace shlower::spirv::detail
