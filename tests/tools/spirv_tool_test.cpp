#include <nlohmann/json.hpp>

#include "files.hpp"
#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/spirv.hpp"

using namespace test;

namespace {

const char* const shader = R"(
  layout(binding = 0) uniform U { vec2 at; } u;
  layout(binding = 2) buffer B { vec4 result; } b;
  layout(binding = 3) uniform sampler2D t;
  void main() { b.result = textureLod(t, u.at, 0); })";

struct workspace : folder {
  explicit workspace(const std::string& source = shader, const build_options& options = {})
      : input(compile(source, options)) {
    write("in.spv", tool::bytes_of(input.words));
  }
  spirv_module input;
};

}  // namespace

TEST_CASE("shlower-spirv runs the passes that are named, or all four") {
  using choice = std::pair<const char*, tool::settings>;
  const choice chosen = GENERATE(choice{"", {}}, choice{"--lower-references", {.references = true}},
                                 choice{"--lower-ssbo", {.ssbo = true}}, choice{"--lower-images", {.images = true}},
                                 choice{"--unchecked", {.ssbo_options = {shlower::bounds_check::unchecked}}});
  const workspace work;
  REQUIRE(work.run(std::string("shlower-spirv ") + chosen.first + " in.spv -o out.spv").status == 0);
  CHECK(work.read("out.spv") == tool::bytes_of(check_match(work.input, chosen.second).words));
}

TEST_CASE("shlower-spirv writes the manifest") {
  const workspace work;
  REQUIRE(work.run("shlower-spirv in.spv -o out.spv --manifest out.json").status == 0);
  CHECK(nlohmann::json::parse(work.read("out.json")) == R"({
    "version": 1,
    "table": {"set": 1, "binding": 1, "size": 112},
    "buffers": [{"set": 0, "binding": 2, "count": 1, "offset": 16}],
    "buffer_alignment": 16,
    "images": [{"set": 0, "binding": 3, "count": 1, "offset": 32, "type": "uniform_texel_buffer", "new_set": 0, "new_binding": 3}],
    "samplers": [{"set": 0, "binding": 3, "count": 1, "offset": 80}],
    "requires": ["bufferDeviceAddress"]})"_json);
  CHECK(work.run("shlower-verify in.spv --lowered out.spv --manifest out.json").status == 0);
}

TEST_CASE("shlower-spirv takes known states from a file, and its manifest repeats them") {
  const workspace work;
  work.write("known.json", R"({"images": [{"format": "bc3_srgb_block", "swizzle": "bgr1", "levels": 1}],
    "samplers": [{"magnify": "nearest"},
                 {"set": 0, "binding": 3, "magnify": "linear", "minify": "linear", "wrap_u": "clamp_to_border", "border": [1, 1, 1, 1.0], "rest": "default"}]})");
  REQUIRE(work.run("shlower-spirv --plain-memory --known known.json in.spv -o out.spv --manifest out.json").status ==
          0);
  const auto manifest = nlohmann::json::parse(work.read("out.json"));
  CHECK(manifest["images"] == R"([{"set": 0, "binding": 3, "count": 1, "offset": 32, "memory": "sampled",
                                   "known": {"format": "bc3_srgb_block", "swizzle": "bgr1", "levels": 1}}])"_json);
  CHECK(manifest["samplers"][0]["known"]["wrap_u"] == "clamp_to_border");
  CHECK(manifest["samplers"][0]["known"]["wrap_v"] == "clamp_to_edge");
  CHECK_FALSE(contains(work.run("spirv-dis out.spv").out, "OpLoopMerge"));
  CHECK(work.run("shlower-verify in.spv --lowered out.spv --manifest out.json").status == 0);

  for (const auto& [text, cause] : std::map<std::string, std::string>{
           {R"({"samplers": [{"wrap": "repeat"}]})", "samplers[0] has the unknown key \"wrap\""},
           {R"({"samplers": [{"wrap_u": "clamp"}]})", "clamp_to_edge"},
           {R"({"samplers": [{"max_anisotropy": 32}]})", "not from 1 to 16"},
           {R"({"samplers": [{"binding": 1}, {"set": 0, "binding": 1}]})", "an earlier entry"},
           {R"({"images": [{"format": "rgba8"}]})", "r8g8b8a8_unorm"}}) {
    work.write("known.json", text);
    const finished done = work.run("shlower-spirv --known known.json in.spv -o out.spv");
    CHECK(done.status == 1);
    CHECK_CONTAINS(done.err, cause);
  }
}

