#include "support/bytes.hpp"
#include "support/catch.hpp"
#include "support/eager_host.hpp"

using namespace test;

namespace {

ref load_word(eager_shader& s, std::uint32_t index, std::uint32_t buffer = 0) {
  const layout& array = s.layouts.array(s.layouts.vector(u32, packing::std430), 0, packing::std430);
  return s.add(load_reference<ref>{s.place(resource_kind::ssbo, array, {{0, s.input(index)}}, buffer)});
}

// A pass from outside the library: the driver has mirrored a read-only SSBO as a UBO.
struct ssbo_as_ubo {
  std::uint32_t ssbo;
  std::uint32_t ubo;

  template <class V>
  bool matches(const load_ssbo<V>& load) const {
    return load.buffer.id == ssbo;
  }
  template <class V>
  V rewrite(auto& b, const load_ssbo<V>& load) const {
    return b.emit(load_ubo<V>{{ubo}, load.offset, load.type, load.align, load.access});
  }
};

}  // namespace

TEST_CASE("a refusal lists every problem once, and leaves the shader as it was") {
  bare_shader s;
  const layout& pairs =
      s.layouts.array(s.layouts.array(s.layouts.vector(u32, packing::std430), 2, packing::std430), 2, packing::std430);
  s.add(load_uniform<ref>{0, {}, u32});
  s.add(escape{{resource_kind::ssbo, 3}});
  s.add(load_reference<ref>{s.place(resource_kind::ssbo, pairs, {})});
  const result refused = try_lower(s);

  REQUIRE(refused.diagnostics.size() == 2);
  CHECK(refused.diagnostics[0].code == error_code::unknown_use);
  CHECK(refused.diagnostics[0].position == 1U);
  CHECK(refused.diagnostics[0].resource == "SSBO 3");
  CHECK(refused.diagnostics[1].text() ==
        "[missing-emitter] instruction 2: the host cannot emit compose_aggregate; add emit(const "
        "compose_aggregate<value>&) to the adapter, or a later pass that lowers it");
  CHECK_FALSE(refused.changed);
  CHECK(s.emitted.empty());
  CHECK(s.shifts + s.declarations == 0);
}

TEST_CASE("an escape matters only to a pass that changes its kind") {
  rich_shader s;
  s.add(escape{{resource_kind::image, 0}});
  CHECK_FALSE(try_lower(s));
  CHECK(try_lower(s, {.images = std::nullopt}));
}

TEST_CASE("leaving a stage out at run time changes what the host must emit") {
  rich_shader s;
  load_word(s, 0);
  CHECK_CONTAINS(run(s, {.ssbo = std::nullopt}), "the host cannot emit load_ssbo;");
}

TEST_CASE("an op that no pass wants is not touched") {
  bare_shader s;
  s.add(load_ubo<ref>{{0}, s.input(0), u32.with_lanes(4)});
  CHECK_FALSE(try_lower(s).changed);
  CHECK(s.emitted.empty());
}

TEST_CASE("the trace shows each stage's work") {
  rich_shader s;
  load_word(s, 0);
  std::string log;
  const auto note = [&](const trace_event& event) {
    log += std::to_string(event.depth) + " " + std::string(event.stage) + " " + std::string(event.op) + "\n";
  };
  REQUIRE(try_lower(s, {.trace = note}));
  CHECK(log ==
        "0 lower_references load_reference\n1 lower_ssbo load_ssbo\n2 host read_ssbo_size\n2 host read_ssbo_address\n2 "
        "host read_page_address\n2 host load_global\n");
}

TEST_CASE("a user's own pass composes with ours") {
  rich_shader s;
  s.machine.ssbos[0] = bytes_of({1, 2});
  s.machine.ubos[5] = bytes_of({3, 4});
  const ref kept = load_word(s, 1, 0);
  const ref moved = load_word(s, 1, 1);
  REQUIRE(lower(s, lower_references{}, ssbo_as_ubo{1, 5}, lower_ssbo{}));
  CHECK(s.words(kept) == words{2});
  CHECK(s.words(moved) == words{4});
  CHECK(s.machine.fault.empty());
}
