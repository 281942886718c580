#include "interface.hpp"

#include <algorithm>
#include <shlower/adapters/spirv/analysis/type_reader.hpp>
#include <shlower/adapters/spirv/binary/module_reader.hpp>

#include "device.hpp"
#include "locations.hpp"
#include "origins.hpp"

namespace verify {
namespace {

namespace spirv = shlower::spirv::detail;
using gpu::unsupported;
using shlower::spirv::id;

constexpr std::uint64_t resource_count_limit = 1024;
constexpr std::uint64_t buffer_limit = 1 << 26;

class interface_reader {
 public:
  interface_reader(std::span<const std::uint32_t> words, const run_options& options)
      : module_(spirv::module_reader::read(words)),
        options_(options),
        found_{.program = {{words.begin(), words.end()}}} {
    if (const auto& error = module_.error()) throw std::runtime_error(error->reason);
  }

  interface read() {
    const spirv::instruction entry = find_entry_point(options_.entry_point);
    const auto listed = entry.from(entry.skip_string(3));
    if (module_.has_capability(spirv::capability_descriptor_heap))
      throw unsupported("descriptor heaps cannot be seeded");
    read_instructions();
    for (const std::uint32_t position : module_.layout().variables) {
      const spirv::instruction variable = module_.at(position);
      const id pointee = module_.definition(variable.id_at(1)).id_at(3);
      const bool is_listed = found_.program.is_fragment && std::ranges::find(listed, variable[2]) != listed.end();
      if (variable.opcode() != spv::OpVariable && variable[3] != spv::StorageClassWorkgroup)
        throw unsupported("an untyped variable cannot be seeded");
      switch (variable[3]) {
        case spv::StorageClassUniform:
        case spv::StorageClassStorageBuffer:
        case spv::StorageClassUniformConstant: read_descriptor(variable, pointee); break;
        case spv::StorageClassPushConstant: found_.push_constants = read_block(pointee); break;
        case spv::StorageClassInput:
        case spv::StorageClassOutput:
          if (is_listed) read_locations(variable.id_at(2), variable[3] == spv::StorageClassOutput);
          break;
        case spv::StorageClassAtomicCounter: throw unsupported("Vulkan has no atomic counters");
        default: break;
      }
    }
    unify_bindings();
    return found_;
  }

 private:
  spirv::instruction find_entry_point(const std::string& name) {
    for (const std::uint32_t position : module_.layout().entry_points) {
      const spirv::instruction entry = module_.at(position);
      if ((entry[1] != spv::ExecutionModelFragment && entry[1] != spv::ExecutionModelGLCompute) ||
          (!name.empty() && entry.string_at(3) != name))
        continue;
      found_.program.entry_point = entry.string_at(3);
      found_.program.is_fragment = entry[1] == spv::ExecutionModelFragment;
      return entry;
    }
    throw unsupported("it has no compute or fragment entry point" + (name.empty() ? "" : " named " + name));
  }

  void read_instructions() {
    const origins handles(module_);
    const auto read_one = [&](spirv::instruction each, std::uint32_t /*position*/) {
      const std::uint32_t opcode = each.opcode();
      if (opcode == spv::OpExecutionMode && each[2] == spv::ExecutionModeOriginLowerLeft)
        throw unsupported("it is an OpenGL fragment shader");
      found_.writes_depth |= opcode == spv::OpExecutionMode && each[2] == spv::ExecutionModeDepthReplacing;
      if (opcode == spv::OpDecorate && each[2] == spv::DecorationSpecId)
        found_.specialization[each[3]] = spirv::value_type(module_, module_.type_of(each.id_at(1)));
      if (opcode >= spv::OpImageSampleImplicitLod && opcode <= spv::OpImageQueryLod)
        read_image_op(each, opcode, handles);
      // The sparse ones are in the same order.
      if (opcode >= spv::OpImageSparseSampleImplicitLod && opcode <= spv::OpImageSparseDrefGather)
        read_image_op(each, opcode - spv::OpImageSparseSampleImplicitLod + spv::OpImageSampleImplicitLod, handles);
    };
    module_.for_each_in(spirv::header_words, module_.all_words().size(), read_one);
  }

