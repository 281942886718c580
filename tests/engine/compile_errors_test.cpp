// What a host's author sees after a mistake, with each compiler.
#include <vector>

#include "support/catch.hpp"
#include "support/process.hpp"

namespace {

// From the first error on.
std::string first_error(const std::string& compiler, const std::string& source) {
  const test::folder work;
  work.write("host.cpp", source);
  const test::finished done =
      work.run(compiler + " -std=c++20 -fsyntax-only -DSHLOWER_SEPARATE_COMPILATION -I'" SHLOWER_SOURCE_DIR
                          "/include' -I'" SHLOWER_BOOST_DIR "' host.cpp");
  const std::size_t error = done.err.find("error:");
  return error == std::string::npos ? "" : done.err.substr(error);
}

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

const std::vector<std::pair<std::string, std::string>> required{
    {"`instruction`", "using instruction = int;"},
    {"`value`", "using value = long;"},
    {"constructor", "explicit ir_traits(Shader&) {}"},
    {"for_each_instruction(", "void for_each_instruction(auto&&) {}"},
    {"decode(", "void decode(int, auto&&) {}"},
    {"as_constant(", "std::optional<std::uint64_t> as_constant(long) { return {}; }"},
    {"insert_before(", "void insert_before(int) {}"},
    {"value constant(", "long constant(type, std::uint64_t) { return 0; }"},
    {"emit(const alu", "long emit(const alu<long>&) { return 0; }"},
    {"replace(", "void replace(int, long) {}"},
    {"remove(", "void remove(int) {}"},
    {"finish(", "void finish() {}"},
    {"capability_set capabilities{};", "static constexpr capability_set capabilities{};"}};

const std::string own_passes = R"(
  struct fits_no_op { value rewrite(builder&, const load_ssbo<int>&) const; };
  struct misspelt { value rewrit(builder&, const load_ssbo<value>&) const; };
  struct plans_but_fits_no_op : fits_no_op { participation plan(planning&); };
)";

std::string host_without(const std::string& missing, const std::string& pass = "lower_ssbo{}",
                         const std::string& more = "") {
  std::string source =
      "#include <shlower/shlower.hpp>\nstruct Shader {};\ntemplate <> struct shlower::ir_traits<Shader> {\n";
  for (const auto& [name, member] : required) source += name == missing ? "" : member + "\n";
  return source + more + "};\nusing namespace shlower;\n" + own_passes + "int main() { Shader s; return !lower(s, " +
         pass + "); }\n";
}

std::string host_with(const std::string& claims, const std::string& members) {
  return host_without(required.back().first, "lower_ssbo{}",
                      "static constexpr capability_set capabilities{" + claims + "};\n" + members);
}

}  // namespace

TEST_CASE("the first error names the missing trait", "[compilers]") {
  const std::string compiler = GENERATE("g++", "clang++-14");
  CHECK_EMPTY(first_error(compiler, host_without("")));
  for (const auto& [name, member] : required)
    CHECK_CONTAINS(first_line(first_error(compiler, host_without(name))), name);
  CHECK_CONTAINS(first_line(first_error(compiler, host_without("", "lower_uniforms{}"))), "find_default_block()");
  CHECK_CONTAINS(
      first_line(first_error(compiler, "#include <shlower/shlower.hpp>\nint s; auto r = shlower::lower(s);")),
      "specialize ir_traits");
}

TEST_CASE("each mistake in capabilities or passes is one assertion that names it", "[compilers]") {
  const std::string compiler = GENERATE("g++", "clang++-14");
  const std::string freeze = "long freeze(long v) { return v; }";
  CHECK_EMPTY(first_error(compiler, host_with("capability::poison", freeze)));

  const std::string no_pass = "a pass is a struct with a `rewrite(builder&, op)`";
  for (const auto& [source, cause] : std::vector<std::pair<std::string, std::string>>{
           {host_without(required.back().first), "add `static constexpr capability_set capabilities{};`"},
           {host_with("capability::poison", ""), "capability::poison needs freeze"},
           {host_with("capability::poison", "long freze(long);"), "capability::poison needs freeze"},
           {host_with("capability::access_limits", "access_limits limits();"),
            "capability::access_limits needs limits"},
           {host_with("", freeze), "has freeze, so add capability::poison"},
           {host_with("", "static constexpr bool has_vector_alu = true;"),
            "in place of `has_vector_alu`, add capability::vector_alu"},
           {host_with("capability::entry_cursor", "void at_entry(auto&&) {}"),
            "capability::entry_cursor needs capability::scopes"},
           {host_without("", "42"), no_pass},
           {host_without("", "fits_no_op{}"), no_pass},
           {host_without("", "lower_ssbo{}, when(true, misspelt{})"), no_pass},
           {host_without("", "plans_but_fits_no_op{}"), no_pass}}) {
    const std::string errors = first_error(compiler, source);
    CHECK_CONTAINS(first_line(errors), cause);
    INFO(errors);
    CHECK(errors.rfind("error:") == 0);
  }
}

TEST_CASE("the error gives the index of the member that does not line up", "[compilers]") {
  const std::string error = first_error(GENERATE("g++", "clang++-14"), R"(
    #include <shlower/reflect.hpp>
    struct Block { float a, b, c; shlower::reflect::vec<float, 2> v; };
    static_assert(shlower::reflect::can_copy_as_is<Block, shlower::packing::std430>);)");
  CHECK_CONTAINS(first_line(error), "does not line up");
  CHECK_CONTAINS(error, "3 == ");
}
