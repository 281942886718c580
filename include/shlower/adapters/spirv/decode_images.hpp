// Says what an image instruction means.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "shlower/adapters/spirv/decode_paths.hpp"
#include "shlower/adapters/spirv/memory_model.hpp"
#include "shlower/ops/image.hpp"

namespace shlower::spirv::detail {

class image_decoder {
 public:
  image_decoder(const module_index& module, const variable_list& variables, const use_list& uses, path_decoder& paths)
      : module_(module), variables_(variables), uses_(uses), paths_(paths) {}

  void decode(instruction source, const path& how, auto& report) {
    const auto result = [&] { return paths_.with_result(source, paths_.checked_type(source.id_at(1))); };
    switch (const std::uint32_t opcode = source.opcode()) {
      case spv::OpImageSampleImplicitLod:
      case spv::OpImageSampleExplicitLod:
      case spv::OpImageSampleProjImplicitLod:
      case spv::OpImageSampleProjExplicitLod: {
        const image_operands operands = read_operands(source, 5);
        resource<id> sampler = paths_.element_of(how.sampler != 0 ? uses_.path_at(how.sampler) : how, 1);
        sampler.non_uniform = sampler.index && (sampler.non_uniform || how.non_uniform);
        return report(sample_image<id>{place_of(how, source.id_at(4), operands), sampler, result(),
                                       opcode >= spv::OpImageSampleProjImplicitLod, operands.access});
      }
      case spv::OpImageFetch:
      case spv::OpImageRead: {
        const image_operands operands = read_operands(source, 5);
        return report(load_image<id>{place_of(how, source.id_at(4), operands), result(), words(operands.level),
                                     opcode == spv::OpImageFetch, operands.access});
      }
      case spv::OpImageWrite: {
        const image_operands operands = read_operands(source, 4);
        return report(store_image<id>{place_of(how, source.id_at(2), operands), source.id_at(3),
                                      paths_.checked_type(module_.type_of(source.id_at(3))), words(operands.level),
                                      operands.access});
      }
      case spv::OpImageQuerySize:
      case spv::OpImageQuerySizeLod:
      case spv::OpImageQueryLevels: {
        const image_property property =
            opcode == spv::OpImageQueryLevels ? image_property::levels : image_property::size;
        return report(query_image<id>{paths_.element_of(how), shape_of(how), property, result()});
      }
      default:
        paths_.obstacle = "depth comparisons, gathers, sparse accesses and level or sample queries are not lowered";
        return report(escape{});
    }
  }

 private:
  struct image_operands {
    std::optional<id> level;
    std::optional<id> offset;
    memory_access access;
  };

  image_operands read_operands(instruction source, std::uint32_t next) {
    constexpr std::uint32_t extends =
        std::uint32_t{spv::ImageOperandsSignExtendMask} | spv::ImageOperandsZeroExtendMask;
    constexpr std::uint32_t known_bits = 0x7FFF;
    const std::uint32_t mask = source[next++];
    image_operands found{
        .level = {}, .offset = {}, .access = {.flags = texel_mask.read(mask), .host_bits = mask & extends}};
    if ((mask & ~known_bits) != 0) paths_.obstacle = "it has an image operand that is not known";
    // The operands follow in the order of their bits.
    for (std::uint32_t bit = 1; bit <= texel_mask.visible; bit <<= 1) {
      if ((mask & bit) == 0) continue;
      if (bit == spv::ImageOperandsLodMask) found.level = paths_.operand(source, next);
      if (bit == spv::ImageOperandsConstOffsetMask || bit == spv::ImageOperandsOffsetMask)
        found.offset = paths_.operand(source, next);
      if (bit >= texel_mask.available && !read_scope(module_, source.id_at(next), found.access))
        paths_.obstacle = "its scope is not a constant";
      next += bit == spv::ImageOperandsGradMask ? 2 : 1;
    }
    return found;
  }

  image_shape shape_of(const path& how) const {
    constexpr std::array dimensions{image_dimension::d1, image_dimension::d2, image_dimension::d3,
                                    image_dimension::cube, image_dimension::rectangle};
    const instruction image = module_.definition(variables_[how.variable].content_type);
    return {dimensions[image[3] % dimensions.size()], image[5] != 0, image[6] != 0};
  }

  std::optional<id> words(std::optional<id> operand) {
    return operand ? std::optional(paths_.word_operand(*operand)) : std::nullopt;
  }

  image_place<id> place_of(const path& how, id coordinates, const image_operands& operands) {
    return {paths_.element_of(how), shape_of(how), coordinates, paths_.checked_type(module_.type_of(coordinates)),
            words(operands.offset)};
  }

  const module_index& module_;
  const variable_list& variables_;
  const use_list& uses_;
  path_decoder& paths_;
};

}  // namespace shlower::spirv::detail
