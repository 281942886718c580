// The command-line options that choose and configure the passes.
#pragma once

#include <CLI/CLI.hpp>
#include <map>
#include <optional>
#include <string>

#include "lowering.hpp"

namespace tool {

inline constexpr int exit_failed = 1;
inline constexpr int exit_usage = 2;

inline void add_pass_options(CLI::App& app, settings& chosen) {
  const std::string passes = "Passes (with none named, all four)";
  app.add_flag("--lower-references", chosen.references, "Turn paths into UBOs and SSBOs into offsets")->group(passes);
  app.add_flag("--lower-uniforms", chosen.uniforms, "Move loose uniforms into a UBO")->group(passes);
  app.add_flag("--lower-ssbo", chosen.ssbo, "Turn SSBOs into bounds-checked device addresses")->group(passes);
  app.add_flag("--lower-images", chosen.images, "Turn images into texel buffers")->group(passes);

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
  app.add_option("--set", module.set, "The descriptor set for the table and the default block")->group(tuning);
  app.add_option("--buffer-alignment", ssbo.base_alignment, "What every SSBO's address is a multiple of")
      ->group(tuning)
      ->capture_default_str()
      ->check(CLI::IsMember({4, 8, 16, 32, 64, 128, 256}));
  app.add_option("--array-capacity", module.runtime_array_capacity, "Table entries for a runtime array of resources")
      ->group(tuning)
      ->capture_default_str()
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
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : exit_usage;
  }
}

}  // namespace tool
