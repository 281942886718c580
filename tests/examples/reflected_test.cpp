#include <fstream>
#include <shlower/testing/conformance.hpp>

#include "reflected/adapter.hpp"
#include "reflected/ssbo_adapter.hpp"
#include "support/bytes.hpp"
#include "support/catch.hpp"

namespace {

using namespace flat;
namespace kit = shlower::testing;
using shlower::resource_kind;

// Knows only what the machine has, so an instruction that was not lowered is a fault.
struct interpreter {
  kit::machine& m;
  kit::state& io;
  std::vector<std::uint64_t> values{};

  void run(const Code& code) {
    for (const Instruction& each : code.instructions) values.push_back(std::visit(*this, each));
  }

  std::uint64_t at(Id id) const { return values.at(static_cast<std::size_t>(id)); }
  std::uint32_t word(Id id) const { return static_cast<std::uint32_t>(at(id)); }

  std::uint64_t operator()(const Constant& i) const { return i.bits; }
  std::uint64_t operator()(const Input& i) const {
    return (i.index % 8 < 4 ? io.inputs[i.index / 8].indices : io.inputs[i.index / 8].data)[i.index % 4];
  }
  std::uint64_t operator()(const Output& i) const { return io.outputs[i.index / 4][i.index % 4] = word(i.value); }
  std::uint64_t operator()(const Alu& i) const {
    if (i.of.lanes != 1) m.report("a vector");
    std::vector<kit::lanes> operands(i.operands.size());
    std::ranges::transform(i.operands, operands.begin(), [&](Id each) { return kit::lanes{at(each)}; });
    return kit::evaluate(i.op, i.of, i.source, operands)[0];
  }
  std::uint64_t operator()(const UboLoad& i) const { return m.load_ubo(i.buffer, word(i.offset), i.of)[0]; }
  std::uint64_t operator()(const BufferAddress& i) const { return m.ssbo_address(i.buffer); }
  std::uint64_t operator()(const BufferSize& i) const { return m.ssbo_size(i.buffer); }
  std::uint64_t operator()(const PageAddress& i) const { return kit::machine::page_address(i.which); }
  std::uint64_t operator()(const ImageWord& i) const { return m.image_word(i.image, i.word); }
  std::uint64_t operator()(const SamplerWord& i) const { return m.sampler_word(i.sampler, i.word); }
  std::uint64_t operator()(const GlobalLoad& i) const { return m.load(at(i.address), i.of)[0]; }
  std::uint64_t operator()(const GlobalAtomic& i) const {
    return m.atomic(i.op, at(i.address), shlower::u32, at(i.value), at(i.expected.value_or(i.value)));
  }
  std::uint64_t operator()(const TexelLoad& i) const { return m.load_texel(word(i.image), word(i.element))[i.channel]; }
  std::uint64_t operator()(const GlobalStore& i) const {
    m.store(at(i.address), i.of, {at(i.value)});
    return 0;
  }
  std::uint64_t operator()(const TexelStore& i) const {
    m.store_texel(word(i.image), word(i.element), {at(i.texel[0]), at(i.texel[1]), at(i.texel[2]), at(i.texel[3])});
    return 0;
  }
  std::uint64_t operator()(const auto& /*other*/) const {
    m.report("an instruction was not lowered");
    return 0;
  }
};

// One scalar of access `k`.
std::optional<Id> build_lane(Shader& s, const kit::program& source, std::uint32_t k, std::uint32_t lane) {
  Code& c = s.code;
  const kit::access& what = source.accesses[k];
  const auto input = [&](std::uint32_t index) { return c.add(Input{8 * k + index}); };
  const auto index = [&](kit::step step) {
    return step.is_dynamic ? input(step.number) : c.add(Constant{step.number});
  };
  if (what.action == kit::action::load_image)
    return c.add(ImageLoad{0, source.shape, input(0), input(1), input(2), lane});
  if (what.action == kit::action::sample_image)
    return c.add(ImageSample{0, source.shape, input(0), input(1), input(2), lane});
  if (what.action == kit::action::store_image) {
    if (lane == 0)
      c.add(ImageStore{0, source.shape, input(0), input(1), input(2), {input(4), input(5), input(6), input(7)}});
    return std::nullopt;
  }
  if (what.kind == resource_kind::uniform) {
    const Id words =
        c.add(Alu{shlower::alu_op::imul, shlower::u32, shlower::u32, {index(what.path[0]), c.add(Constant{4})}});
    return c.add(Uniform{what.path.size() > 1 ? what.path[1].number : lane, words});
  }

  Id pointer = c.add(Variable{what.kind, 0, &kit::root_layout(s.layouts, what.kind)});
  for (const kit::step step : what.path)
    pointer = step.is_dynamic ? c.add(Element{pointer, index(step)}) : c.add(Member{pointer, step.number});
  if (what.type.lanes > 1) pointer = c.add(Member{pointer, lane});
  if (what.action == kit::action::load) return c.add(Load{pointer});
  if (what.action == kit::action::length) return c.add(Length{pointer});
  if (what.action == kit::action::atomic) return c.add(Atomic{what.atomic, pointer, input(4), input(5)});
  c.add(Store{pointer, input(4 + lane)});
  return std::nullopt;
}

std::size_t lines_in(const std::string& file) {
  std::ifstream text(SHLOWER_SOURCE_DIR "/examples/reflected/" + file);
  return static_cast<std::size_t>(std::count(std::istreambuf_iterator<char>(text), {}, '\n'));
}

}  // namespace

