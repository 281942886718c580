// A lowerer's output does not depend on what it lowered before, and its memory is bounded.
#include <malloc.h>

#include <functional>
#include <random>
#include <set>

#include "support/catch.hpp"
#include "support/printing_host.hpp"

using namespace test::printing;

namespace {

constexpr type vec4 = f32.with_lanes(4);
using path = std::vector<path_step<id>>;

// Other values for a field of each type.
class alternatives {
 public:
  alternatives() {
    for (const packing rule : {packing::std140, packing::std430, packing::scalar}) {
      for (const matrix_order order : {matrix_order::column_major, matrix_order::row_major})
        add_block(f32, rule, order, 3, qualifiers::none);
    }
    for (const type scalar : {f16, f64}) add_block(scalar, packing::std430, {}, 3, qualifiers::none);
    for (const std::uint32_t count : {3U, 4U, 40U}) add_block(f32, packing::std430, {}, count, qualifiers::none);
    add_block(f32, packing::std430, {}, 3, qualifiers::coherent);

    for (std::uint32_t member = 0; member < 5; ++member) paths_.push_back({{member}});
    for (const id index : values()) paths_.push_back({{3}, {0, index}, {1}});
    for (const id index : {id{1}, literal(1)}) {
      paths_.push_back({{1}, {0, index}});
      paths_.push_back({{1}, {0, index}, {0, id{2}}});
      paths_.push_back({{2}, {0, index}});
      paths_.push_back({{3}, {0, index}});
      for (const path_step<id>& step :
           std::array<path_step<id>, 5>{{{1, index},
                                         {0, index, 16},
                                         {0, index, 64},
                                         {0, index, 32, roots[0]->members[2].content},
                                         {0, index, 32, roots[0]->members[2].content, true}}})
        paths_.push_back({{2}, step});
    }

    for (const texel_format& each : texel_formats) {
      if (each.vulkan % 5 == 0 || each.is_depth() || each.name == "r32_sfloat") images_.push_back({&each});
    }
    images_.insert(images_.end(), {{}, {.swizzle = swizzle{}}, {.levels = 1}, {.levels = 2}});

    const sampler_state other{filter::linear,
                              filter::linear,
                              filter::linear,
                              {wrap::repeat, wrap::repeat, wrap::repeat},
                              compare_op::less,
                              reduction{1},
                              true,
                              true,
                              4,
                              1,
                              1,
                              2,
                              opaque_white};
    for (unsigned i = 0; i < sampler_field_count; ++i) {
      for (const sampler_state& state : {sampler_state{}, other}) samplers_.push_back({state, {sampler_field{} + i}});
    }
    samplers_.insert(samplers_.end(), {{}, {{.max_anisotropy = 0}}, {{.lod_bias = 99}}, {{.min_lod = 2000}}});
  }

  // Blocks that differ in one respect, or only in the host's handles.
  std::vector<const layout*> roots;

  // Calls `visit()` with each field of `whole` set to each of its alternatives, and `end_field()` after each field.
  template <class T>
  void vary(T& whole, const std::function<void()>& visit, const std::function<void()>& end_field) {
    if constexpr (requires { this->others(whole); }) {
      const T original = whole;
      for (const T other : others(original)) {
        whole = other;
        visit();
      }
      whole = original;
      end_field();
    } else if constexpr (requires { whole.has_value(); }) {
      const T original = std::exchange(whole, std::nullopt);
      visit();
      whole = original ? *original : typename T::value_type{};
      if (original || !std::is_same_v<T, std::optional<reference<id>>>) vary(*whole, visit, end_field);
      whole = original;
    } else if constexpr (requires { whole.begin(); }) {
      for (auto& each : whole) vary(each, visit, end_field);
    } else {
      boost::pfr::for_each_field(whole, [&](auto& each) { vary(each, visit, end_field); });
    }
  }

  // The overloads below take exactly their types, so no field is converted to another's.
  template <class T>
  static void others(const T&) = delete;

 private:
  void add_block(type scalar, packing rule, matrix_order order, std::uint32_t count, qualifiers flags) {
    const auto named = [&](layout& node) { return node.host_type = ++handles_, &node; };
    const layout* one = &pool_.vector(scalar, rule);
    const layout* column = &pool_.vector(scalar.with_lanes(3), rule);
    const layout* item = named(pool_.structure(std::array<member_layout, 2>{{{column}, {one, 0, flags}}}, rule));
    roots.push_back(
        named(pool_.structure(std::array<member_layout, 4>{{{one, 0, flags},
                                                            {named(pool_.matrix(column->type, 2, order, rule))},
                                                            {named(pool_.array(*column, count, rule))},
                                                            {named(pool_.array(*item, 0, rule))}}},
                              rule)));
  }

