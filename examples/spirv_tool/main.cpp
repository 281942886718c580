// shlower-spirv: lowers the resources of one SPIR-V module.
#include <exception>
#include <iostream>
#include <optional>
#include <string>

#include "files.hpp"
#include "manifest_json.hpp"
#include "options.hpp"

namespace {

struct request {
  tool::settings settings;
  std::string input;
  std::string output;
  std::string manifest;
  bool trace = false;
};

void print_trace(const shlower::trace_event& event) {
  if (event.depth == 0) std::cerr << event.instruction << '\n';
  std::cerr << std::string(std::size_t{2} * (event.depth + 1), ' ') << event.stage << ": " << event.op << '\n';
}

int lower_file(const request& wanted) {
  shlower::spirv::shader shader{tool::read_module(wanted.input)};
  const shlower::result result =
      tool::lower(shader, wanted.settings, wanted.trace ? print_trace : shlower::trace_hook{});
  for (const shlower::diagnostic& problem : result.diagnostics)
    std::cerr << wanted.input << ": error: " << problem.text() << '\n';
  if (!result) return tool::exit_failed;

  // Both are written in full before either takes its place.
  const std::string json = wanted.manifest.empty() ? "" : tool::to_json(shader.manifest);
  tool::pending_file module(wanted.output, tool::bytes_of(shader.words));
  if (!wanted.manifest.empty()) tool::pending_file(wanted.manifest, json).commit();
  module.commit();
  return 0;
}

bool is_same_file(const std::string& a, const std::string& b) {
  return std::filesystem::weakly_canonical(std::filesystem::absolute(a)) ==
         std::filesystem::weakly_canonical(std::filesystem::absolute(b));
}

}  // namespace

int main(int argc, char** argv) {
  request wanted;
  try {
    CLI::App app("Lowers the buffers, uniforms and images of a SPIR-V module.", "shlower-spirv");
    app.add_option("input", wanted.input, "The module to read; - is standard input")->required();
    app.add_option("-o,--output", wanted.output, "The module to write; - is standard output")->required();
    app.add_option("--manifest", wanted.manifest, "Write what the driver must bind, as JSON");
    app.add_flag("--trace", wanted.trace, "Show each stage's work on standard error");
    tool::add_pass_options(app, wanted.settings);
    app.footer("Exit status: 0 done; 1 refused or malformed, nothing written; 2 usage.");
    app.callback([&] {
      if (wanted.manifest.empty()) return;
      if (is_same_file(wanted.manifest, wanted.output) ||
          (wanted.input != "-" && is_same_file(wanted.manifest, wanted.input))) {
        throw CLI::ValidationError("--manifest", "it needs a file of its own");
      }
    });
    if (const std::optional<int> status = tool::parse(app, argc, argv)) return *status;
    return lower_file(wanted);
  } catch (const std::exception& error) {
    std::cerr << wanted.input << ": error: " << error.what() << '\n';
    return tool::exit_failed;
  }
}
