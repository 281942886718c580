// Builds, lowers, validates and runs SPIR-V, with the tools on the PATH and the default Vulkan device.
#pragma once

#include <string>
#include <vector>

#include "compare.hpp"
#include "driver.hpp"
#include "lowering.hpp"
#include "support/bytes.hpp"

namespace test {

struct spirv_module {
  std::vector<std::uint32_t> words;
  std::string validator_flags;
};

struct build_options {
  std::string environment = "vulkan1.2";  // or "opengl"
  std::string stage = "comp";
  std::string flags{};
};

// GLSL gets a version line and the usual extensions in front.
spirv_module compile(const std::string& source, const build_options& options = {});
spirv_module assemble(const std::string& text, const std::string& environment = "vulkan1.2", bool is_validated = true);
void validate(const std::vector<std::uint32_t>& module, const std::string& flags);
std::string disassemble(const std::vector<std::uint32_t>& module);

// Fails the test unless lowering changes the module, and the output is valid where the input was.
shlower::spirv::shader lower_valid(const spirv_module& input, const tool::settings& settings = {});

// The diagnostics of a refusal that left the module unchanged.
std::string refusal_of(const std::vector<std::uint32_t>& module, const tool::settings& settings = {});

const gpu::device& device();

// If the device lacks one of the capabilities, the test shows as skipped.
bool device_offers(const std::vector<spv::Capability>& capabilities);

// Lowers the module, and requires that it computes what the original does.
shlower::spirv::shader check_match(const spirv_module& input, const tool::settings& settings = {},
                                   const verify::run_options& options = {});

// The ways of lowering buffers: by address with each kind of check and of address, by view, and in words.
std::vector<tool::settings> buffer_lowerings();

gpu::resource ssbo(std::uint32_t binding, bytes content, std::uint32_t element = 0);
std::vector<gpu::resource> execute(const shlower::spirv::shader& lowered, std::vector<gpu::resource> resources);

}  // namespace test