  void read_image_op(spirv::instruction op, std::uint32_t opcode, const origins& handles) {
    const bool gathers = opcode == spv::OpImageGather || opcode == spv::OpImageDrefGather;
    if (opcode > spv::OpImageSampleProjDrefExplicitLod && !gathers && opcode != spv::OpImageQueryLod) return;
    const std::uint32_t variant = gathers ? 1 : opcode - spv::OpImageSampleImplicitLod;
    const bool compares = (variant & 2) != 0 || opcode == spv::OpImageDrefGather;
    const std::uint32_t operands = op[compares || gathers ? 6 : 5];
    const id texel = opcode == op.opcode() ? op.id_at(1) : module_.definition(op.id_at(1)).id_at(3);
    if (opcode != spv::OpImageQueryLod) (compares ? compared_ : filtered_).merge(handles.of(op[3]));
    found_.samples = true;
    found_.samples_integers |= spirv::value_type(module_, texel).is_integer();
    found_.gathers |= gathers;
    found_.has_gradients |= (variant & 1) == 0 || (operands & spv::ImageOperandsGradMask) != 0;
    found_.needs_normalized |= opcode != spv::OpImageSampleExplicitLod || operands != spv::ImageOperandsLodMask;
  }

  // An array of unknown length gets as many elements as `array_bytes` holds.
  void read_scalars(const shlower::layout& node, std::uint64_t offset, slot& block, std::uint64_t& end) const {
    if (offset >= buffer_limit || block.scalars.size() >= buffer_limit / 4)
      throw unsupported("a block is larger than 64 MiB");
    if (node.type.kind == shlower::scalar_kind::address)
      throw unsupported("a block holds device addresses, which cannot be seeded");
    const bool is_open = node.kind == shlower::layout_kind::array && node.count == 0;
    const std::uint32_t count = is_open ? std::max(options_.array_bytes / std::max(node.stride, 1U), 1U) : node.count;
    if (is_open) end = std::max(end, offset + std::uint64_t{count} * node.stride);
    for (std::uint32_t index = 0; index < count; ++index) {
      const shlower::member_layout part = node.part(index);
      if (node.kind == shlower::layout_kind::vector) {
        block.scalars.push_back({static_cast<std::uint32_t>(offset + part.offset), node.type.scalar().in_memory()});
        end = std::max(end, offset + part.offset + node.type.scalar_bytes());
      } else {
        read_scalars(*part.content, offset + part.offset, block, end);
      }
    }
  }

  const shlower::layout& layout_of(id block) {
    const shlower::layout* found = layouts_.read(block, spirv::offsets::decorated);
    if (!found) throw unsupported("a block has no layout");
    return *found;
  }

  slot read_block(id type) {
    slot block;
    std::uint64_t end = 4;
    read_scalars(layout_of(type), 0, block, end);
    if (end > buffer_limit) throw unsupported("a block is larger than 64 MiB");
    block.resource.content.resize(shlower::round_up(end, 4));
    return block;
  }

  static slot image_slot(VkDescriptorType type, const gpu::image_info& image, bool has_open_format = false) {
    slot made{{.type = type}, {}, has_open_format};
    made.set_image(image);
    return made;
  }

  slot read_image(id variable, spirv::instruction type, bool is_combined) const {
    const shlower::type channel = spirv::value_type(module_, type.id_at(2));
    const bool is_array = type[5] != 0;
    const bool is_storage = type[7] == 2;
    if (type[6] != 0) throw unsupported("a multisampled image cannot be seeded");
    const bool is_open = type[8] == spv::ImageFormatUnknown;
    gpu::image_info image{.format = is_open ? gpu::widest_format(channel.kind) : gpu::find_format(type[8])};
    if (!image.format || channel.bits != 32) throw unsupported("an image has a format that cannot be seeded");
    // Vulkan goes by the instruction, whatever the type says.
    if ((type[4] == 1 && channel.is_float() && !is_storage) || compared_.contains(word_of(variable)))
      image.format = shlower::find_format("d32_sfloat");

    // Sizes differ from axis to axis, so that a mix-up shows.
    const auto shaped = [&](VkImageViewType single, VkImageViewType arrayed, std::uint32_t width, std::uint32_t height,
                            std::uint32_t depth) {
      image.shape = is_array ? arrayed : single;
      image.width = width;
      image.height = height;
      image.depth = is_array ? 3 * depth : depth;
      if (is_combined) return image_slot(VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, image, is_open);
      return image_slot(is_storage ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE : VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, image,
                        is_open);
    };
    switch (type[3]) {
      case spv::Dim1D: return shaped(VK_IMAGE_VIEW_TYPE_1D, VK_IMAGE_VIEW_TYPE_1D_ARRAY, 37, 1, 1);
      case spv::Dim2D: return shaped(VK_IMAGE_VIEW_TYPE_2D, VK_IMAGE_VIEW_TYPE_2D_ARRAY, 23, 19, 1);
      case spv::Dim3D: return shaped(VK_IMAGE_VIEW_TYPE_3D, VK_IMAGE_VIEW_TYPE_3D, 11, 7, 5);
      case spv::DimCube: return shaped(VK_IMAGE_VIEW_TYPE_CUBE, VK_IMAGE_VIEW_TYPE_CUBE_ARRAY, 9, 9, 6);
      case spv::DimBuffer:
        image.width = 256;
        return image_slot(
            is_storage ? VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER : VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER, image,
            is_open);
      case spv::DimSubpassData:
        image.width = image.height = gpu::framebuffer_size;
        image.attachment = module_.decoration(variable, spv::DecorationInputAttachmentIndex).value_or(0);
        return image_slot(VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT, image);
      case spv::DimRect: throw unsupported("Vulkan has no rectangle images");
      default: throw unsupported("an image of dimension " + std::to_string(type[3]) + " cannot be seeded");
    }
  }