TEST_CASE("the manifest describes the default block") {
  const std::string source =
      "layout(location = 4) uniform mat2 m[2]; layout(std430, binding = 1) buffer B { vec2 r; }; void main() { r = "
      "m[1] * r; }";
  const workspace work(source, {"opengl"});
  work.write("reference.spv", tool::bytes_of(compile(source, {.flags = "-R --amb"}).words));
  REQUIRE(work.run("shlower-spirv --lower-uniforms in.spv -o out.spv --manifest out.json && spirv-val --target-env "
                   "opengl4.5 out.spv")
              .status == 0);
  const auto manifest = nlohmann::json::parse(work.read("out.json"));
  CHECK(manifest.size() == 2);
  CHECK(manifest["uniforms"]["members"] == R"([{"name": "m", "location": 4, "offset": 0, "type": "f32", "lanes": 2,
    "columns": {"count": 2, "stride": 16}, "arrays": [{"count": 2, "stride": 32}]}])"_json);
  CHECK(work.run("shlower-verify in.spv --reference reference.spv --lowered out.spv --manifest out.json").status == 0);
}

TEST_CASE("shlower-spirv takes pipes, odd paths, the other byte order, and its own input as output") {
  const workspace work;
  const std::string expected(tool::bytes_of(check_match(work.input).words));
  CHECK(work.run("cat in.spv | shlower-spirv - -o -").out == expected);

  std::string swapped = work.read("in.spv");
  for (auto word = swapped.begin(); word != swapped.end(); word += 4) std::reverse(word, word + 4);
  work.write("é x.spv", swapped);
  CHECK(work.run("shlower-spirv 'é x.spv' -o 'é x.spv'").status == 0);
  CHECK(work.read("é x.spv") == expected);
}

TEST_CASE("shlower-spirv fails with status 1, names the cause and writes nothing") {
  const workspace work(
      "layout(binding = 0) uniform sampler2D t[999]; layout(binding = 1) buffer B { vec4 r; };"
      "void main() { r = textureLod(t[1], r.xy, 0); }");
  work.write("old.spv", "old");
  work.write("a.comp", "#version 450\nvoid main() {}\n");
  work.write("a.spvasm", "OpCapability Shader\n");
  work.write("empty.spv", "");
  work.write("short.spv", work.read("in.spv").substr(0, 101));
  using failure = std::pair<const char*, const char*>;
  for (const auto& [arguments, cause] :
       std::vector<failure>{{"in.spv", "in.spv: error: [limit-exceeded]"},
                            {"a.comp", "glslangValidator -V"},
                            {"a.spvasm", "spirv-as"},
                            {"empty.spv", "empty"},
                            {"short.spv", "cut short"},
                            {"missing.spv", "No such file"},
                            {"--lower-ssbo in.spv --manifest nowhere/out.json", "cannot write nowhere/out.json"},
                            {"--lower-ssbo in.spv --manifest /dev/full", "No space left"}}) {
    const finished done = work.run(std::string("shlower-spirv -o old.spv ") + arguments);
    CHECK(done.status == 1);
    CHECK_CONTAINS(done.err, cause);
    CHECK(work.read("old.spv") == "old");
  }
  CHECK_FALSE(contains(work.run("ls -a").out, ".tmp"));
}

TEST_CASE("shlower-spirv lowers a program, and again from the layout that it wrote") {
  const workspace work;
  work.write("other.spv", tool::bytes_of(compile("layout(binding = 7) buffer A { uint a; }; layout(binding = 2) buffer "
                                                 "B { uint b; }; void main() { a = b + 16; }")
                                             .words));
  REQUIRE(work.run("shlower-spirv --program in.spv other.spv -o a.spv -o b.spv --manifest both.json --push-table 8 "
                   "--keep 0:0")
              .status == 0);
  CHECK(nlohmann::json::parse(work.read("both.json"))["table"] == R"({"push_constant_offset": 8, "size": 128})"_json);
  CHECK(work.run("spirv-val a.spv && shlower-verify in.spv --lowered a.spv --manifest both.json").status == 0);
  CHECK(work.run("spirv-val b.spv && shlower-verify other.spv --lowered b.spv --manifest both.json").status == 0);

  work.write("saved.json", "\xEF\xBB\xBF// as Notepad saves it\r\n" + work.read("both.json"));
  CHECK(work.run("shlower-spirv --layout saved.json other.spv -o -").out == work.read("b.spv"));
  using mistake = std::pair<const char*, const char*>;
  for (const auto& [text, cause] : std::vector<mistake>{
           {R"({"version": 1, "bufers": []})", "unknown key \"bufers\""},
           {R"({"version": 1, "buffers": [{"set": 0, "binding": -2, "offset": 16}]})", "buffers[0] has a \"binding\""},
           {R"({"version": 1, "buffers": [{"set": 0, "binding": 2, "offset": 16}]})",
            "(set 0, binding 7): the given layout"},
           {R"({"version": 3})", "version other than 1 or 2"},
           {"{", "bad.json: "}}) {
    work.write("bad.json", text);
    const finished done = work.run("shlower-spirv --layout bad.json other.spv -o out.spv");
    CHECK(done.status == 1);
    CHECK_CONTAINS(done.err, cause);
  }
}

