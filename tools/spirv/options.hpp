// The command-line options that choose and configure the passes.
#pragma once

#include <CLI/CLI.hpp>
#include <map>
#include <optional>
#include <string>

#include "known_json.hpp"
#include "lowering.hpp"
#include "manifest_json.hpp"

namespace tool {

inline constexpr int exit_failed = 1;
inline constexpr int exit_usage = 2;

inline shlower::spirv::binding_point parse_binding(const std::string& text) {
  const std::vector<std::string> parts = CLI::detail::split(text, ':');
  shlower::spirv::binding_point at;
  if (parts.size() == 2 && CLI::detail::lexical_cast(parts[0], at.set) &&
      CLI::detail::lexical_cast(parts[1], at.binding))
    return at;
  throw CLI::ValidationError("--keep", "\"" + text + "\" is not SET:BINDING");
}

inline void add_pass_options(CLI::App& app, settings& chosen) {
  const std::string passes = "Passes (with none named, the first four)";
  app.add_flag("--lower-references", chosen.references, "Turn paths into UBOs and SSBOs into offsets")->group(passes);
  app.add_flag("--lower-uniforms", chosen.uniforms, "Move loose uniforms into a UBO")->group(passes);
  app.add_flag("--lower-ssbo", chosen.ssbo, "Turn SSBOs into bounds-checked device addresses")->group(passes);
  app.add_flag("--lower-images", chosen.images, "Turn images into texel buffers")->group(passes);
  app.add_flag("--lower-alu", chosen.alu, "Expand bit scans, saturation, averages, half packing and arctangents")
      ->group(passes);
  app.add_flag("--lower-atomics", chosen.atomics, "Turn float atomics into compare-and-swap loops")->group(passes);
  app.add_flag("--lower-demote", chosen.demote, "Turn demote-to-helper into a discard at the end")->group(passes);
  app.add_flag("--lower-push-constants", chosen.push_constants, "Also turn paths into push constants into offsets")
      ->group(passes);
  app.add_flag("--lower-workgroup", chosen.workgroup, "Also turn paths into workgroup memory into offsets")
      ->group(passes);

  const std::string tuning = "Lowering";
  shlower::lower_ssbo& ssbo = chosen.ssbo_options;
  shlower::spirv::options& module = chosen.module_options;
  CLI::Option* unchecked = app.add_flag_callback(
                                  "--unchecked", [&] { ssbo.bounds = shlower::bounds_check::unchecked; },
                                  "Leave out the bounds checks on SSBOs")
                               ->group(tuning);
  app.add_flag_callback(
         "--check-by-branch", [&] { ssbo.bounds = shlower::bounds_check::branch; },
         "Skip a bad SSBO access instead of redirecting it to a page")
      ->group(tuning)
      ->excludes(unchecked);
  app.add_flag("--allow-int64", module.allow_int64, "Compute addresses with 64-bit integers")->group(tuning);
  app.add_flag("--plain-memory", chosen.plain_memory, "Put images in plain memory, and convert formats in the shader")
      ->group(tuning);
  app.add_option_function<std::string>(
         "--known", [&](const std::string& path) { read_known(path, module); },
         "Take the sampler states and image formats in this file as fixed")
      ->group(tuning)
      ->type_name("FILE");
  app.add_flag("--words-only", module.words_only, "Access SSBOs in 32-bit words only")->group(tuning);
  app.add_option_function<std::vector<std::string>>(
         "--keep",
         [&](const auto& all) { std::ranges::transform(all, std::back_inserter(module.keep), parse_binding); },
         "Leave the resource on this binding as it is; may be repeated")
      ->group(tuning)
      ->type_name("SET:BINDING")
      ->allow_extra_args(false);
  using placement = shlower::spirv::block_placement;
  const std::map<std::string, placement> placements{
      {"binding", placement::free_binding}, {"first", placement::first_binding}, {"push", placement::push_constants}};
  app.add_option_function<std::string>(
         "--default-block",
         [&module, placements](const std::string& name) { module.default_block = placements.at(name); },
         "Where it goes: a free binding, binding 0 with the UBOs moved up, or push constants")
      ->group(tuning)
      ->check(CLI::IsMember(placements));
  app.add_option("--push-table", chosen.table_options.push_constant_offset,
                 "Take the table's address from this push-constant offset")
      ->group(tuning);
  app.add_option_function<std::string>(
         "--layout", [&](const std::string& path) { module.layout = read_manifest(path); },
         "Put everything where this manifest says")
      ->group(tuning)
      ->type_name("FILE");
  app.add_option("--first-binding", module.first_binding,
                 "The lowest binding for what lowering adds; by default each stage has its own")
      ->group(tuning);
  app.add_option("--set", module.set, "The descriptor set for what lowering adds")->group(tuning);
  app.add_option("--buffer-alignment", ssbo.base_alignment, "What every SSBO's address is a multiple of")
      ->group(tuning)
      ->capture_default_str()
      ->check(CLI::IsMember({4, 8, 16, 32, 64, 128, 256}));
  app.add_option("--array-capacity", module.runtime_array_capacity,
                 "Give an array with no constant length this many table entries, instead of a heap")
      ->group(tuning)
      ->check(CLI::Range(1U, 1U << 24));
  app.add_option("--table-limit", chosen.table_options.size_limit, "The table's largest size, in bytes")
      ->group(tuning)
      ->capture_default_str();
  app.add_option("--uniform-limit", chosen.uniform_options.size_limit, "The default block's largest size, in bytes")
      ->group(tuning)
      ->capture_default_str();
}

// Gives the exit code if the program has nothing more to do.
inline std::optional<int> parse(CLI::App& app, int argc, char** argv) {
  app.set_version_flag("--version", app.get_name() + " " SHLOWER_VERSION);
  std::vector<std::string> arguments(std::reverse_iterator(argv + argc),
                                     std::reverse_iterator(argv + std::min(argc, 1)));
  // CLI11 would take these paths for lists or separators.
  for (std::string& each : arguments) {
    if ((each.starts_with('[') && each.ends_with(']')) || each == "{}" || each == "%%" || each == "++")
      each.insert(0, "./");
  }
  try {
    app.parse(arguments);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : exit_usage;
  }
}

}  // namespace tool
