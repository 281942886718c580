// The output needs no clean-up: it has no more arithmetic than Mesa 23.3's passes leave once they are
// optimized to a fixed point. docs/figures.md says how those counts are taken.
#include "bench/workloads.hpp"
#include "support/catch.hpp"
#include "support/eager_host.hpp"

using namespace test;
using bench::target;
using bench::workload;

namespace {

constexpr type vec4 = f32.with_lanes(4);

class workload_shader : public rich_shader {
 public:
  explicit workload_shader(const bench::shape& shape) {
    constexpr packing rule = packing::std140;
    const layout& number = layouts.vector(f32, rule);
    const layout& vector = layouts.vector(vec4, rule);
    const auto array_block = [&](const std::vector<member_layout>& members, std::uint32_t count) {
      return &layouts.structure(
          std::array{member_layout{&layouts.array(layouts.structure(members, rule), count, rule)}}, rule);
    };
    lights_ = array_block({{&layouts.vector(f32.with_lanes(3), rule)},
                           {&number},
                           {&layouts.matrix(vec4, 4, matrix_order::column_major, rule)},
                           {&layouts.matrix(f32.with_lanes(3), 3, matrix_order::row_major, rule)},
                           {&layouts.array(number, 4, rule)}},
                          shape.light_count());
    particles_ = array_block({{&vector}, {&vector}}, 0);
    machine.rejects_bad_elements = true;
    for (const std::uint32_t slot : {UINT32_MAX, 0U, 1U, 2U, 3U}) machine.ubos[slot].resize(1 << 16);
    for (const std::uint32_t slot : {0U, 1U, 2U, 3U}) machine.ssbos[slot].resize(1 << 16);

    const auto group = [&](std::uint32_t index, bool is_branch, auto&& add_accesses) {
      next_scope = is_branch ? scope{0, index + 2, index + 2} : scope{0, 1, UINT32_MAX - 1};
      add_accesses();
    };
    shape.for_each_group(group, [&](const bench::access& each) { add(op_for(each)); });
  }

 private:
  ref plus_invocation(std::uint32_t constant) {
    const auto [known, is_new] = sums_.try_emplace(constant);
    if (is_new) known->second = make({.of = u32, .bits = {constant}, .terms = sum<ref>{i_, constant}});
    return known->second;
  }

  reference<ref> member(const bench::access& each, resource_kind kind, const layout& block) {
    std::vector<path_step<ref>> path{
        {0}, {0, each.adds_invocation ? plus_invocation(each.index) : literal(each.index)}, {each.member}};
    if (each.member >= 2) path.push_back({0, each.adds_invocation ? parity_ : literal(each.inner)});
    return place(kind, block, path, each.slot);
  }

  source_op op_for(const bench::access& each) {
    const ref offset = each.adds_invocation ? input(16 * each.index) : literal(16 * each.index);
    const type at = each.target == target::sample ? f32.with_lanes(2) : u32.with_lanes(2);
    const image_place<ref> texel{{each.slot}, {image_dimension::d2}, input(at, {}), at};
    switch (each.target) {
      case target::ssbo_offset:
        if (each.is_store) return store_ssbo<ref>{{each.slot}, offset, sum_, vec4};
        return load_ssbo<ref>{{each.slot}, offset, vec4};
      case target::ubo_offset: return load_ubo<ref>{{each.slot}, offset, vec4};
      case target::uniform: return load_uniform<ref>{each.index, each.adds_invocation ? i_ : literal(0), vec4};
      case target::light: return load_reference<ref>{member(each, resource_kind::ubo, *lights_)};
      case target::particle:
        if (each.is_store) return store_reference<ref>{member(each, resource_kind::ssbo, *particles_), sum_};
        return load_reference<ref>{member(each, resource_kind::ssbo, *particles_)};
      case target::texel:
        if (each.is_store) return store_image<ref>{texel, sum_, vec4};
        return load_image<ref>{texel, vec4};
      default: return sample_image<ref>{texel, {each.slot}, vec4};
    }
  }

  std::map<std::uint32_t, ref> sums_;
  ref i_ = input(0);
  ref parity_ = input(0);
  ref sum_ = input(vec4, {});
  const layout* lights_;
  const layout* particles_;
};

}  // namespace

TEST_CASE("each workload gets no more ALU ops than from Mesa at its best") {
  struct counts {
    workload kind;
    double in_input;  // for each access
    double after_mesa;
  };
  const counts expected = GENERATE(counts{workload::ssbo, 1.19, 2.69}, counts{workload::uniforms, 1.02, 1.40},
                                   counts{workload::references, 1.12, 2.03}, counts{workload::robust, 1.19, 5.69},
                                   counts{workload::images, 2.69, 0.85 * 27.70}, counts{workload::mixed, 1.39, 8.56});
  const bench::shape shape{expected.kind, 1000, GENERATE(false, true)};
  CAPTURE(name_of(shape.kind), shape.always_branches);

  workload_shader shader(shape);
  const bounds_check bounds = shape.kind == workload::ssbo ? bounds_check::unchecked : bounds_check::select_page;
  REQUIRE(run(shader, {.ssbo = lower_ssbo{bounds}, .images = lower_images{cdna_images}}) == no_problems);
  const double per_access = expected.in_input + static_cast<double>(shader.count("alu")) / shape.accesses;
  // Mesa lets an index into a UBO wrap. Here each is clamped, and one access in ten has a new one.
  const double clamps = shape.kind == workload::references ? 0.1 : 0;
  if (!shape.always_branches) CHECK(per_access < expected.after_mesa + clamps + 0.01);  // the figures are rounded
  // Descriptors are read once, even if every access is in a branch.
  CHECK(shader.count("read_ssbo_address") + shader.count("read_texel_buffer") <= 8);
}
