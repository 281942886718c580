// shlower-spirv: lowers the resources of SPIR-V modules, each alone or as the stages of one pipeline.
#include <atomic>
#include <exception>
#include <future>
#include <iostream>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <shlower/adapters/spirv/manifest/program.hpp>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "earlier_manifest.hpp"
#include "files.hpp"
#include "manifest_json.hpp"
#include "options.hpp"

namespace {

struct request {
  tool::settings settings;
  std::vector<std::string> inputs{};
  std::vector<std::string> outputs{};
  std::string manifest{};
  std::filesystem::path folder{};
  bool writes_manifests = false;
  unsigned jobs = std::max(std::thread::hardware_concurrency(), 1U);
  bool is_program = false;
  bool trace = false;
  std::map<std::string, std::shared_future<std::vector<std::uint32_t>>> streams{};  // inputs that can be read only once
};

shlower::spirv::shader read_shader(const request& wanted, const std::string& path) try {
  return {wanted.streams.contains(path) ? wanted.streams.at(path).get() : tool::read_module(path)};
} catch (const std::exception& error) {
  throw std::runtime_error(path + ": " + error.what());
}

std::string resolved(const std::string& path) {
  return path == "-" ? path : std::filesystem::weakly_canonical(std::filesystem::absolute(path)).string();
}

bool is_in_place(const request& wanted) {
  return !std::ranges::equal(wanted.inputs, wanted.outputs, [](const std::string& input, const std::string& output) {
    return input == "-" || resolved(input) != resolved(output);
  });
}

// Writes all of the files or none.
bool lower_together(const request& wanted, tool::lowerer& lowerer, std::ostream& messages) try {
  std::vector<shlower::spirv::shader> stages;
  std::ranges::transform(wanted.inputs, std::back_inserter(stages),
                         [&](const std::string& path) { return read_shader(wanted, path); });
  const std::vector inputs = wanted.manifest.empty() ? decltype(stages)() : stages;
  const auto print_trace = [&](const shlower::trace_event& event) {
    if (event.depth == 0) messages << event.instruction << '\n';
    messages << std::string(std::size_t{2} * (event.depth + 1), ' ') << event.stage << ": " << event.op << '\n';
  };
  const shlower::trace_hook trace = wanted.trace ? print_trace : shlower::trace_hook{};
  const std::vector<shlower::result> results =
      wanted.is_program ? lowerer.lower_program(stages, trace) : std::vector{lowerer(stages[0], trace)};
  bool is_refused = false;
  for (std::size_t index = 0; index < results.size(); ++index) {
    for (const shlower::diagnostic& problem : results[index].diagnostics)
      messages << wanted.inputs[index] << ": error: " << problem.text() << '\n';
    is_refused = is_refused || !results[index];
  }
  if (is_refused) return false;

  // All are written in full before any takes its place.
  const std::string json = wanted.manifest.empty() ? "" : tool::to_json(stages[0].manifest);
  std::list<tool::pending_file> files;
  if (!wanted.manifest.empty() && !tool::keeps_earlier_manifest(wanted.manifest, inputs, stages, is_in_place(wanted)))
    files.emplace_back(wanted.manifest, json);
  for (std::size_t index = 0; index < stages.size(); ++index)
    files.emplace_back(wanted.outputs[index], tool::bytes_of(stages[index].words));
  for (tool::pending_file& file : files) file.commit();
  return true;
} catch (const std::exception& error) {
  messages << "shlower-spirv: error: " << error.what() << '\n';
  return false;
}

std::string manifest_of(const request& wanted, std::size_t index) {
  return wanted.writes_manifests ? wanted.outputs[index] + ".json" : wanted.manifest;
}

// Each thread has a lowerer of its own.
void for_each_input(const request& wanted, auto&& action) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    tool::lowerer lowerer(wanted.settings);
    for (std::size_t index = 0; (index = next++) < wanted.inputs.size();) action(index, lowerer);
  };
  std::vector<std::thread> helpers;
  while (helpers.size() + 1 < std::min<std::size_t>(wanted.jobs, wanted.inputs.size())) helpers.emplace_back(work);
  work();
  for (std::thread& each : helpers) each.join();
}

// Any of the inputs may meet in a pipeline, so none gains a binding that another uses.
void reserve_bindings(request& wanted) {
  for (const std::string& path : wanted.inputs) {
    if (std::error_code unknown; path == "-" || !std::filesystem::is_regular_file(path, unknown))
      wanted.streams[path] = std::async(std::launch::deferred, tool::read_module, path);
  }
  std::set<std::array<std::uint32_t, 3>> used;
  std::mutex guard;
  for_each_input(wanted, [&](std::size_t index, tool::lowerer& /*unused*/) {
    try {
      const auto own = shlower::spirv::used_bindings(read_shader(wanted, wanted.inputs[index]).words);
      const std::scoped_lock lock(guard);
      for (const auto& [first, count] : own) used.insert({first.set, first.binding, count});
    } catch (const std::exception&) {
      return;  // it is reported when it is lowered
    }
  });
  for (const auto& [set, binding, count] : used)
    wanted.settings.module_options.reserved.push_back({{set, binding}, count});
}

