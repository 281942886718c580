#include "support/spirv.hpp"

#include <cstdlib>

#include "files.hpp"
#include "support/catch.hpp"
#include "support/process.hpp"

namespace test {
namespace {

finished run_on(const std::string& command, const std::string& name, std::string_view content,
                words* output = nullptr) {
  const folder work;
  work.write(name, content);
  finished done = work.run(command + " " + name + (output ? " -o out.spv" : ""));
  INFO(command << '\n' << done.out << done.err);
  REQUIRE(done.status == 0);
  if (!output) return done;
  *output = tool::read_module(work / "out.spv");
  if (const char* seeds = std::getenv("SHLOWER_SEED_DIR")) {  // NOLINT(concurrency-mt-unsafe)
    const std::string file = std::to_string(std::hash<std::string_view>{}(content)) + ".spv";
    tool::pending_file(std::filesystem::path(seeds) / file, tool::bytes_of(*output)).commit();
  }
  return done;
}

std::string validator_flags(const std::string& environment, const std::string& source) {
  return "--target-env " + (environment == "opengl" ? "opengl4.5" : environment) +
         (contains(source, "scalar") ? " --scalar-block-layout" : "");
}

}  // namespace

spirv_module compile(const std::string& source, const build_options& options) {
  const bool is_opengl = options.environment == "opengl";
  std::string text = options.flags.starts_with("-D ") ? "" : "#version 460\n";
  for (const char* extension : {"EXT_scalar_block_layout", "EXT_shader_explicit_arithmetic_types",
                                "EXT_nonuniform_qualifier", "EXT_samplerless_texture_functions"}) {
    if (!is_opengl && !text.empty()) text += std::string("#extension GL_") + extension + " : enable\n";
  }
  spirv_module built{{}, validator_flags(options.environment, source)};
  const std::string target = is_opengl ? "-G" : "-V --target-env " + options.environment;
  run_on("glslangValidator " + target + " " + options.flags, "shader." + options.stage, text + source, &built.words);
  // Older validators reject the boolean uniforms that OpenGL has.
  if (!is_opengl) validate(built.words, built.validator_flags);
  return built;
}

spirv_module assemble(const std::string& text, const std::string& environment, bool is_validated) {
  spirv_module built{{}, validator_flags(environment, "")};
  run_on("spirv-as " + built.validator_flags, "shader.spvasm", text, &built.words);
  if (is_validated) validate(built.words, built.validator_flags);
  return built;
}

void validate(const words& module, const std::string& flags) {
  run_on("spirv-val " + flags, "module.spv", tool::bytes_of(module));
}

std::string disassemble(const words& module) { return run_on("spirv-dis", "module.spv", tool::bytes_of(module)).out; }

shlower::spirv::shader lower_valid(const spirv_module& input, const tool::settings& settings) {
  shlower::spirv::shader shader{input.words};
  const shlower::result result = tool::lower(shader, settings);
  INFO((result ? "" : result.diagnostics.front().text()));
  REQUIRE(result.changed);
  validate(shader.words, input.validator_flags);
  return shader;
}

std::string refusal_of(const words& module, const tool::settings& settings) {
  shlower::spirv::shader shader{module};
  std::string text;
  for (const shlower::diagnostic& each : tool::lower(shader, settings).diagnostics) text += each.text() + "\n";
  CHECK(shader.words == module);
  CHECK_FALSE(shader.manifest.table);
  return text;
}

const gpu::device& device() {
  // Never destroyed: by the time that statics are, the driver may have shut down.
  static const auto* const shared = new gpu::device();
  return *shared;
}

bool device_offers(const std::vector<spv::Capability>& capabilities) {
  const bool offers_all = std::ranges::all_of(capabilities, [](spv::Capability each) { return device().offers(each); });
  if (offers_all) return true;
  // device_tests.cmake looks for this text, and for a summary that Catch2 prints only after an assertion.
  WARN("skipped: " << device().properties().deviceName << " lacks a feature");
  SUCCEED();
  return false;
}

shlower::spirv::shader check_match(const spirv_module& input, const tool::settings& settings,
                                   const verify::run_options& options) {
  shlower::spirv::shader lowered = lower_valid(input, settings);
  const verify::verdict found = verify::compare(device(), input.words, lowered, options);
  CAPTURE(found.detail, settings.ssbo, settings.ssbo_options.bounds, settings.module_options.allow_int64,
          settings.module_options.words_only);
  CHECK(found.outcome == verify::outcome::matched);
  return lowered;
}

std::vector<tool::settings> buffer_lowerings() {
  return {{},
          {.ssbo_options = {shlower::bounds_check::branch}, .module_options = {.allow_int64 = true}},
          {.references = true},
          {.module_options = {.words_only = true}}};
}

gpu::resource ssbo(std::uint32_t binding, bytes content, std::uint32_t element) {
  return {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, {0, binding}, std::move(content), element};
}

std::vector<gpu::resource> execute(const shlower::spirv::shader& lowered, std::vector<gpu::resource> resources) {
  return gpu::execute(device(), {lowered.words}, lowered.manifest, std::move(resources));
}

}  // namespace test
