// shlower-spirv: lowers the resources of a SPIR-V module, or of the stages of one pipeline.
#include <exception>
#include <iostream>
#include <list>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "files.hpp"
#include "manifest_json.hpp"
#include "options.hpp"

namespace {

struct request {
  tool::settings settings;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::string manifest;
  bool is_program = false;
  bool trace = false;
};

void print_trace(const shlower::trace_event& event) {
  if (event.depth == 0) std::cerr << event.instruction << '\n';
  std::cerr << std::string(std::size_t{2} * (event.depth + 1), ' ') << event.stage << ": " << event.op << '\n';
}

shlower::spirv::shader read_shader(const std::string& path) try {
  return {tool::read_module(path)};
} catch (const std::exception& error) {
  throw std::runtime_error(path + ": " + error.what());
}

int lower_files(const request& wanted) {
  std::vector<shlower::spirv::shader> stages;
  std::ranges::transform(wanted.inputs, std::back_inserter(stages), read_shader);
  const shlower::trace_hook trace = wanted.trace ? print_trace : shlower::trace_hook{};
  const std::vector<shlower::result> results = wanted.is_program
                                                   ? tool::lower_program(stages, wanted.settings, trace)
                                                   : std::vector{tool::lower(stages[0], wanted.settings, trace)};
  bool is_refused = false;
  for (std::size_t index = 0; index < results.size(); ++index) {
    for (const shlower::diagnostic& problem : results[index].diagnostics)
      std::cerr << wanted.inputs[index] << ": error: " << problem.text() << '\n';
    is_refused = is_refused || !results[index];
  }
  if (is_refused) return tool::exit_failed;

  // All are written in full before any takes its place.
  const std::string json = wanted.manifest.empty() ? "" : tool::to_json(stages[0].manifest);
  std::list<tool::pending_file> files;
  if (!wanted.manifest.empty()) files.emplace_back(wanted.manifest, json);
  for (std::size_t index = 0; index < stages.size(); ++index)
    files.emplace_back(wanted.outputs[index], tool::bytes_of(stages[index].words));
  for (tool::pending_file& file : files) file.commit();
  return 0;
}

void check_paths(const request& wanted) {
  if (wanted.inputs.size() != wanted.outputs.size())
    throw CLI::ValidationError("-o", "give one for each input, in the same order");
  if (wanted.inputs.size() > 1 && !wanted.is_program) throw CLI::ValidationError("several inputs need --program");
  const auto resolved = [](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  };
  std::set<std::filesystem::path> written;
  for (const std::string& output : wanted.outputs) {
    if (!written.insert(resolved(output)).second)
      throw CLI::ValidationError("-o", "each output needs a file of its own");
  }
  for (const std::string& input : wanted.inputs) {
    if (input != "-") written.insert(resolved(input));
  }
  if (!wanted.manifest.empty() && written.contains(resolved(wanted.manifest)))
    throw CLI::ValidationError("--manifest", "it needs a file of its own");
}

}  // namespace

int main(int argc, char** argv) try {
  request wanted;
  CLI::App app("Lowers the buffers, uniforms and images of a SPIR-V module.", "shlower-spirv");
  app.add_option("inputs", wanted.inputs, "The module to read; - is standard input")->required();
  app.add_option("-o,--output", wanted.outputs, "The module to write; - is standard output")
      ->required()
      ->allow_extra_args(false);
  app.add_option("--manifest", wanted.manifest, "Write what the driver must bind, as JSON");
  app.add_flag("--program", wanted.is_program,
               "The inputs are the stages of one pipeline, and share a table and a default block");
  app.add_flag("--trace", wanted.trace, "Show each stage's work on standard error");
  tool::add_pass_options(app, wanted.settings);
  app.footer("Exit status: 0 done; 1 refused or malformed, nothing written; 2 usage.");
  app.callback([&] { check_paths(wanted); });
  if (const std::optional<int> status = tool::parse(app, argc, argv)) return *status;
  return lower_files(wanted);
} catch (const std::exception& error) {
  std::cerr << "shlower-spirv: error: " << error.what() << '\n';
  return tool::exit_failed;
}
