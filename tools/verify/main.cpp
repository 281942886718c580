// shlower-verify: shows on a Vulkan device that lowering a module does not change what it computes.
#include <bit>
#include <exception>
#include <iostream>
#include <map>
#include <shlower/adapters/spirv/binary/module_reader.hpp>
#include <string>
#include <vector>

#include "files.hpp"
#include "interface.hpp"
#include "isolate.hpp"
#include "manifest_json.hpp"
#include "options.hpp"

namespace {

using verify::outcome;

struct request {
  tool::settings settings;
  verify::run_options run;
  std::vector<std::string> inputs;
  std::string device;
  std::string reference;
  std::string lowered;
  std::string manifest;
  unsigned timeout = 60;
};

verify::verdict check_module(const request& wanted, const std::string& path,
                             const std::function<void(bool)>& on_lowered) try {
  const std::vector<std::uint32_t> input = tool::read_module(path);
  shlower::spirv::shader lowered{wanted.lowered.empty() ? input : tool::read_module(wanted.lowered)};
  if (!wanted.manifest.empty()) lowered.manifest = tool::read_manifest(wanted.manifest);
  if (wanted.lowered.empty()) {
    const shlower::result result = tool::lower(lowered, wanted.settings);
    if (!result) return {outcome::failed, "refused: " + result.diagnostics.front().text()};
  }
  const std::vector<std::uint32_t> original = wanted.reference.empty() ? input : tool::read_module(wanted.reference);
  const bool has_matrices = shlower::spirv::detail::module_reader::read(original).has_capability(
      static_cast<spv::Capability>(gpu::cooperative_matrix_features::capability));
  verify::verdict found =
      verify::compare(gpu::device(wanted.device, has_matrices), original, lowered, wanted.run, on_lowered);
  if (found.outcome == outcome::matched && lowered.words == input) found.detail = "it has nothing to lower";
  return found;
} catch (const gpu::unsupported& reason) {
  return {outcome::not_compared, reason.what()};
} catch (const std::exception& error) {
  return {outcome::failed, error.what()};
}

// Where a seeded integer may have led the original out of an array of resources, it runs again with smaller ones.
verify::verdict check_isolated(request wanted, const std::string& path) {
  const auto check = [&] {
    return verify::isolated(wanted.timeout,
                            [&](const auto& on_lowered) { return check_module(wanted, path, on_lowered); });
  };
  verify::verdict found = check();
  if (!found.original_crashed) return found;
  const std::uint32_t shortest =
      verify::read_interface(tool::read_module(wanted.reference.empty() ? path : wanted.reference), wanted.run)
          .shortest_array;
  if (shortest > wanted.run.max_integer) return found;
  wanted.run.max_integer = shortest - 1;
  found = check();
  found.detail += (found.detail.empty() ? "" : "; ") + ("with --max-integer " + std::to_string(shortest - 1)) +
                  ", to stay within its arrays";
  return found;
}

// "7", "-1" and "0x10" are integers; "1.0" is a float.
std::uint32_t parse_word(const std::string& text) {
  std::int64_t integer = 0;
  float real = 0;
  if (text.find('.') != std::string::npos && CLI::detail::lexical_cast(text, real))
    return std::bit_cast<std::uint32_t>(real);
  if (CLI::detail::lexical_cast(text, integer) && integer >= INT32_MIN && integer <= UINT32_MAX)
    return static_cast<std::uint32_t>(integer);
  throw CLI::ValidationError("--push", "\"" + text + "\" is not a 32-bit number");
}

std::pair<std::uint32_t, double> parse_specialization(const std::string& text) {
  const std::vector<std::string> parts = CLI::detail::split(text, '=');
  std::pair<std::uint32_t, double> parsed;
  if (parts.size() == 2 && CLI::detail::lexical_cast(parts[0], parsed.first) &&
      CLI::detail::lexical_cast(parts[1], parsed.second))
    return parsed;
  throw CLI::ValidationError("--spec", "\"" + text + "\" is not ID=VALUE");
}

void add_run_options(CLI::App& app, verify::run_options& run) {
  const std::string group = "Running";
  app.add_option("--entry", run.entry_point, "The entry point; by default the first")->group(group);
  app.add_option_function<std::vector<std::uint32_t>>(
         "--groups",
         [&](const auto& counts) {
           if (counts.size() > run.groups.size())
             throw CLI::ValidationError("--groups", "it takes at most three numbers");
           std::ranges::copy(counts, run.groups.begin());
         },
         "The dispatch size")
      ->group(group)
      ->type_name("X[,Y[,Z]]")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(1, 65535).description(""));
  app.add_option_function<std::vector<std::string>>(
         "--push",
         [&](const auto& words) {
           std::ranges::transform(words, std::back_inserter(run.push_constants.emplace()), parse_word);
         },
         "Push constants as 32-bit words, such as 64,0x10,1.5; by default they are seeded")
      ->group(group)
      ->type_name("WORD,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option_function<std::vector<std::string>>(
         "--spec",
         [&](const auto& values) {
           std::ranges::transform(values, std::inserter(run.specialization, run.specialization.end()),
                                  parse_specialization);
         },
         "A specialization constant; may be repeated")
      ->group(group)
      ->type_name("ID=VALUE")
      ->allow_extra_args(false);
  app.add_option("--seed", run.seed, "The first of four seeds")->group(group)->capture_default_str();
  app.add_flag("--sweep", run.sweeps, "Go through sampler states, views and every format that the device has")
      ->group(group);
  app.add_option("--max-integer", run.max_integer, "The largest seeded 32- or 64-bit integer")
      ->group(group)
      ->capture_default_str();
  app.add_option("--array-bytes", run.array_bytes, "The size of a runtime array")->group(group)->capture_default_str();
  app.add_option("--tolerance", run.tolerance, "How far floats may differ where sampling was lowered")
      ->group(group)
      ->capture_default_str()
      ->check(CLI::Range(0.0, 1.0).description(""));
}

