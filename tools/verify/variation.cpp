#include "variation.hpp"

#include <algorithm>
#include <bit>
#include <random>

namespace verify {
namespace {

using namespace shlower;
using entry = spirv::manifest::entry;

const entry& entry_at(const std::vector<entry>& entries, gpu::binding_point at) {
  static const entry none{};
  const auto found = std::ranges::find(entries, at, &entry::at);
  return found == entries.end() ? none : *found;
}

bool is_sampled(VkDescriptorType type) {
  return type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER || type == VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;
}

class varier {
 public:
  varier(const interface& wanted, const gpu::device& on, const spirv::manifest& lowered, std::uint32_t round,
         std::uint32_t seed, bool sweeps)
      : made_{wanted}, wanted_(wanted), device_(on), lowered_(lowered), round_(round), random_(seed), sweeps_(sweeps) {}

  variation run() {
    is_unnormalized_ = sweeps_ && round_ % 7 == 6 && !wanted_.needs_normalized &&
                       std::ranges::all_of(wanted_.slots, [](const slot& each) {
                         return !is_sampled(each.resource.type) || each.resource.image.shape <= VK_IMAGE_VIEW_TYPE_2D;
                       });
    for (slot& each : made_.varied.slots) {
      const VkDescriptorType type = each.resource.type;
      if (each.resource.image.format && type != gpu::color_output && type != VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT)
        vary_image(each);
    }
    for (slot& each : made_.varied.slots) {
      if (each.resource.type <= VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER) vary_sampler(each.resource);
    }
    return made_;
  }

 private:
  bool is_software() const { return device_.properties().deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU; }

  std::uint32_t below(std::uint32_t count) { return static_cast<std::uint32_t>(random_() % count); }

  bool suits(const texel_format& format, const slot& image, bool is_plain) const {
    const texel_format& usual = *image.resource.image.format;
    const VkFormatFeatureFlags needed =
        is_sampled(image.resource.type) ? VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT : VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT;
    return gpu::kind_of(format) == gpu::kind_of(usual) && (format.is_depth() || !usual.is_depth()) &&
           std::has_single_bit(format.bytes) && format.widths[0] < 64 && (is_plain || !format.is_compressed()) &&
           (device_.format_properties(format.vulkan).optimalTilingFeatures & needed) != 0;
  }

  const texel_format* format_for(const slot& image, const entry& listed) const {
    if (listed.image.format) return listed.image.format;
    std::vector<const texel_format*> fitting;
    for (const texel_format& each : texel_formats) {
      if (sweeps_ && image.has_open_format && suits(each, image, listed.is_plain)) fitting.push_back(&each);
    }
    return fitting.empty() ? image.resource.image.format : fitting[round_ % fitting.size()];
  }

  void vary_image(slot& image) {
    const entry& listed = entry_at(lowered_.images, image.resource.at);
    gpu::image_info info = image.resource.image;
    info.format = format_for(image, listed);
    if (is_sampled(image.resource.type)) vary_view(info, listed.image);
    image.set_image(info);

    if (info.format->encoding == texel_encoding::srgb) allow(2e-3);
    if (info.format->is_compressed()) allow(info.format->encoding == texel_encoding::srgb ? 7.0 / 255 : 3.0 / 255);
    if (listed.is_plain && !info.format->is_integer()) allow(1e-6);
    // A GPU may widen small channels to 8 bits, and interpolates within a block only roughly.
    if (listed.is_plain && !is_software() && info.format->widths[0] < 8) allow(1.0 / 255);
    if (info.format->is_compressed() && !is_software()) allow(0.03);
    if (made_.format.empty()) made_.format = info.format->name;
  }

  void vary_view(gpu::image_info& info, const known_image& known) {
    const bool has_levels = !is_unnormalized_ && (sweeps_ ? below(4) != 0 : round_ >= 2);
    const auto all_levels = static_cast<std::uint32_t>(std::bit_width(info.width));
    info.levels = known.levels.value_or(has_levels ? all_levels : 1);
    if (info.levels > all_levels) info.width = 1U << (info.levels - 1);
    if (info.is_cube()) info.height = info.width;
    info.row_alignment = 4;
    if (known.swizzle) info.swizzle = *known.swizzle;
    if (!sweeps_) return;

    if (!known.levels && info.levels > 2) info.range = {.first_level = below(2), .levels = 2 + below(info.levels - 2)};
    if (!info.is_3d()) {
      info.range.layers = info.depth;
      info.range.first_layer = below(3);
      info.depth += info.range.first_layer + 1;
    }
    if (known.swizzle || info.format->is_depth() || below(3) != 0) return;
    for (component& each : info.swizzle.sources) each = static_cast<component>(below(7));
  }

  // A separate sampler might meet any image.
  bool every_image(const gpu::resource& sampler, auto&& holds) const {
    if (sampler.image.format) return holds(sampler.image);
    return std::ranges::all_of(made_.varied.slots, [&](const slot& each) {
      return !is_sampled(each.resource.type) || holds(each.resource.image);
    });
  }

