// Says what each use of a resource means, as an op or an escape.
#pragma once

#include <optional>

#include "shlower/adapters/spirv/binary/operands.hpp"
#include "shlower/adapters/spirv/decode/images.hpp"
#include "shlower/adapters/spirv/decode/semantics.hpp"
#include "shlower/ops/tile.hpp"

namespace shlower::spirv::detail {

class decoder {
 public:
  decoder(const module_index& module, variable_list& variables, const use_list& uses)
      : module_(module), variables_(variables), uses_(uses) {}

  void decode(const use& at, auto& found) {
    const instruction source = module_.at(at.position);
    const path& how = uses_.path_at(at.path);
    if (at.kind == use_kind::semantic) return decode_semantics(paths_, source, found);
    if (at.kind == use_kind::escape) return decode_escape(source, how, found);

    paths_.unsupported = {};
    const auto report = [&](const auto& op) {
      if (paths_.unsupported.empty()) return found(op);
      found(escape{name_of(how), paths_.unsupported});
      if (written_by(module_, source) != id::none && !is_cooperative_store(source.opcode()))
        decode_write(paths_, source, found);
      const std::uint32_t copied = source.opcode() == spv::OpCopyMemory ? uses_.path_of(source.id_at(2)) : 0;
      if (copied != 0) found(escape{name_of(uses_.path_at(copied)), paths_.unsupported});
      if (at.kind == use_kind::member_handle)
        found(escape{{resource_kind::uniform, variables_[how.variable].parent}, paths_.unsupported});
    };
    if (at.kind == use_kind::member_handle) return report(member_handle<id_operand>{paths_.element_of(how)});
    if (at.kind == use_kind::pointer_value)
      return report(locate_reference<id_operand>{paths_.place_of(source.id_at(2))});
    if (at.kind == use_kind::residency) return report(paths_.with_result(source, texels_resident<id_operand>{}));
    if (variables_[how.variable].kind == resource_kind::image) return images_.decode(source, how, report);
    decode_buffer_op(at, source, report);
  }

 private:
  resource_name name_of(const path& how) const { return {variables_[how.variable].kind, how.variable}; }

  static escape explain_escape(instruction source, resource_name name) {
    switch (source.opcode()) {
      case spv::OpFunctionCall: return {name, "it is passed to a function", "inline the call, as spirv-opt -O does"};
      case spv::OpReturnValue: return {name, "it is returned from a function", "inline the call, as spirv-opt -O does"};
      case spv::OpSelect:
      case spv::OpPhi: return {name, "it is chosen at run time", "choose among the results of the accesses instead"};
      case spv::OpPtrEqual:
      case spv::OpPtrNotEqual:
      case spv::OpPtrDiff: return {name, "a pointer into it is compared or subtracted", "use the indices instead"};
      case spv::OpExtInst:
        return {name, "a pointer into it goes to an extended instruction, such as Modf or Frexp",
                "pass a local variable, and copy that"};
      case spv::OpSampledImage:
        return {name, "an image and a sampler are combined, and one is a buffer image or is not lowered",
                "lower both or neither, and fetch from a buffer image without a sampler"};
      case spv::OpCopyMemory:
        return {name, "the copy involves memory that cannot be lowered, such as a workgroup block, or a whole resource",
                "load and store instead"};
      case spv::OpImageSparseTexelsResident:
        return {name, "a sparse access to it and one to an image that is kept cannot be told apart",
                "keep both, or neither"};
      default: return {name, "the adapter does not lower this instruction's use of it"};
    }
  }

  void decode_escape(instruction source, const path& how, auto& found) const {
    const variable& owner = variables_[how.variable];
    const escape unknown = owner.unsupported.empty() ? explain_escape(source, name_of(how))
                                                     : escape{name_of(how), owner.unsupported,
                                                              "change the declaration, or leave out the pass"};
    found(unknown);
    // A uniform and the images in it go together, until a path has reached a single one.
    if (owner.splits != 0) found(escape{{resource_kind::image, how.variable + 1}, unknown.reason, unknown.remedy});
    if (owner.origin == origin::split && how.depth < owner.selectors.size())
      found(escape{{resource_kind::uniform, owner.parent}, unknown.reason, unknown.remedy});
  }

  void read_operands(instruction source, std::uint32_t& next, memory_access& access) {
    if (!read_memory_operands(module_, source, next, access)) paths_.unsupported = "its scope is not a constant";
  }

  reference<id_operand> accessed_place(instruction source, std::uint32_t pointer) {
    reference<id_operand> place = aligned_place(source.id_at(pointer), 0);
    std::uint32_t operands = operand_mask_index(source.opcode());
    read_operands(source, operands, place.access);
    return place;
  }

  // Nothing shows how a pointer that is a value is aligned, but the scalars of `content` always are.
  void align(reference<id_operand>& place, id content) {
    if (variables_[place.buffer.id].origin != origin::pointers) return;
    const layout* known = variables_.layouts().read(content, offsets::decorated);
    place.align = {std::max(known ? known->alignment : first_scalar(module_, content).scalar_bytes(), 1U)};
  }