  static std::vector<id> values() {
    std::vector<id> all{id{0}, id{1}, summed};
    for (const std::uint64_t bits : constants) all.push_back(literal(bits));
    return all;
  }

  template <class Enum>
  static std::vector<Enum> up_to(Enum last) {
    std::vector<Enum> all;
    for (unsigned i = 0; i <= static_cast<unsigned>(last); ++i) all.push_back(static_cast<Enum>(i));
    return all;
  }

  template <class T, class Stored>
  static std::vector<T> views_of(const std::vector<Stored>& stored) {
    return {stored.begin(), stored.end()};
  }

  template <class T>
  static std::vector<const T*> addresses_in(const std::vector<T>& stored) {
    std::vector<const T*> all{nullptr};
    for (const T& each : stored) all.push_back(&each);
    return all;
  }

  // clang-format off
  static std::vector<bool> others(const bool& /*now*/) { return {false, true}; }
  static std::vector<std::uint8_t> others(const std::uint8_t& now) {
    return now >= 32 ? std::vector<std::uint8_t>{16, 32, 64} : std::vector<std::uint8_t>{1, 2, 3};
  }
  static std::vector<std::uint16_t> others(const std::uint16_t& /*now*/) { return {0, 1, 5, all_lanes}; }
  static std::vector<std::uint32_t> others(const std::uint32_t& now) { return {std::min(now, 1U), 1, 2, 3, 4, 256, 1U << 30}; }
  static std::vector<std::int32_t> others(const std::int32_t& /*now*/) { return {-1, 2}; }
  static std::vector<id> others(const id& /*now*/) { return values(); }
  static std::vector<type> others(const type& now) {
    return {now, u32, i32, f32, u8, u64, f16.with_lanes(4), u32.with_lanes(2), f32.with_lanes(3), vec4};
  }
  static std::vector<alignment> others(const alignment& /*now*/) { return {{1}, {4}, {16}, {16, 4}, {16, 8}, {64, 8}}; }
  static std::vector<qualifiers> others(const qualifiers& /*now*/) {
    return {qualifiers::readonly, qualifiers::is_volatile, qualifiers::non_private};
  }
  static auto others(const memory_scope& /*now*/) { return up_to(memory_scope::workgroup); }
  static auto others(const ordering& /*now*/) { return up_to(ordering::acquire); }
  static auto others(const resource_kind& /*now*/) { return up_to(resource_kind::workgroup); }
  static auto others(const atomic_op& /*now*/) { return up_to(atomic_op::max); }
  static auto others(const alu_op& /*now*/) { return up_to(alu_op::atan2); }
  static auto others(const image_dimension& /*now*/) { return up_to(image_dimension::buffer); }
  static auto others(const image_property& /*now*/) { return up_to(image_property::samples); }
  static auto others(const sample_kind& /*now*/) { return up_to(sample_kind::query_level); }
  auto others(const layout* const& /*now*/) const { return roots; }
  auto others(const known_image* const& /*now*/) const { return addresses_in(images_); }
  auto others(const known_sampler* const& /*now*/) const { return addresses_in(samplers_); }
  auto others(const std::span<const path_step<id>>& /*now*/) const { return views_of<std::span<const path_step<id>>>(paths_); }
  auto others(const std::span<const outer_index<id>>& /*now*/) const { return views_of<std::span<const outer_index<id>>>(outer_); }
  auto others(const std::span<const std::uint64_t>& /*now*/) const { return views_of<std::span<const std::uint64_t>>(scalars_); }
  // clang-format on