  slot read_resource(spirv::instruction variable, id type) {
    const spirv::instruction declared = module_.definition(type);
    if (variable[3] != spv::StorageClassUniformConstant) {
      slot block = read_block(type);
      const bool is_ubo =
          variable[3] == spv::StorageClassUniform && !module_.decoration(type, spv::DecorationBufferBlock);
      block.resource.type = is_ubo ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
      return block;
    }
    switch (declared.opcode()) {
      case spv::OpTypeSampler: return {{.type = VK_DESCRIPTOR_TYPE_SAMPLER}};
      case spv::OpTypeImage: return read_image(variable.id_at(2), declared, false);
      case spv::OpTypeSampledImage: return read_image(variable.id_at(2), module_.definition(declared.id_at(2)), true);
      case spv::OpTypeAccelerationStructureKHR: throw unsupported("an acceleration structure cannot be seeded");
      case spv::OpTypeArray:
      case spv::OpTypeRuntimeArray:
        if (module_.info(type).holds_handle) throw unsupported("Vulkan has no arrays of arrays of resources");
        [[fallthrough]];
      default:
        if (declared.opcode() > spv::OpTypeStruct) throw unsupported("a resource has a type that cannot be seeded");
        throw unsupported(
            "Vulkan has no loose uniforms; give the same shader, built with glslangValidator -V -R, as --reference");
    }
  }

  // A runtime array has an element for each integer that is seeded.
  std::uint64_t length_of(spirv::instruction array) const {
    if (const auto fixed = module_.constant(array.id_at(3))) return *fixed;
    const spirv::instruction length = module_.definition(array.id_at(3));
    if (length.opcode() != spv::OpSpecConstant)
      return std::clamp<std::uint64_t>(std::uint64_t{options_.max_integer} + 1, 16, resource_count_limit);
    const auto number = module_.decoration(array.id_at(3), spv::DecorationSpecId);
    if (!number || !options_.specialization.contains(*number)) return length[3];
    return static_cast<std::uint64_t>(std::clamp(options_.specialization.at(*number), 1.0, 1e9));
  }

  void read_descriptor(spirv::instruction variable, id type) {
    const gpu::binding_point at{module_.decoration(variable.id_at(2), spv::DecorationDescriptorSet).value_or(0),
                                module_.decoration(variable.id_at(2), spv::DecorationBinding).value_or(0)};
    const spirv::instruction array = module_.definition(type);
    const bool is_array = array.opcode() == spv::OpTypeArray || array.opcode() == spv::OpTypeRuntimeArray;
    slot made = read_resource(variable, is_array ? array.id_at(2) : type);
    const std::uint64_t count = is_array ? length_of(array) : 1;
    if (count > resource_count_limit) throw unsupported("an array has more than 1024 resources, too many to seed");
    if (is_array) found_.shortest_array = std::min(found_.shortest_array, static_cast<std::uint32_t>(count));
    made.resource.at = at;
    if (made.resource.type <= VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER) {
      made.resource.compares = compared_.contains(variable[2]);
      made.is_filtered = filtered_.contains(variable[2]);
    }
    if (module_.name(type) == "gl_DefaultUniformBlock") read_default_uniforms(type, at);

    for (made.resource.element = 0; made.resource.element < count; ++made.resource.element) {
      const auto alias = std::ranges::find_if(found_.slots, [&](const slot& each) {
        return each.resource.type != gpu::color_output && each.resource.at == at &&
               each.resource.element == made.resource.element;
      });
      if (alias == found_.slots.end()) {
        found_.slots.push_back(made);
      } else {
        merge(*alias, made);
      }
    }
  }

