// Lowers every module in some folders, validates the output as the input was valid, checks that a
// second run leaves it alone and that a kept lowerer gives what a fresh one does, and counts.
#include <algorithm>
#include <filesystem>
#include <iostream>
#include <map>
#include <shlower/adapters/spirv/analysis/semantics.hpp>
#include <shlower/adapters/spirv/analysis/variables.hpp>
#include <shlower/adapters/spirv/binary/module_reader.hpp>
#include <stdexcept>
#include <vector>

#include "files.hpp"
#include "options.hpp"
#include "support/spirv_outcome.hpp"
#include "support/validation.hpp"

namespace {

using words = std::vector<std::uint32_t>;

// Whether a resource is still there that the passes should have taken away.
bool has_leftovers(const words& lowered, const tool::settings& chosen) {
  using shlower::resource_kind;
  namespace spirv = shlower::spirv::detail;
  spirv::module_index module = spirv::module_reader::read(lowered);
  const bool all = chosen.runs_all();
  bool samples = false;
  module.for_each_in(
      module.layout().functions, lowered.size(),
      [&](spirv::instruction each, std::uint32_t /*position*/) { samples |= spirv::is_sampling(each.opcode()); });
  if (samples && (all || chosen.images)) return true;
  return std::ranges::any_of(spirv::variable_list(module, chosen.module_options).all(),
                             [&](const spirv::variable& each) {
                               if (each.kind == resource_kind::ubo) return all || chosen.references;
                               if (each.kind == resource_kind::ssbo) return all || chosen.ssbo;
                               if (each.kind == resource_kind::uniform || each.kind == resource_kind::counter)
                                 return all || chosen.uniforms;
                               return each.is_opaque() && (all || chosen.images);
                             });
}

// The validator throws on some of the broken debug information that compilers write.
std::optional<test::environment> environment_of_input(const words& module, bool is_opengl) try {
  return test::environment_of(module, is_opengl);
} catch (const std::out_of_range&) {
  return std::nullopt;
}

// Gives the outcome, and for a bad one the reason.
std::pair<std::string, std::string> try_module(const std::string& path, const tool::settings& chosen,
                                               tool::lowerer& kept, bool is_opengl) {
  const words module = tool::read_module(path);
  const std::optional<test::environment> valid_in = environment_of_input(module, is_opengl);
  if (!valid_in) return {"skipped", ""};
  tool::lowerer fresh(chosen);
  const test::spirv_outcome first(kept, module);
  if (first != test::spirv_outcome(fresh, module)) return {"invalid", "a kept lowerer differs from a fresh one"};
  const auto& [shader, result] = first;
  if (!result) return {"refused", result.diagnostics.front().text()};
  if (has_leftovers(shader.words, chosen)) return {"invalid", "a resource is left"};
  if (!result.changed) return {"unchanged", ""};
  if (const std::string problem = valid_in->problem_in(shader.words); !problem.empty()) return {"invalid", problem};

  shlower::spirv::shader again{shader.words};
  const shlower::result second = kept(again);
  if (!second) return {"invalid", "a second run refuses it: " + second.diagnostics.front().text()};
  if (second.changed) return {"invalid", "a second run changes it"};
  return {"lowered", ""};
}

}  // namespace

int main(int argc, char** argv) try {
  tool::settings chosen;
  std::vector<std::string> folders;
  bool is_opengl = false;
  CLI::App app("Lowers and validates every .spv file in some folders.", "spirv-corpus");
  app.add_option("folders", folders, "Each is searched with its subfolders")->required()->check(CLI::ExistingDirectory);
  app.add_flag("--opengl", is_opengl, "The modules are for OpenGL, not Vulkan");
  tool::add_pass_options(app, chosen);
  app.footer("Exit status: 0 if no valid module was refused or came out invalid.");
  if (const std::optional<int> status = tool::parse(app, argc, argv)) return *status;

  tool::lowerer kept(chosen);
  std::map<std::string, std::size_t> counts;
  for (const std::string& folder : folders) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      if (entry.path().extension() != ".spv") continue;
      const auto [outcome, reason] = try_module(entry.path(), chosen, kept, is_opengl);
      ++counts[outcome];
      if (!reason.empty()) std::cout << entry.path().string() << ": " << outcome << ": " << reason << '\n';
    }
  }
  std::cout << counts["lowered"] << " lowered, " << counts["refused"] << " refused, " << counts["invalid"]
            << " invalid; " << counts["unchanged"] << " with nothing to lower, " << counts["skipped"]
            << " not valid to begin with\n";
  return counts["refused"] + counts["invalid"] == 0 && counts["lowered"] != 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "spirv-corpus: error: " << error.what() << '\n';
  return 1;
}