int check_all(const request& wanted) {
  std::map<outcome, std::size_t> counts;
  const std::map<outcome, const char*> names{
      {outcome::matched, "matched"}, {outcome::failed, "FAILED"}, {outcome::not_compared, "not compared"}};
  for (const std::string& path : wanted.inputs) {
    const verify::verdict found = check_isolated(wanted, path);
    ++counts[found.outcome];
    std::cout << path << ": " << names.at(found.outcome) << (found.detail.empty() ? "" : ": ") << found.detail << '\n'
              << std::flush;
  }
  std::cout << counts[outcome::matched] << " matched, " << counts[outcome::failed] << " failed, "
            << counts[outcome::not_compared] << " not compared\n";
  return counts[outcome::matched] == wanted.inputs.size() ? 0 : tool::exit_failed;
}

}  // namespace

int main(int argc, char** argv) try {
  request wanted;
  CLI::App app("Runs compute and fragment modules before and after lowering, and compares what they write.",
               "shlower-verify");
  app.add_option("inputs", wanted.inputs, "SPIR-V modules")->required();
  app.add_option("--device", wanted.device, "Part of a Vulkan device's name; by default a software device");
  app.add_option("--timeout", wanted.timeout, "Seconds for one run")
      ->capture_default_str()
      ->check(CLI::Range(1, 86400).description(""));
  app.add_option("--reference", wanted.reference,
                 "Run this as the original: the same GLSL built with -V -R, if it has loose uniforms");
  CLI::Option* lowered =
      app.add_option("--lowered", wanted.lowered, "Check this lowered module instead of lowering the input");
  app.add_option("--manifest", wanted.manifest, "The manifest of that module")->needs(lowered);
  add_run_options(app, wanted.run);
  tool::add_pass_options(app, wanted.settings);
  app.footer("Exit status: 0 every module ran and matched; 1 some did not; 2 usage.");
  app.callback([&] {
    if (wanted.inputs.size() > 1 && !(wanted.reference.empty() && wanted.lowered.empty()))
      throw CLI::ValidationError("--reference and --lowered take one input");
  });
  if (const std::optional<int> status = tool::parse(app, argc, argv)) return *status;
  return check_all(wanted);
} catch (const std::exception& error) {
  std::cerr << "shlower-verify: error: " << error.what() << '\n';
  return tool::exit_failed;
}
