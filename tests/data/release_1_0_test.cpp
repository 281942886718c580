#include <nlohmann/json.hpp>
#include <sstream>

#include "data/release-1.0/descriptors.hpp"
#include "files.hpp"
#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/spirv.hpp"

using namespace test;

namespace {

struct stored_files : folder {
  explicit stored_files(const std::string& shader) {
    std::filesystem::copy(SHLOWER_SOURCE_DIR "/tests/data/release-1.0", *this / "");
    const std::string target = shader.ends_with(".frag") ? "-G " : "-V --target-env vulkan1.2 ";
    REQUIRE(run("glslangValidator " + target + shader + " -o in.spv").status == 0);
  }

  // Leaves the module in out.spv.
  void check_manifest(const std::string& options, const std::string& stored) const {
    const finished done = run("shlower-spirv in.spv -o out.spv --manifest - " + options);
    INFO(options << ": " << done.err);
    REQUIRE(done.status == 0);
    CHECK(nlohmann::json::parse(done.out) == nlohmann::json::parse(read(stored)));
    CHECK(run("spirv-val out.spv").status == 0);
  }
};

}  // namespace

TEST_CASE("a manifest and a known-state file of release 1.0 still work") {
  using example = std::array<std::string, 3>;
  const auto [manifest, passes, placement] =
      GENERATE(example{"textures.json", "", ""},
               example{"textures-known.json", "--known known.json --plain-memory", " --push-table 8"});
  const stored_files work("textures.comp");
  work.check_manifest(passes + placement, manifest);
  work.check_manifest(passes + " --layout " + manifest, manifest);
  CHECK(work.run("shlower-verify in.spv --lowered out.spv --manifest " + manifest).status == 0);
}

TEST_CASE("an open array keeps the entries that a manifest of release 1.0 gave it") {
  const stored_files work("open-array.comp");
  work.check_manifest("--array-capacity 128", "open-array.json");
  work.check_manifest("--layout open-array.json", "open-array.json");
  if (!device_offers({spv::CapabilityRuntimeDescriptorArray})) return;
  CHECK(work.run("shlower-verify in.spv --max-integer 127 --lowered out.spv --manifest open-array.json").status == 0);
}

TEST_CASE("a fragment shader can be placed as release 1.0 did") {
  const stored_files work("uniforms.frag");
  work.check_manifest("--first-binding 0", "uniforms.json");
  work.check_manifest("--first-binding 0 --default-block first", "uniforms-first.json");
  for (const std::string manifest : {"uniforms.json", "uniforms-first.json"}) {
    const std::string same_way = manifest == "uniforms.json" ? "" : " --default-block first";
    REQUIRE(work.run("shlower-spirv in.spv -o - --layout " + manifest).out ==
            work.run("shlower-spirv in.spv -o - --first-binding 0" + same_way).out);
  }
}

TEST_CASE("the descriptor functions give the words that they gave in release 1.0") {
  const auto today = sample_descriptors();
  std::istringstream lines(tool::read_file(SHLOWER_SOURCE_DIR "/tests/data/release-1.0/descriptors.txt"));
  std::size_t count = 0;
  for (std::string name, rest; lines >> name && std::getline(lines, rest); ++count) {
    std::istringstream numbers(rest);
    numbers >> std::hex;
    CAPTURE(name);
    CHECK(today.at(name) == words(std::istream_iterator<std::uint32_t>(numbers), {}));
  }
  CHECK(count == 110);
}
