#include <shlower/testing/conformance.hpp>

#include "support/catch.hpp"

namespace kit = shlower::testing;

TEST_CASE("every conformance case fails a host that does nothing, or that reports a fault") {
  for (const kit::conformance_case& each : kit::conformance_cases()) {
    CHECK_CONTAINS(each.check([](kit::state& /*io*/) {}), each.shader.name);
    CHECK_CONTAINS(each.check([](kit::state& io) { io.fault = "out of fuel"; }), "out of fuel");
  }
}

TEST_CASE("the machine reports stray and misaligned accesses") {
  const auto fault_of = [](auto&& action) {
    kit::machine m;
    m.ssbos[0].resize(8);
    action(m, m.ssbo_address(0));
    return m.fault;
  };
  CHECK_EMPTY(fault_of([](kit::machine& m, std::uint64_t base) { m.load(base + 4, shlower::u32, {4}); }));
  CHECK_CONTAINS(fault_of([](kit::machine& m, std::uint64_t base) { m.load(base + 5, shlower::u32); }), "outside");
  CHECK_CONTAINS(fault_of([](kit::machine& m, std::uint64_t base) { m.store(base - 1, shlower::u8, {}); }), "outside");
  CHECK_CONTAINS(fault_of([](kit::machine& m, std::uint64_t base) { m.load(base + 4, shlower::u32, {8}); }), "aligned");
  CHECK_CONTAINS(fault_of([](kit::machine& m, std::uint64_t /*base*/) {
                   m.store(kit::machine::page_address(shlower::page::zeros), shlower::u8, {});
                 }),
                 "outside");
  CHECK_CONTAINS(fault_of([](kit::machine& m, std::uint64_t /*base*/) { m.load_texel(0, 0); }), "outside");
}