TEST_CASE("shlower-spirv lowers many files at once, and a bad one stops no other") {
  const workspace work;
  REQUIRE(work.run("mkdir many out && shlower-spirv in.spv -o one.spv --manifest one.json").status == 0);
  for (int i = 0; i < 20; ++i) work.write("many/" + std::to_string(i) + ".spv", i == 7 ? "" : work.read("in.spv"));
  const finished done = work.run("shlower-spirv many/*.spv --out-dir out --manifests -j 4");
  CHECK(done.status == 1);
  CHECK(done.err == "shlower-spirv: error: many/7.spv: the file is empty\n");
  CHECK(work.run("ls -A out | wc -l").out == "38\n");
  for (const std::string name : {"out/0.spv", "out/8.spv", "out/19.spv"}) {
    CHECK(work.read(name) == work.read("one.spv"));
    CHECK(work.read(name + ".json") == work.read("one.json"));
  }
}

TEST_CASE("shlower-spirv leaves a file as it was when the disk fills up") {
  const workspace work;
  const finished done = work.run("trap '' XFSZ; ulimit -f 2; shlower-spirv in.spv -o in.spv");
  CHECK(done.status == 1);
  CHECK_CONTAINS(done.err, "cannot write in.spv");
  CHECK(work.read("in.spv") == tool::bytes_of(work.input.words));
  CHECK_FALSE(contains(work.run("ls -a").out, ".tmp"));
}

TEST_CASE("a name from a shader stays text in the manifest and in messages") {
  const workspace work(
      "layout(location = 0) uniform float abcdefgh[8]; layout(std430, binding = 1) buffer B { float r; };"
      "layout(binding = 2) uniform sampler2D ijklmnop; void main() { r = abcdefgh[1] + textureLod(ijklmnop, vec2(r), "
      "0).x; }",
      {"opengl"});
  std::string module = work.read("in.spv");
  for (const char* name : {"abcdefgh", "ijklmnop"}) module.replace(module.find(name), 8, "\"\\\n\x1B[2J\xFF");
  work.write("in.spv", module);
  REQUIRE(work.run("shlower-spirv in.spv -o out.spv --manifest out.json").status == 0);
  CHECK(nlohmann::json::parse(work.read("out.json"))["uniforms"]["members"][0]["name"] == "\"\\\n\x1B[2J\uFFFD");

  work.write("layout.json", R"({"version": 1})");
  const std::string message = work.run("shlower-spirv --lower-images --layout layout.json in.spv -o out.spv").err;
  CHECK_CONTAINS(message, "[2J");
  CHECK(message.find_first_of("\x1B\xFF") == std::string::npos);
}

TEST_CASE("lowering in place again keeps the first manifest") {
  const workspace work;
  const std::string options = GENERATE("", "--push-table 8", "--lower-images", "--plain-memory", "--program");
  const std::string command = "shlower-spirv in.spv -o in.spv --manifest in.json " + options;
  REQUIRE(work.run("cp in.spv source.spv && " + command).status == 0);
  const std::string manifest = work.read("in.json");
  CHECK(work.run(command).status == 0);
  CHECK(work.read("in.json") == manifest);
  CHECK(work.run("shlower-verify source.spv --lowered in.spv --manifest in.json").status == 0);

  // A module that was built afresh gets its own, even an empty one.
  CHECK(work.run("cp source.spv in.spv && " + command).status == 0);
  work.write("in.spv", tool::bytes_of(compile("void main() {}").words));
  CHECK(work.run(command).status == 0);
  CHECK(nlohmann::json::parse(work.read("in.json")) == R"({"version": 1})"_json);
}

TEST_CASE("further passes in place do not replace the manifest of the first") {
  const workspace work;
  const std::string command = "shlower-spirv in.spv -o in.spv --manifest in.json ";
  REQUIRE(work.run(command + "--lower-ssbo").status == 0);
  const std::string before = work.read("in.json") + work.read("in.spv");
  const finished done = work.run(command + "--lower-images");
  CHECK(done.status == 1);
  CHECK_CONTAINS(done.err, "in.json describes an earlier lowering");
  CHECK(work.read("in.json") + work.read("in.spv") == before);
}