  // HLSL declares the two halves of a combined image sampler on one binding.
  static void merge(slot& kept, const slot& alias) {
    const VkDescriptorType first = kept.resource.type;
    const VkDescriptorType second = alias.resource.type;
    if (first != second && std::max(first, second) > VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE)
      throw unsupported("resources of different types share a binding");
    const bool compares = kept.resource.compares || alias.resource.compares;
    const bool is_filtered = kept.is_filtered || alias.is_filtered;
    if (first == VK_DESCRIPTOR_TYPE_SAMPLER || is_more_particular(alias, kept)) kept = alias;
    if (first != second) kept.resource.type = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
    kept.resource.content.resize(std::max(kept.resource.content.size(), alias.resource.content.size()));
    kept.resource.compares = compares;
    kept.is_filtered = is_filtered;
  }

  // Of two images on one binding, whether the first's format suits both. Throws if no one view does.
  static bool is_more_particular(const slot& first, const slot& second) {
    const gpu::image_info& a = first.resource.image;
    const gpu::image_info& b = second.resource.image;
    if (!a.format || !b.format) return false;
    if (a.shape != b.shape || gpu::kind_of(*a.format) != gpu::kind_of(*b.format) ||
        (a.format != b.format && !first.has_open_format && !second.has_open_format))
      throw unsupported("two images on one binding differ in shape or format, so no one view suits both");
    return second.has_open_format && (!first.has_open_format || a.format->is_depth());
  }

  // An array of images may share its binding with a single sampler, and all of a binding have one type.
  void unify_bindings() {
    for (slot& each : found_.slots) {
      if (each.resource.type == gpu::color_output) continue;
      const slot& first = *std::ranges::find_if(found_.slots, [&](const slot& other) {
        return other.resource.type != gpu::color_output && other.resource.at == each.resource.at;
      });
      if (first.resource.type != each.resource.type) {
        const std::uint32_t element = each.resource.element;
        merge(each, first);
        each.resource.element = element;
      }
      if (each.resource.compares && each.is_filtered)
        throw unsupported("a sampler is used both with and without a comparison, and no one state suits both");
    }
  }

  void read_default_uniforms(id block, gpu::binding_point at) {
    const shlower::layout& members = layout_of(block);
    const std::vector<std::string> names = module_.member_names(block);
    for (std::uint32_t index = 0; index < members.count; ++index) {
      const shlower::member_layout member = members.part(index);
      found_.default_uniforms[names[index]] = {at, member.offset, static_cast<std::uint32_t>(member.content->size)};
    }
  }

  void read_locations(id variable, bool is_output) {
    if (is_output && module_.decoration(variable, spv::DecorationIndex).value_or(0) != 0) return;
    for (const gpu::located& each : gpu::locations_of(module_, variable))
      add_location(each.location, spirv::value_type(module_, each.type), is_output);
  }

  // Several variables can share a location.
  void add_location(std::uint32_t location, shlower::type vector, bool is_output) {
    if (!is_output) {
      std::vector<gpu::varying>& varyings = found_.program.varyings;
      if (std::ranges::find(varyings, location, &gpu::varying::location) == varyings.end())
        varyings.push_back({location, vector.kind});
      return;
    }
    const bool is_known = std::ranges::any_of(found_.slots, [&](const slot& each) {
      return each.resource.type == gpu::color_output && each.resource.at.binding == location;
    });
    if (is_known) return;
    slot made = image_slot(
        gpu::color_output,
        {.format = gpu::widest_format(vector.kind), .width = gpu::framebuffer_size, .height = gpu::framebuffer_size});
    made.resource.at.binding = location;
    found_.slots.push_back(made);
  }

  spirv::module_index module_;
  spirv::layout_reader layouts_{module_};
  const run_options& options_;
  std::set<std::uint32_t> compared_;  // images and samplers that meet a reference
  std::set<std::uint32_t> filtered_;  // those that are sampled without one
  interface found_;
};

}  // namespace

void slot::set_image(const gpu::image_info& image) {
  resource.image = image;
  resource.content.assign(image.layout().bytes(), 0);
  const shlower::type channel = gpu::channel_of(*image.format);
  const bool is_normalized = !image.format->is_integer() && !channel.is_float();
  scalars.clear();
  for (std::uint32_t offset = 0; offset < resource.content.size(); offset += channel.bytes())
    scalars.push_back(
        {offset, channel, is_normalized, channel.bits != image.format->widths[0] ? image.format : nullptr});
}

interface read_interface(std::span<const std::uint32_t> words, const run_options& options) {
  return interface_reader(words, options).read();
}

}  // namespace verify
