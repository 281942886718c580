#include "exact_levels.hpp"

#include <spirv/unified1/GLSL.std.450.h>

#include <bit>
#include <shlower/adapters/spirv/binary/edits.hpp>
#include <shlower/adapters/spirv/binary/module_reader.hpp>
#include <shlower/adapters/spirv/emit/globals.hpp>

#include "device.hpp"
#include "origins.hpp"

namespace verify {
namespace {

namespace spirv = shlower::spirv::detail;
using shlower::f32;
using shlower::sampler_state;
using shlower::spirv::id;
using lanes = std::vector<id>;

// The opcodes of samples count up from a first one by these bits.
constexpr std::uint32_t explicit_bit = 1;
constexpr std::uint32_t reference_bit = 2;
constexpr std::uint32_t projective_bit = 4;

class level_writer {
 public:
  level_writer(const gpu::program& shader, const std::vector<gpu::resource>& resources)
      : input_(shader.words), resources_(resources), module_(spirv::module_reader::read(input_)) {}

  spirv::words run() {
    module_.for_each_in(
        module_.layout().functions, input_.size(), [&](spirv::instruction each, std::uint32_t position) {
          code_.clear();
          if (each.opcode() == spv::OpImageQueryLod) rewrite_query(each);
          for (const std::uint32_t first : {spv::OpImageSampleImplicitLod, spv::OpImageSparseSampleImplicitLod}) {
            if (each.opcode() - first < 2 * projective_bit) rewrite_sample(each, first);
          }
          if (!code_.empty())
            edits_.rewrite(position, each.size(), [&](spirv::words& out) { spirv::append_operand(out, code_); });
        });
    edits_.insert(module_.layout().capabilities_end, added_.added().capabilities);
    edits_.insert(module_.layout().imports_end, added_.added().imports);
    edits_.insert(module_.layout().globals, added_.added().annotations);
    edits_.insert(module_.layout().functions, added_.added().declarations);
    spirv::words out = edits_.apply(input_);
    out[3] = module_.bound();
    return out;
  }

 private:
  id emit(std::uint32_t opcode, id of, const auto&... operands) {
    const id made = module_.new_id(opcode, of);
    spirv::append(code_, opcode, of, made, operands...);
    return made;
  }
  id real(std::uint32_t opcode, const auto&... operands) { return emit(opcode, added_.type_id(f32), operands...); }
  id call(GLSLstd450 function, const auto&... operands) {
    return real(spv::OpExtInst, added_.glsl_instructions(), function, operands...);
  }
  id number(float value) { return added_.constant(f32, std::bit_cast<std::uint32_t>(value)); }

  lanes lanes_of(id vector) {
    const shlower::type of = added_.numeric_of(module_.type_of(vector)).of;
    lanes all;
    for (std::uint32_t i = 0; i < of.lanes; ++i) {
      const id lane = of.lanes == 1 ? vector : emit(spv::OpCompositeExtract, added_.type_id(of.scalar()), vector, i);
      all.push_back(of.bits == 32 ? lane : real(spv::OpFConvert, lane));
    }
    return all;
  }

  void find_samplers(id sampled) {
    samplers_.clear();
    for (const std::uint32_t source : handles_.of(word_of(sampled))) {
      const auto binding = module_.decoration(id{source}, spv::DecorationBinding);
      if (!binding) continue;
      const gpu::binding_point at{module_.decoration(id{source}, spv::DecorationDescriptorSet).value_or(0), *binding};
      for (const gpu::resource& each : resources_) {
        if (each.at == at && each.type <= VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER) samplers_.push_back(each.sampler);
      }
    }
    if (std::ranges::any_of(samplers_, [](const sampler_state& each) { return each.max_anisotropy > 1; }))
      throw gpu::unsupported("a sampler is anisotropic, which each device does in its own way");
  }

  template <class Field>
  Field common(Field sampler_state::*field) const {
    if (samplers_.empty() || std::ranges::count(samplers_, samplers_[0].*field, field) != std::ssize(samplers_))
      throw gpu::unsupported("it queries or limits a level, with samplers that choose levels in different ways");
    return samplers_[0].*field;
  }

  struct image {
    id handle;
    bool is_cube;
    std::uint32_t axes;  // of a coordinate
    id size;
  };

  image image_of(id sampled) {
    find_samplers(sampled);
    added_.need({spv::CapabilityImageQuery});
    const spirv::instruction type = module_.definition(module_.definition(module_.type_of(sampled)).id_at(2));
    const id handle = emit(spv::OpImage, type.id_at(1), sampled);
    if (module_.decoration(sampled, spv::DecorationNonUniform)) added_.decorate(handle, spv::DecorationNonUniform);
    const bool is_cube = type[3] == spv::DimCube;
    const std::uint32_t sides = is_cube ? 2 : type[3] + 1;
    const id size = emit(spv::OpImageQuerySizeLod, added_.type_id(shlower::i32.with_lanes(sides + type[5])), handle,
                         added_.word(0));
    const id as_floats = emit(spv::OpConvertSToF, added_.type_id(f32.with_lanes(sides + type[5])), size);
    return {handle, is_cube, is_cube ? 3 : sides, as_floats};
  }

