// Times lowered shaders on a Vulkan device, beside the native ones and beside Mesa's form of a sample.
#include <cstdio>
#include <cstring>
#include <iostream>

#include "driver.hpp"
#include "files.hpp"
#include "lowering.hpp"
#include "support/bytes.hpp"

namespace {

using namespace shlower;

class timer {
 public:
  timer(std::string folder, const std::string& device_name) : folder_(std::move(folder)), device_(device_name) {
    std::printf("%s\n", device_.properties().deviceName);
  }

  // In microseconds. Each shader of a group has to give the sums that the first did.
  double time(const std::string& name, const std::optional<tool::settings>& lowering,
              std::vector<gpu::resource> resources) {
    spirv::shader shader{tool::read_module(folder_ + "/" + name + ".spv")};
    if (lowering && !tool::lower(shader, *lowering)) throw std::runtime_error(name + " is refused");
    resources.push_back({VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, {0, 0}, gpu::bytes(4096)});
    const bool is_software = device_.properties().deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    std::vector<double> seconds(is_software ? 5 : 101);
    const auto after =
        gpu::execute(device_, {.words = shader.words, .groups = {is_software ? 64U : 16384U, 1, 1}, .timings = seconds},
                     shader.manifest, resources);

    const std::vector<float> sums = test::numbers_in<float>(after.back().content);
    if (expected_.empty()) expected_ = sums;
    if (!std::ranges::equal(sums, expected_, [](float a, float b) { return std::abs(a - b) < 0.05F; }))
      throw std::runtime_error(name + " gives other sums");
    std::ranges::sort(seconds);
    return 1e6 * seconds[seconds.size() / 2];
  }

  void begin_group() { expected_.clear(); }

 private:
  std::string folder_;
  gpu::device device_;
  std::vector<float> expected_;
};

void time_buffers(timer& on) {
  std::vector<float> values(16384);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % 61);
  const std::vector<gpu::resource> bound{{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, {0, 1}, test::bytes_of(values)}};
  on.begin_group();
  const double native = on.time("buffers", {}, bound);
  const auto over_native = [&](bounds_check bounds, bool has_int64 = false) {
    return on.time("buffers", tool::settings{.ssbo_options = {bounds}, .module_options = {.allow_int64 = has_int64}},
                   bound) /
           native;
  };
  std::printf("shader buffers native_us=%.0f unchecked=%.3f by_page=%.3f by_page_int64=%.3f by_branch=%.3f\n", native,
              over_native(bounds_check::unchecked), over_native(bounds_check::select_page),
              over_native(bounds_check::select_page, true), over_native(bounds_check::branch));
}

void time_samples(timer& on) {
  constexpr std::uint32_t size = 256;
  const texel_format* format = find_format("r8g8b8a8_unorm");
  const sampler_state linear{filter::linear, filter::linear};
  gpu::resource picture{VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,         {0, 1},
                        gpu::bytes(std::size_t{4} * size * size),          0,
                        {.format = format, .width = size, .height = size}, linear};
  for (std::size_t i = 0; i < picture.content.size(); ++i) picture.content[i] = static_cast<std::uint8_t>(i * 7 / 3);
  gpu::resource texels = picture;
  texels.type = VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER;
  const gpu::resource descriptor{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, {0, 2}, test::bytes_of({size, size, size, 1})};
  const lower_images known{.samplers = {linear, all_sampler_fields}, .images = {format, swizzle{}, 1}};

  on.begin_group();
  const double native = on.time("bilinear", {}, {picture});
  const double mesa = on.time("bilinear-by-hand", {}, {texels, descriptor});
  const auto over_mesa = [&](bool is_plain, const lower_images& options) {
    return on.time("bilinear", tool::settings{.images = true, .plain_memory = is_plain, .image_options = options},
                   {picture}) /
           mesa;
  };
  std::printf(
      "shader bilinear native_us=%.0f mesa_form_us=%.0f known=%.3f known_plain=%.3f run_time=%.3f "
      "run_time_plain=%.3f\n",
      native, mesa, over_mesa(false, known), over_mesa(true, known), over_mesa(false, {}), over_mesa(true, {}));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw std::runtime_error("usage: shader-bench FOLDER [DEVICE]");
  timer on(argv[1], argc > 2 ? argv[2] : "");
  time_buffers(on);
  time_samples(on);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "shader-bench: error: " << error.what() << '\n';
  return 1;
}
