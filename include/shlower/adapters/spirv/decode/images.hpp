// Says what an image instruction means.
#pragma once

#include <array>
#include <optional>

#include "shlower/adapters/spirv/decode/paths.hpp"
#include "shlower/ops/image.hpp"

namespace shlower::spirv::detail {

class image_decoder {
 public:
  explicit image_decoder(path_decoder& paths) : paths_(paths) {}

  void decode(instruction source, const path& how, auto& report) {
    if (is_atomic(source.opcode())) return decode_atomic(source, how, report);
    switch (const std::uint32_t opcode = without_sparse(source.opcode())) {
      case spv::OpImageFetch:
      case spv::OpImageRead: {
        const image_operands operands = read_operands(source, how, 5);
        return report(load_image<id_operand>{place_of(how, source.id_at(4), operands), result_of(source),
                                             words(operands.detail.level), opcode == spv::OpImageFetch,
                                             operands.access});
      }
      case spv::OpImageWrite: {
        const image_operands operands = read_operands(source, how, 4);
        return report(store_image<id_operand>{place_of(how, source.id_at(2), operands), source.id_at(3),
                                              paths_.checked_type(module_.type_of(source.id_at(3))),
                                              words(operands.detail.level), operands.access});
      }
      case spv::OpImageQuerySize: return report(query(source, how, image_property::size));
      case spv::OpImageQuerySizeLod: return report(query(source, how, image_property::size, source.id_at(4)));
      case spv::OpImageQueryLevels: return report(query(source, how, image_property::levels));
      case spv::OpImageQuerySamples: return report(query(source, how, image_property::samples));
      case spv::OpImageQueryFormat:
      case spv::OpImageQueryOrder: paths_.unsupported = "the query is not for shaders"; return report(escape{});
      default: return report(decode_sample(source, how, opcode));
    }
  }

 private:
  struct image_operands {
    level_operands<id_operand> detail{};
    std::optional<id> offset{};
    std::optional<id> sample{};
    std::optional<gather_offsets> offsets{};
    memory_access access{};
  };

  static constexpr std::uint32_t without_sparse(std::uint32_t opcode) {
    if (opcode == spv::OpImageSparseRead) return spv::OpImageRead;
    return is_sparse(opcode) ? opcode - spv::OpImageSparseSampleImplicitLod + spv::OpImageSampleImplicitLod : opcode;
  }

  type result_of(instruction source) {
    const id whole = source.id_at(1);
    if (is_sparse(source.opcode()) && !paths_.checked_type(part_type(module_, whole, 0)).is_integer())
      paths_.unsupported = "its residency code is not an integer";
    return paths_.with_result(source,
                              paths_.checked_type(is_sparse(source.opcode()) ? part_type(module_, whole, 1) : whole));
  }

  query_image<id_operand> query(instruction source, const path& how, image_property property,
                                std::optional<id> level = {}) {
    return {paths_.element_of(how), shape_of(how), property,
            result_of(source),      words(level),  paths_.variables[how.variable].image_state};
  }

  sample_image<id_operand> decode_sample(instruction source, const path& how, std::uint32_t opcode) {
    // The eight sampling opcodes count in binary: explicit, with a reference, projective.
    const bool filters = opcode <= spv::OpImageSampleProjDrefExplicitLod;
    const std::uint32_t variant = filters ? opcode - spv::OpImageSampleImplicitLod : 0;
    const bool compares = (variant & 2) != 0 || opcode == spv::OpImageDrefGather;
    const image_operands operands = read_operands(source, how, compares || opcode == spv::OpImageGather ? 6 : 5);

    const path& sampler = how.sampler != 0 ? paths_.uses.path_at(how.sampler) : how;
    sample_image<id_operand> made{place_of(how, source.id_at(4), operands),
                                  paths_.element_of(sampler, 1),
                                  result_of(source),
                                  (variant & 4) != 0,
                                  operands.access,
                                  operands.detail};
    made.sampler.non_uniform = made.sampler.index && (made.sampler.non_uniform || how.non_uniform);
    made.known = paths_.variables[sampler.variable].sampler_state;
    made.offsets = operands.offsets;
    made.detail.is_implicit = filters ? (variant & 1) == 0 : opcode == spv::OpImageQueryLod;
    if (compares) made.reference = source.id_at(5);
    if (!filters) made.kind = made.detail.is_implicit ? sample_kind::query_level : sample_kind::gather;
    if (made.kind == sample_kind::gather) read_gather(source, made);

    for (const auto& each : {made.reference, made.detail.level, made.detail.bias, made.detail.minimum})
      require_floats(each, 1);
    for (const auto& each : {made.detail.gradient_x, made.detail.gradient_y})
      require_floats(each, made.place.shape.axes());
    return made;
  }

  void read_gather(instruction source, sample_image<id_operand>& made) {
    const std::optional<std::uint64_t> channel = made.reference ? 0 : module_.constant(source.id_at(5));
    if (channel.value_or(4) > 3) paths_.unsupported = "a gather's component is not a constant from 0 to 3";
    if (made.detail.level || made.detail.bias) paths_.unsupported = "a gather names a level or a bias";
    made.channel = static_cast<std::uint8_t>(channel.value_or(0));
  }