  bool offers(const gpu::resource& sampler, VkFormatFeatureFlags feature) const {
    return every_image(sampler, [&](const gpu::image_info& image) {
      return !image.format->is_integer() &&
             (device_.format_properties(image.format->vulkan).optimalTilingFeatures & feature) != 0;
    });
  }

  void vary_sampler(gpu::resource& sampler) {
    const gpu::features& features = device_.features();
    sampler_state state;
    sampler.has_integer_border = sampler.image.format ? sampler.image.format->is_integer() : wanted_.samples_integers;
    state.compare = static_cast<compare_op>(sweeps_ ? below(8) : 1 + below(6));
    for (wrap& each : state.wraps)
      each = static_cast<wrap>(below(features.v12.samplerMirrorClampToEdge != VK_FALSE ? 5 : 4));
    vary_border(sampler, state);
    vary_filters(sampler, state);
    if (sweeps_) state.separate_faces = features.separate_faces.nonSeamlessCubeMap != VK_FALSE && below(4) == 0;
    if (is_software()) avoid_lavapipes_gaps(state);
    if (is_unnormalized_) {
      state = {.magnify = state.magnify,
               .minify = state.magnify,
               .unnormalized = true,
               .max_lod = 0,
               .border = state.border};
      state.wraps[below(2)] = wrap::clamp_to_border;
    }
    sampler.sampler = entry_at(lowered_.samplers, sampler.at).sampler.applied_to(state);
    sampler.sampler.min_lod = std::min(sampler.sampler.min_lod, sampler.sampler.max_lod);
  }

  void vary_border(const gpu::resource& sampler, sampler_state& state) {
    const bool is_integer = sampler.has_integer_border;
    const VkPhysicalDeviceCustomBorderColorFeaturesEXT& custom = device_.features().borders;
    const bool may_be_custom = sweeps_ && custom.customBorderColors != VK_FALSE && sampler.image.format;
    const std::array colours{transparent_black, is_integer ? integer_opaque_white : opaque_white,
                             is_integer ? integer_opaque_black : opaque_black,
                             is_integer ? border_colour{1, 0, 1, 0} : float_border(0.25F, 0.75F, 0.5F, 0.125F)};
    // With a swizzle, Vulkan defines only the colours whose channels are all alike.
    const bool is_swizzled = !every_image(sampler, [](const auto& image) { return image.swizzle.bits() == 0; });
    state.border = colours[below(is_swizzled ? 2 : 3 + (may_be_custom ? 1 : 0))];
    if (state.border == colours[3] && !is_integer && sampler.image.format->widths[0] < 8) state.border = opaque_white;
  }

  void vary_filters(const gpu::resource& sampler, sampler_state& state) {
    const bool blends = offers(sampler, VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT);
    const auto any_filter = [&] { return blends ? static_cast<filter>(below(2)) : filter::nearest; };
    state.magnify = state.minify = sweeps_ ? any_filter() : static_cast<filter>(blends ? round_ % 2 : 0);
    // `with_exact_levels` may need one bias for all samplers.
    state.lod_bias = 0.3125F * static_cast<float>(wanted_.has_gradients ? round_ % 4 : below(4)) - 0.4F;
    if (wanted_.has_gradients) {
      // Else a small error in the level of detail could change the result by any amount.
      state.mip_filter = blends ? filter::linear : filter::nearest;
      if (!blends) state.max_lod = 0;
      return;
    }
    state.mip_filter = any_filter();
    if (!sweeps_) return;
    state.minify = any_filter();
    if (below(3) == 0) state.min_lod = 0.7F;
    if (below(3) == 0) state.max_lod = 1.8F;
    const bool reduces = device_.features().v12.samplerFilterMinmax != VK_FALSE && !sampler.compares &&
                         !wanted_.gathers && offers(sampler, VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_MINMAX_BIT);
    if (reduces && below(3) == 0) state.reduce = static_cast<reduction>(1 + below(2));
  }

  // It averages levels whatever the reduction, reduces the nearest texel with its neighbours if the
  // filters differ, and does not wrap a cube's separate faces as it does a 2D image.
  static void avoid_lavapipes_gaps(sampler_state& state) {
    if (state.reduce != reduction::weighted_average) {
      state.mip_filter = filter::nearest;
      state.minify = state.magnify;
    }
    state.separate_faces = false;
  }

  void allow(double tolerance) { made_.tolerance = std::max(made_.tolerance, tolerance); }

  variation made_;
  const interface& wanted_;
  const gpu::device& device_;
  const spirv::manifest& lowered_;
  std::uint32_t round_;
  std::mt19937 random_;
  bool sweeps_;
  bool is_unnormalized_ = false;
};

}  // namespace

variation vary(const interface& wanted, const gpu::device& on, const shlower::spirv::manifest& lowered,
               std::uint32_t round, std::uint32_t seed, bool sweeps) {
  return varier(wanted, on, lowered, round, seed, sweeps).run();
}

}  // namespace verify