  layout_pool pool_;
  std::uintptr_t handles_ = 0;
  std::vector<path> paths_;
  std::vector<known_image> images_;
  std::vector<known_sampler> samplers_;
  std::vector<std::vector<outer_index<id>>> outer_{
      {}, {{id{1}, 2}}, {{id{1}, 3}}, {{literal(1), 2}}, {{literal(2), 2}}, {{id{1}, 4}, {id{2}, 2}}};
  std::vector<std::vector<std::uint64_t>> scalars_{{}, {1, 2, 3}, {1, 2, 4}, {1}};
};

// One op of each kind that a host reports, and several where the kind of resource or the leaf chooses the rule.
std::vector<source_op> samples_in(const layout* root, const resource<id>& other = {2}) {
  static const path member{{3}, {0, id{1}}, {1}};
  static const path item{{3}, {0, id{1}}};
  static const path matrix{{1}};
  static const path array{{2}};
  static const path open_array{{3}};
  const resource<id> one{1, id{2}, 4};
  const auto in = [&](resource_kind kind, const path& steps) { return reference<id>{kind, other, root, steps}; };
  const auto in_ssbo = [&](const path& steps) { return in(resource_kind::ssbo, steps); };
  const atomic_update<id> add{atomic_op::fadd, id{3}, id{4}};
  const image_place<id> texel{one, {}, id{3}, u32.with_lanes(4)};
  const tile_shape<id> tile{literal(16), literal(8), literal(0), id{3}, 4, 2};
  return {load_reference<id>{in_ssbo(member)},
          load_reference<id>{in_ssbo(item)},
          load_reference<id>{in_ssbo(array)},
          load_reference<id>{in(resource_kind::ubo, member)},
          load_reference<id>{in(resource_kind::uniform, matrix)},
          store_reference<id>{in_ssbo(matrix), id{3}},
          atomic_reference<id>{in_ssbo(member), add, f32},
          copy_reference<id>{{id{3}}, {id{4}, in_ssbo(array)}},
          copy_reference<id>{{id{3}, in_ssbo(matrix)}, {id{4}, in(resource_kind::ubo, matrix)}},
          array_length<id>{in_ssbo(open_array)},
          locate_reference<id>{in_ssbo(member)},
          read_first_slot<id>{1},
          tile_reference<id>{in_ssbo(member), tile},
          member_handle<id>{one},
          load_part<id>{{id{3}, member, root, resource_name{resource_kind::uniform, 1}}, f32},
          load_uniform<id>{2, id{3}, vec4, 8},
          load_ubo<id>{one, literal(20), f32, {4}},
          load_ubo_row<id>{one, id{3}, f32},
          ubo_size<id>{one},
          load_ssbo<id>{other, literal(20), vec4, {4}},
          store_ssbo<id>{one, id{3}, id{4}, vec4, {4}},
          atomic_ssbo<id>{one, literal(4), add, f32},
          ssbo_size<id>{one},
          tile_ssbo<id>{one, id{4}, tile},
          atomic_global<id>{id{2}, add, f32},
          load_image<id>{texel, vec4},
          store_image<id>{texel, id{4}, vec4},
          atomic_image<id>{texel, add, f32},
          sample_image<id>{{one, {}, id{3}, vec4}, other, vec4},
          query_image<id>{one, {}, image_property::size, u32.with_lanes(2)},
          texels_resident<id>{},
          arithmetic<id>{alu_op::uadd_sat, u32, u32, id{3}, id{4}},
          barrier<id>{},
          initialize<id>{id{3}, root->members[2].content->element},
          demote<id>{},
          is_helper<id>{},
          leave_shader<id>{},
          other_store<id>{},
          other_atomic<id>{u32}};
}

// Hands every op on as it is, so that the host shows all of its fields.
struct forward {
  static constexpr bool is_pure = true;
  const std::uint32_t* secret = nullptr;  // what no key has

  template <class Op>
  typename Op::result rewrite(builder& b, const Op& op) const {
    if (secret) b.emit(discard_if<value>{b.constant(u32, *secret)});
    return b.emit(op);
  }
};

struct choice {
  std::optional<forward> only{};
  bounds_check bounds = bounds_check::select_page;
  bool is_all_memory = false;
};

auto lowerer_for(const choice& how) {
  const bool lowers = !how.only;
  return lowerer(how.only, when(lowers, lower_initializers{}), when(lowers, lower_barriers{}),
                 when(lowers, lower_demote{}), when(lowers, lower_alu{}),
                 when(lowers, lower_references{true, true, true, true}), when(lowers, lower_uniforms{}),
                 when(lowers, lower_images{}), when(how.is_all_memory, lower_texels{}), when(lowers, lower_atomics{}),
                 when(lowers, lower_ssbo{how.bounds, how.is_all_memory ? 64U : 16U}),
                 when(how.is_all_memory, lower_descriptors{}));
}

// Shaders that differ from one sample in one field.
using family = std::vector<shader_base>;

template <class Op>
constexpr bool is_over_ids = std::is_same_v<Op, detail::rebind_t<Op, id>>;

// A sample's families. Each op is there twice, so that the second may reuse the first's values.
std::vector<family> families_of(source_op sample, alternatives& all) {
  std::vector<family> made(1);
  shader_base base;
  base.around.has_uniforms = std::holds_alternative<load_reference<id>>(sample);
  const auto end_field = [&] { made.emplace_back(); };
  const auto add = [&] { made.back().emplace_back(base).code = {sample, sample}; };
  std::visit(
      [&]<class Op>(Op& op) {
        if constexpr (is_over_ids<Op>) all.vary(op, add, end_field);
      },
      sample);
  made.pop_back();
  return made;
}

// The same op among others that make stages take part, and on hosts that differ.
family in_surroundings(const source_op& sample, alternatives& all) {
  family made;
  for (const source_op& other : std::array<source_op, 3>{sample, demote<id>{}, load_uniform<id>{1, {}, vec4}})
    made.push_back({{sample, other}});
  shader_base base{{sample}, {.has_uniforms = true}};
  all.vary(
      base.around, [&] { made.push_back(base); }, [] {});
  return made;
}

// Gives the outputs of the first shader that a kept lowerer and a fresh one disagree on.
template <class Shader>
std::string first_difference(const choice& how, auto& kept, family shaders, std::mt19937& random) {
  std::ranges::shuffle(shaders, random);
  for (const shader_base& each : shaders) {
    const std::string found = output_of<Shader>(kept, each);
    const std::string fresh = output_of<Shader>(lowerer_for(how), each);
    if (found != fresh || test::contains(found, "invisible")) return ("kept:\n" + found).append("fresh:\n" + fresh);
  }
  return "";
}

// The sanitizers have an allocator of their own.
// NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*,readability-identifier-naming)
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

std::size_t heap_bytes() {
  if (__sanitizer_get_current_allocated_bytes) return __sanitizer_get_current_allocated_bytes();
  const auto held = mallinfo2();
  return held.uordblks + held.hblkhd;
}

}  // namespace