  void decode_atomic(instruction source, const path& how, auto& report) {
    const bool stores = source.opcode() == spv::OpAtomicStore;
    const instruction texel = module_.at(how.texel);
    image_operands operands{.sample = texel.id_at(5), .access = {flags_of(how)}};
    paths_.read_atomic_access(source, stores ? 1 : 3, operands.access);
    const image_place<id_operand> place = place_of(how, texel.id_at(4), operands);
    if (stores) {
      return report(store_image<id_operand>{
          place, source.id_at(4), paths_.checked_type(module_.type_of(source.id_at(4))), {}, operands.access});
    }
    if (source.opcode() == spv::OpAtomicLoad)
      return report(load_image<id_operand>{place, result_of(source), {}, false, operands.access});
    report(atomic_image<id_operand>{place, paths_.update_of(source), result_of(source), operands.access});
  }

  qualifiers flags_of(const path& how) const {
    return paths_.variables[how.variable].flags & (qualifiers::coherent | qualifiers::is_volatile);
  }

  image_operands read_operands(instruction source, const path& how, std::uint32_t next) {
    constexpr std::uint32_t extends =
        std::uint32_t{spv::ImageOperandsSignExtendMask} | spv::ImageOperandsZeroExtendMask;
    constexpr std::uint32_t known_bits = 0x7FFF;
    const std::uint32_t mask = source[next++];
    image_operands found{.access = {.flags = texel_mask.read(mask) | flags_of(how), .host_bits = mask & extends}};
    if ((mask & ~known_bits) != 0) paths_.unsupported = "it has an image operand that is not known";

    // The operands follow in the order of their bits.
    const auto take = [&](std::uint32_t bits) {
      return (mask & bits) != 0 ? std::optional(paths_.operand(source, next++)) : std::nullopt;
    };
    found.detail.bias = take(spv::ImageOperandsBiasMask);
    found.detail.level = take(spv::ImageOperandsLodMask);
    found.detail.gradient_x = take(spv::ImageOperandsGradMask);
    found.detail.gradient_y = take(spv::ImageOperandsGradMask);
    found.offset = take(std::uint32_t{spv::ImageOperandsConstOffsetMask} | spv::ImageOperandsOffsetMask);
    if (const std::optional<id> offsets = take(spv::ImageOperandsConstOffsetsMask))
      found.offsets = four_offsets(*offsets);
    found.sample = take(spv::ImageOperandsSampleMask);
    found.detail.minimum = take(spv::ImageOperandsMinLodMask);
    for (const std::uint32_t bit : {texel_mask.available, texel_mask.visible}) {
      const std::optional<id> scope = take(bit);
      if (scope && !read_scope(module_, *scope, found.access)) paths_.unsupported = "its scope is not a constant";
    }
    return found;
  }

  gather_offsets four_offsets(id array) {
    const auto part = [&](id whole, std::uint32_t index) {
      const instruction defined = module_.definition(whole);
      if (defined.opcode() == spv::OpConstantNull) return whole;
      return defined.opcode() == spv::OpConstantComposite ? defined.id_at(3 + index) : id::none;
    };
    gather_offsets found{};
    for (std::uint32_t i = 0; i < 8; ++i) {
      const id number = part(part(array, i / 2), i % 2);
      const std::optional<std::uint64_t> bits =
          module_.info(number).opcode == spv::OpConstantNull ? 0 : module_.constant(number);
      if (!bits) paths_.unsupported = "a gather's four offsets are not constants";
      found[i / 2][i % 2] = static_cast<std::int32_t>(bits.value_or(0));
    }
    return found;
  }

  void require_floats(const std::optional<id_operand>& operand, unsigned lanes) {
    if (operand && value_type(module_, module_.type_of(*operand->value)) != f32.with_lanes(lanes))
      paths_.unsupported = "a level, a bias, a gradient or a reference is not of 32-bit floats";
  }

  image_shape shape_of(const path& how) const {
    constexpr std::array dimensions{image_dimension::d1,   image_dimension::d2,        image_dimension::d3,
                                    image_dimension::cube, image_dimension::rectangle, image_dimension::buffer};
    const instruction image = module_.definition(paths_.variables[how.variable].content_type);
    return {dimensions[image[3] % dimensions.size()], image[5] != 0, image[6] != 0};
  }

  std::optional<id_operand> words(const std::optional<id_operand>& operand) {
    if (operand) paths_.word_operand(*operand->value);
    return operand;
  }

  image_place<id_operand> place_of(const path& how, id coordinates, const image_operands& operands) {
    return {paths_.element_of(how),
            shape_of(how),
            coordinates,
            paths_.checked_type(module_.type_of(coordinates)),
            words(operands.offset),
            words(operands.sample),
            paths_.variables[how.variable].image_state};
  }

  path_decoder& paths_;
  const module_index& module_ = paths_.module;
};

}  // namespace shlower::spirv::detail