// One that fails does not stop the others. Messages keep the order of the inputs.
bool lower_each(request& wanted) {
  if (wanted.inputs.size() > 1) reserve_bindings(wanted);
  std::vector<std::string> messages(wanted.inputs.size());
  std::atomic<bool> succeeded = true;
  for_each_input(wanted, [&](std::size_t index, tool::lowerer& lowerer) {
    request one{{}, {wanted.inputs[index]}, {wanted.outputs[index]}, manifest_of(wanted, index)};
    one.trace = wanted.trace;
    if (const auto stream = wanted.streams.find(one.inputs[0]); stream != wanted.streams.end())
      one.streams.insert(*stream);
    std::ostringstream said;
    if (!lower_together(one, lowerer, said)) succeeded = false;
    messages[index] = said.str();
  });
  for (const std::string& each : messages) std::cerr << each;
  return succeeded;
}

void name_outputs(request& wanted) {
  for (std::size_t index = 0; !wanted.folder.empty() && index < wanted.inputs.size(); ++index)
    wanted.outputs.push_back((wanted.folder / std::filesystem::path(wanted.inputs[index]).filename()).string());
  if (wanted.inputs.size() != wanted.outputs.size())
    throw CLI::ValidationError("-o", "give one for each input, in the same order, or give --out-dir");
  if (wanted.inputs.size() > 1 && !wanted.is_program && !wanted.manifest.empty())
    throw CLI::ValidationError("--manifest", "for several inputs, give --program or --manifests");
}

// No file is written twice, and none that another module is read from.
void check_paths(const request& wanted) {
  std::vector<std::string> inputs;
  std::ranges::transform(wanted.inputs, std::back_inserter(inputs), resolved);
  std::multiset<std::string> read(inputs.begin(), inputs.end());
  read.erase("-");
  std::set<std::string> written;
  for (std::size_t index = 0; index < wanted.outputs.size(); ++index) {
    const std::string output = resolved(wanted.outputs[index]);
    if (!written.insert(output).second || read.count(output) > (output == inputs[index] ? 1U : 0U))
      throw CLI::ValidationError(wanted.outputs[index], "each output needs a file of its own");
    const std::string manifest = index == 0 || wanted.writes_manifests ? manifest_of(wanted, index) : "";
    if (!manifest.empty() && (!written.insert(resolved(manifest)).second || read.contains(resolved(manifest))))
      throw CLI::ValidationError(manifest, "a manifest needs a file of its own");
  }
}

}  // namespace

int main(int argc, char** argv) try {
  request wanted;
  CLI::App app("Lowers the buffers, uniforms and images of SPIR-V modules.", "shlower-spirv");
  app.add_option("inputs", wanted.inputs, "The modules to read; - is standard input")->required();
  CLI::Option* output = app.add_option("-o,--output", wanted.outputs, "The module to write; - is standard output")
                            ->allow_extra_args(false);
  app.add_option("--out-dir", wanted.folder, "Write each module here, under its own name")
      ->check(CLI::ExistingDirectory)
      ->excludes(output);
  CLI::Option* manifest = app.add_option("--manifest", wanted.manifest, "Write what the driver must bind, as JSON");
  CLI::Option* program =
      app.add_flag("--program", wanted.is_program,
                   "The inputs are the stages of one pipeline, and share a table and a default block");
  app.add_flag("--manifests", wanted.writes_manifests, "Write each module's manifest beside it, as OUTPUT.json")
      ->excludes(manifest, program);
  app.add_option("-j,--jobs", wanted.jobs, "How many modules to lower at once; by default, one for each core")
      ->check(CLI::Range(1U, 1024U));
  app.add_flag("--trace", wanted.trace, "Show each stage's work on standard error");
  tool::add_pass_options(app, wanted.settings);
  app.footer("Exit status: 0 done; 1 a module was refused or malformed, and was not written; 2 usage.");
  app.callback([&] {
    name_outputs(wanted);
    check_paths(wanted);
  });
  if (const std::optional<int> status = tool::parse(app, argc, argv)) return *status;
  if (!wanted.is_program) return lower_each(wanted) ? 0 : tool::exit_failed;
  tool::lowerer lowerer(wanted.settings);
  return lower_together(wanted, lowerer, std::cerr) ? 0 : tool::exit_failed;
} catch (const std::exception& error) {
  std::cerr << "shlower-spirv: error: " << error.what() << '\n';
  return tool::exit_failed;
}