  // How a face's coordinates change with the direction. Their signs and order do not matter to a length.
  lanes on_face(const lanes& direction, const lanes& change) {
    const auto is_less = [&](id a, id b) { return emit(spv::OpFOrdLessThan, added_.type_id(shlower::boolean), a, b); };
    const lanes sizes{call(GLSLstd450FAbs, direction[0]), call(GLSLstd450FAbs, direction[1]),
                      call(GLSLstd450FAbs, direction[2])};
    const id is_not_z = is_less(sizes[2], call(GLSLstd450FMax, sizes[0], sizes[1]));
    const id is_x = is_less(sizes[1], sizes[0]);
    const auto after_major = [&](const lanes& vector, std::size_t steps) {
      const id unless_z = real(spv::OpSelect, is_x, vector[steps], vector[(1 + steps) % 3]);
      return real(spv::OpSelect, is_not_z, unless_z, vector[(2 + steps) % 3]);
    };
    const id major = after_major(direction, 0);
    const id divisor = real(spv::OpFMul, real(spv::OpFMul, major, major), number(2));
    lanes made;
    for (const std::size_t steps : {1U, 2U}) {
      const id across = real(spv::OpFMul, major, after_major(change, steps));
      const id outwards = real(spv::OpFMul, after_major(direction, steps), after_major(change, 0));
      made.push_back(real(spv::OpFDiv, real(spv::OpFSub, across, outwards), divisor));
    }
    return made;
  }

  // Before any bias. Without `gradients`, they are the coordinates' derivatives.
  id base_level(const image& of, id coordinates, bool is_projective, std::span<const std::uint32_t> gradients) {
    lanes place = lanes_of(coordinates);
    for (std::uint32_t i = 0; is_projective && i < of.axes; ++i) place[i] = real(spv::OpFDiv, place[i], place[of.axes]);
    const lanes size = lanes_of(of.size);
    id longest = number(0x1p-100F);
    for (std::size_t side = 0; side < 2; ++side) {
      lanes change = gradients.empty() ? lanes{} : lanes_of(id{gradients[side]});
      while (change.size() < of.axes)
        change.push_back(real(side == 0 ? spv::OpDPdx : spv::OpDPdy, place[change.size()]));
      if (of.is_cube) change = on_face(place, change);
      id squared = number(0);
      for (std::size_t i = 0; i < change.size(); ++i) {
        const id texels = real(spv::OpFMul, change[i], size[i]);
        squared = real(spv::OpFAdd, squared, real(spv::OpFMul, texels, texels));
      }
      longest = call(GLSLstd450NMax, longest, squared);
    }
    return call(GLSLstd450Log2, call(GLSLstd450Sqrt, longest));
  }

  // The operands that change are the first after the mask, and MinLod is the last.
  void rewrite_sample(spirv::instruction sample, std::uint32_t first_opcode) {
    const std::uint32_t variant = sample.opcode() - first_opcode;
    const std::uint32_t mask_at = (variant & reference_bit) != 0 ? 6 : 5;
    const std::uint32_t mask = sample[mask_at];
    if ((mask & spv::ImageOperandsLodMask) != 0) return;
    std::span<const std::uint32_t> rest = sample.from(mask_at + 1);
    const auto take = [&](std::uint32_t operand, std::size_t count) {
      const auto taken = rest.first((mask & operand) != 0 ? count : 0);
      rest = rest.subspan(taken.size());
      return taken;
    };
    const auto bias = take(spv::ImageOperandsBiasMask, 1);
    id level = base_level(image_of(sample.id_at(3)), sample.id_at(4), (variant & projective_bit) != 0,
                          take(spv::ImageOperandsGradMask, 2));
    if (!bias.empty()) level = real(spv::OpFAdd, level, lanes_of(id{bias[0]})[0]);
    if ((mask & spv::ImageOperandsMinLodMask) != 0) {
      // The sampler adds its own bias afterwards.
      const id least = real(spv::OpFSub, lanes_of(id{rest.back()})[0], number(common(&sampler_state::lod_bias)));
      level = call(GLSLstd450NMax, level, least);
      rest = rest.first(rest.size() - 1);
    }
    constexpr std::uint32_t replaced =
        std::uint32_t{spv::ImageOperandsBiasMask} | spv::ImageOperandsGradMask | spv::ImageOperandsMinLodMask;
    spirv::append(code_, first_opcode + (variant | explicit_bit), sample.from(1).first(mask_at - 1),
                  (mask & ~replaced) | spv::ImageOperandsLodMask, level, rest);
  }

  void rewrite_query(spirv::instruction query) {
    const image of = image_of(query.id_at(3));
    const id biased =
        real(spv::OpFAdd, base_level(of, query.id_at(4), false, {}), number(common(&sampler_state::lod_bias)));
    const id levels = real(spv::OpConvertSToF, emit(spv::OpImageQueryLevels, added_.type_id(shlower::i32), of.handle));
    id level = call(GLSLstd450FClamp, biased, number(common(&sampler_state::min_lod)),
                    number(common(&sampler_state::max_lod)));
    level = call(GLSLstd450FClamp, level, number(0), real(spv::OpFSub, levels, number(1)));
    if (common(&sampler_state::mip_filter) == shlower::filter::nearest)
      level = call(GLSLstd450Ceil, real(spv::OpFSub, level, number(0.5F)));
    const id pair = emit(spv::OpCompositeConstruct, added_.type_id(f32.with_lanes(2)), level, biased);
    spirv::append(code_, module_.type_of(pair) == query.id_at(1) ? spv::OpCopyObject : spv::OpFConvert, query[1],
                  query[2], pair);
  }

  const spirv::words& input_;
  const std::vector<gpu::resource>& resources_;
  spirv::module_index module_;
  origins handles_{module_};
  spirv::globals added_{module_, false};
  spirv::edit_list edits_;
  spirv::words code_;
  std::vector<sampler_state> samplers_;  // that the current instruction may use
};

}  // namespace

std::vector<std::uint32_t> with_exact_levels(const gpu::program& shader, const std::vector<gpu::resource>& resources) {
  return level_writer(shader, resources).run();
}

}  // namespace verify
