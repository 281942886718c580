#include "support/catch.hpp"
#include "support/printing_host.hpp"

using namespace test::printing;

namespace {

// SSBOs 0 and 1 are arrays, and SSBO 2 is alone. The table becomes UBO 5.
std::string lowered(const source_op& op, const surroundings& around = {}, const lower_descriptors& options = {}) {
  return output_of<rich_shader>(lowerer(lower_ssbo{}, options), {{op}, around, true});
}

// The brief text of a load from the table.
std::string entry_at(std::uint32_t offset) { return "load_ubo @5 " + std::to_string(offset) + "\n"; }

constexpr std::uint32_t first_entry = pages_descriptor::bytes;
constexpr std::uint32_t size_field = 4 * buffer_size_word;

}  // namespace

TEST_CASE("entries follow the pages in the order declared, whether they are used or not") {
  CHECK_CONTAINS(lowered(ssbo_size<id>{{0, literal(1), 4}}), entry_at(first_entry + 16 + size_field));
  CHECK_CONTAINS(lowered(ssbo_size<id>{{2}}), entry_at(first_entry + 8 * 16 + size_field));
  CHECK_CONTAINS(lowered(ssbo_size<id>{{2}}, {.resource_count = 2}), entry_at(first_entry + 4 * 16 + size_field));
}

TEST_CASE("new entries follow those of the shaders that share the table") {
  CHECK_CONTAINS(lowered(ssbo_size<id>{{2}}, {.reserved_bytes = 1024}), entry_at(1024 + 8 * 16 + size_field));
}

TEST_CASE("a heap takes one entry, and its own are read by address") {
  CHECK_CONTAINS(lowered(ssbo_size<id>{{2}}, {.resource_count = 0}), entry_at(first_entry + 2 * 16 + size_field));
  const std::string text = lowered(ssbo_size<id>{{1, id{0}, heap_capacity}}, {.resource_count = 0});
  CHECK_CONTAINS(text, entry_at(first_entry + 16 + 4 * heap_count_word));
  CHECK_CONTAINS(text, "load_global");
}

TEST_CASE("no descriptor read reaches the host, wherever the table is") {
  const bool is_pushed = GENERATE(false, true);
  const std::string text =
      lowered(load_ssbo<id>{{2}, id{0}, u32, {4}}, {}, {16384, is_pushed ? std::optional(8U) : std::nullopt});
  CHECK_CONTAINS(text, "replace");
  CHECK_FALSE(test::contains(text, "read_"));
  CHECK(test::contains(text, "load_ubo") != is_pushed);
}

TEST_CASE("a table that is too large or badly placed is refused before it is declared") {
  const source_op query = ssbo_size<id>{{2}};
  CHECK(lowered(query, {}, {first_entry + 9 * 16}).starts_with("declare"));
  CHECK(lowered(query, {}, {first_entry + 9 * 16 - 1}).starts_with("[limit-exceeded]"));
  CHECK(lowered(query, {}, {16384, 2}).starts_with("[invalid-option]"));
}

TEST_CASE("a shader that reads no descriptor gets no table") {
  CHECK_EMPTY(output_of<rich_shader>(lowerer(lower_ssbo{.ssbos = false}, lower_descriptors{}), {{ssbo_size<id>{{2}}}}));
}