  reference<id_operand> aligned_place(id pointer, unsigned side) {
    reference<id_operand> place = paths_.place_of(pointer, side);
    align(place, module_.pointee_of(pointer));
    return place;
  }

  reference<id_operand> atomic_place(instruction source, std::uint32_t pointer) {
    reference<id_operand> place = aligned_place(source.id_at(pointer), 0);
    paths_.read_atomic_access(source, pointer, place.access);
    return place;
  }

  void decode_buffer_op(const use& at, instruction source, auto& report) {
    switch (source.opcode()) {
      case spv::OpLoad: return report(decode_load(at, source));
      case spv::OpAtomicLoad:
        return report(load_reference<id_operand>{paths_.with_result(source, atomic_place(source, 3))});
      case spv::OpStore: return report(decode_store(source));
      case spv::OpAtomicStore:
        return report(store_reference<id_operand>{atomic_place(source, 1), paths_.operand(source, 4)});
      case spv::OpCopyMemory: return report(decode_copy(source));
      case spv::OpArrayLength: {
        reference<id_operand> place = paths_.with_result(source, paths_.place_of(source.id_at(3)));
        paths_.extend(place, source[4]);
        align(place, part_type(module_, module_.pointee_of(source.id_at(3)), source[4]));
        return report(array_length<id_operand>{place});
      }
      default: return is_tile_access(source.opcode()) ? report(decode_tile(source)) : report(decode_atomic(source));
    }
  }

  // A part is loaded down to its vector, which is in or out of range as a whole.
  load_reference<id_operand> decode_load(const use& at, instruction source) {
    reference<id_operand> place = paths_.with_result(source, accessed_place(source, 3));
    id loaded = source.id_at(1);
    for (const std::uint32_t index : at.extract != 0 ? module_.at(at.extract).from(4) : source.from(source.size())) {
      if (value_type(module_, loaded) != opaque) break;
      paths_.extend(place, index);
      loaded = part_type(module_, loaded, index);
    }
    align(place, loaded);
    if (variables_[place.buffer.id].splits != 0 && module_.info(loaded).holds_handle)
      paths_.unsupported = "a struct with an image or a sampler in it is loaded whole";
    return {place};
  }

  // Such a conversion may have no use but the store, so its result cannot be split or cast.
  store_reference<id_operand> decode_store(instruction source) {
    if (module_.info(source.id_at(2)).opcode == spv::OpFConvert &&
        module_.decoration(source.id_at(2), spv::DecorationFPRoundingMode))
      paths_.unsupported = "it stores a conversion that has a rounding mode";
    return {accessed_place(source, 1), paths_.operand(source, 2)};
  }

  atomic_reference<id_operand> decode_atomic(instruction source) {
    return {paths_.with_result(source, atomic_place(source, 3)), paths_.update_of(source),
            paths_.checked_type(source.id_at(1))};
  }

  // One set of memory operands is for both sides; of two, the first is the target's.
  copy_reference<id_operand> decode_copy(instruction source) {
    std::uint32_t next = 3;
    const auto side = [&](unsigned index) {
      const id pointer = paths_.operand(source, 1 + index);
      copy_side<id_operand> decoded{pointer};
      if (uses_.path_of(pointer) != 0) decoded.place = aligned_place(pointer, index);
      if (decoded.place && variables_[decoded.place->buffer.id].splits != 0)
        paths_.unsupported = "a uniform with an image or a sampler in it is copied";
      if (next >= source.size()) next = 3;
      read_operands(source, next, decoded.place ? decoded.place->access : decoded.access);
      return decoded;
    };
    copy_reference<id_operand> copy{side(0), side(1)};
    copy.to.is_shared = written_by(module_, source) != id::none;
    return copy;
  }

  tile_reference<id_operand> decode_tile(instruction source) {
    const bool is_store = is_cooperative_store(source.opcode());
    const std::uint32_t pointer = is_store ? 1 : 3;
    tile_reference<id_operand> tile{accessed_place(source, pointer), std::nullopt, is_store};
    if (!is_store) paths_.with_result(source, 0);
    if (first_scalar(module_, module_.pointee_of(source.id_at(pointer))).kind >= scalar_kind::address)
      paths_.unsupported = "it does not point at numbers";
    if (source.opcode() >= op_cooperative_load_tensor) return tile;

    const instruction matrix = module_.definition(is_store ? module_.type_of(source.id_at(2)) : source.id_at(1));
    const std::uint32_t order = is_store ? 3 : 4;
    tile.shape = {paths_.word_operand(matrix.id_at(4)),
                  paths_.word_operand(matrix.id_at(5)),
                  paths_.word_operand(source.id_at(order)),
                  paths_.word_operand(source.id_at(order + 1)),
                  paths_.checked_type(module_.pointee_of(source.id_at(pointer))).bytes(),
                  paths_.checked_type(matrix.id_at(2)).bytes()};
    if (module_.constant(source.id_at(order)) > 1U) tile.shape.reset();
    return tile;
  }

  const module_index& module_;
  variable_list& variables_;
  const use_list& uses_;
  path_decoder paths_{module_, variables_, uses_};
  image_decoder images_{paths_};
};

}  // namespace shlower::spirv::detail