TEST_CASE("a path is never taken for a list") {
  const workspace work;
  const std::string name = GENERATE("[a,b]", "[a]", "[]", "{}", "%%", "++");
  work.write(name, work.read("in.spv"));
  CHECK(work.run("shlower-spirv '" + name + "' -o '[c,d]'").status == 0);
  CHECK(work.read("[c,d]") == work.run("shlower-spirv in.spv -o -").out);
  CHECK(work.run("shlower-verify '" + name + "'").status == 0);
}

TEST_CASE("JSON that is nested too deeply is refused") {
  const workspace work;
  const std::string option = GENERATE("--known", "--layout");
  const auto error_at = [&](std::size_t depth) {
    work.write("deep.json",
               "{\"images\":" + std::string(depth - 1, '[') + std::string(depth - 1, ']') + ",\"version\":1}");
    const finished done = work.run("shlower-spirv in.spv -o out.spv " + option + " deep.json");
    CHECK(done.status == 1);
    return done.err;
  };
  CHECK_CONTAINS(error_at(1024), "images[0] is not an object");
  CHECK_CONTAINS(error_at(1025), "deep.json: it is nested more than 1024 levels deep");
  CHECK_CONTAINS(error_at(200'000), "deep.json: it is nested more than 1024 levels deep");
}

TEST_CASE("no input of a command gains a binding that another uses") {
  const workspace work("layout(binding = 0) buffer B { uint x; }; void main() { x += 16; }");
  work.write("other.spv", tool::bytes_of(compile("layout(set = 1, binding = 0) buffer A { uint a; }; layout(set = 1, "
                                                 "binding = 1) buffer B { uint b; }; void main() { a = b; }")
                                             .words));
  REQUIRE(work.run("cat other.spv | shlower-spirv in.spv - -o a.spv -o b.spv --manifests").status == 0);
  CHECK(nlohmann::json::parse(work.read("a.spv.json"))["table"] == R"({"set": 1, "binding": 2, "size": 32})"_json);
  CHECK(work.run("shlower-verify other.spv --lowered b.spv --manifest b.spv.json").status == 0);
}

TEST_CASE("a layout can dictate a heap, or a count for an open array") {
  const workspace work("layout(binding = 0) buffer B { uint x; } b[]; void main() { b[b[0].x].x = 1; }");
  const auto lower_with = [&](int version, const std::string& length) {
    work.write("layout.json", R"({"table": {"set": 1, "binding": 0, "size": 256}, "version": )" +
                                  std::to_string(version) + R"(, "buffers": [{"set": 0, "binding": 0, "offset": 32, )" +
                                  length + "}]}");
    const finished done = work.run("shlower-spirv --layout layout.json in.spv -o out.spv --manifest -");
    return done.status == 0 ? nlohmann::json::parse(done.out)["buffers"][0].dump() : done.err;
  };
  CHECK(lower_with(2, R"("heap": true)") == R"({"binding":0,"heap":true,"offset":32,"set":0})");
  CHECK(lower_with(1, R"("count": 5)") == R"({"binding":0,"count":5,"offset":32,"set":0})");
  CHECK_CONTAINS(lower_with(1, R"("heap": true)"), "needs version 2");
  CHECK_CONTAINS(lower_with(2, R"("heap": true, "count": 5)"), "is a heap and has a");
  CHECK_CONTAINS(lower_with(2, R"("count": 0)"), "of 0");
}

TEST_CASE("shlower-spirv explains itself") {
  const workspace work;
  for (const char* arguments :
       {"", "in.spv", "in.spv -o a --lower-everything", "in.spv in.spv -o a -o b --manifest m",
        "in.spv in.spv --out-dir .", "in.spv b -o b -o c", "in.spv -o a --keep 3", "in.spv -o a --manifest ./a",
        "in.spv -o a --manifest in.spv", "in.spv -o a --buffer-alignment 3"}) {
    CHECK(work.run(std::string("shlower-spirv ") + arguments).status == 2);
  }
  CHECK_CONTAINS(work.run("shlower-spirv --help").out, "--lower-references");
  CHECK(work.run("shlower-spirv --version").out == "shlower-spirv " SHLOWER_VERSION "\n");
  CHECK_CONTAINS(work.run("shlower-spirv --trace in.spv -o out.spv").err,
                 "  lower_references: store_reference\n    lower_ssbo: store_ssbo\n");
}