TEST_CASE("a host with no vectors and no branches conforms") {
  for (const kit::conformance_case& each : kit::conformance_cases()) {
    Shader s;
    for (std::uint32_t k = 0; k < each.shader.accesses.size(); ++k) {
      for (std::uint32_t lane = 0; lane < each.shader.accesses[k].type.lanes; ++lane) {
        if (const auto result = build_lane(s, each.shader, k, lane)) s.code.add(Output{4 * k + lane, *result});
      }
    }
    REQUIRE(shlower::lower(s, shlower::lower_references{}, shlower::lower_uniforms{4}, shlower::lower_ssbo{},
                           shlower::lower_images{shlower::cdna_images}));
    CHECK_EMPTY(each.check([&](kit::state& io) {
      kit::run_on_machine(io, shlower::cdna_images, 1, [&](kit::machine& m) { interpreter{m, io}.run(s.code); });
    }));
  }
}

TEST_CASE("the short adapter lowers SSBOs") {
  Code c;
  const Id offset = c.add(BufferLoad{0, c.add(Constant{4}), shlower::u32});
  c.add(BufferStore{0, offset, c.add(Constant{7}), shlower::u32});
  c.add(Output{0, c.add(BufferAtomic{shlower::atomic_op::add, 0, offset, offset, {}})});
  c.add(Output{1, c.add(BufferLoad{0, c.add(Constant{0xFFFFFFFC}), shlower::u32})});
  REQUIRE(shlower::lower(c, shlower::lower_ssbo{}));

  kit::machine m;
  m.ssbos[0] = test::bytes_of({1, 8, 2});
  kit::state io{.outputs = {{{9, 9}}}};
  interpreter{m, io}.run(c);
  CHECK_EMPTY(m.fault);
  CHECK(io.outputs[0] == kit::words4{7, 0});
  CHECK(test::numbers_in(m.ssbos[0]) == test::words{1, 8, 15});
}

TEST_CASE("a diagnostic shows the instruction as reflection prints it") {
  Code c;
  c.add(BufferLoad{3, c.add(Input{0}), shlower::u32});
  const shlower::result refused = shlower::lower(c, shlower::lower_ssbo{shlower::bounds_check::branch});
  CHECK_CONTAINS(refused.diagnostics.at(0).text(), "[missing-capability] BufferLoad(3, %0, ");
  CHECK(c.instructions.size() == 2);
}

TEST_CASE("the adapters are as short as the docs say") {
  CHECK(lines_in("ssbo_adapter.hpp") - 1 < 60);
  CHECK(lines_in("adapter.hpp") - 1 < 200);
}