TEMPLATE_TEST_CASE("a kept lowerer gives the output of a fresh one", "[kept]", rich_shader, plain_shader) {
  const int number = GENERATE(0, 1, 2);
  const choice how = std::array<choice, 3>{{{forward{}}, {}, {{}, bounds_check::branch, true}}}[unsigned(number)];
  auto kept = lowerer_for(how);
  std::mt19937 random(1);
  alternatives all;
  std::vector<source_op> samples = samples_in(all.roots[2]);
  std::ranges::shuffle(samples, random);
  for (const source_op& sample : samples) {
    family shaders;
    for (const family& each : families_of(sample, all)) shaders.insert(shaders.end(), each.begin(), each.end());
    CAPTURE(number, std::visit([](const auto& op) { return std::string(op.name); }, sample));
    CHECK_EMPTY(first_difference<TestType>(how, kept, shaders, random));
    CHECK_EMPTY(first_difference<TestType>(how, kept, in_surroundings(sample, all), random));
  }
}

TEST_CASE("every field of every op reaches the host through a kept tape", "[kept]") {
  auto kept = lowerer_for({forward{}});
  alternatives all;
  for (const source_op& sample : samples_in(all.roots[2], {2, id{5}, 4})) {
    std::size_t field = 0;
    for (const family& shaders : families_of(sample, all)) {
      std::set<std::string> outputs;
      for (const shader_base& each : shaders) outputs.insert(output_of<plain_shader>(kept, each));
      CAPTURE(std::visit([](const auto& op) { return std::string(op.name); }, sample), field++, *outputs.begin());
      CHECK(outputs.size() > 1);
    }
  }
}

TEST_CASE("the comparison notices a rule that depends on what no key has", "[kept]") {
  std::uint32_t secret = 0;
  const choice how{forward{&secret}};
  auto kept = lowerer_for(how);
  std::mt19937 random(1);
  const family shaders{{{barrier<id>{}}}};
  CHECK_EMPTY(first_difference<rich_shader>(how, kept, shaders, random));
  secret = 1;
  CHECK_CONTAINS(first_difference<rich_shader>(how, kept, shaders, random), "fresh:");
}

TEST_CASE("a lowerer's memory stays bounded over 100,000 shapes", "[memory]") {
  auto kept = lowerer_for({.bounds = bounds_check::unchecked});
  const std::size_t before = heap_bytes();
  std::size_t most = 0;
  unsigned restarts = 0;
  std::size_t rewritten = 0;
  for (std::uint32_t i = 0; i < 100'000; ++i) {
    rich_shader shader{{.code = {load_ssbo<id>{{0}, id{0}, u32, {4}, {.host_bits = i}}}, .is_brief = true}};
    rewritten += kept(shader).rewritten;
    restarts += kept.kept_bytes() == 0 ? 1U : 0U;
    if (i % 64 == 0) most = std::max(most, heap_bytes());
  }
  CHECK(rewritten == 100'000);
  CHECK(restarts >= 2);
  CHECK(most > before + lowerer_memory_limit / 2);
  CHECK(most < before + lowerer_memory_limit + (1 << 20));
}
