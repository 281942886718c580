// Intrinsics, and atomics on real threads.
#include <map>
#include <sstream>
#include <thread>

#include "adapters/llvm/kernel.hpp"
#include "support/catch.hpp"
#include "support/reference_alu.hpp"

using namespace test;
using shlower::alu_op;

TEST_CASE("intrinsics are expanded") {
  const std::vector<std::pair<std::string, alu_op>> intrinsics{
      {"ctlz", alu_op::clz},          {"cttz", alu_op::ctz},          {"uadd.sat", alu_op::uadd_sat},
      {"sadd.sat", alu_op::sadd_sat}, {"usub.sat", alu_op::usub_sat}, {"ssub.sat", alu_op::ssub_sat}};
  const unsigned width = GENERATE(8U, 16U, 32U, 64U);
  const std::string type = "i" + std::to_string(width);
  std::ostringstream declarations;
  std::ostringstream body;
  body << "define void @run(i64 %x, i64 %y, i64* %out) {\n %a = " << (width == 64 ? "bitcast" : "trunc")
       << " i64 %x to " << type << "\n %b = " << (width == 64 ? "bitcast" : "trunc") << " i64 %y to " << type << '\n';
  for (std::size_t i = 0; i < intrinsics.size(); ++i) {
    const bool unary = is_unary(intrinsics[i].second);
    const std::string callee = (type + " @llvm.").append(intrinsics[i].first).append("." + type);
    declarations << "declare " << callee << "(" << type << ", " << (unary ? "i1" : type) << ")\n";
    body << "%r" << i << " = call " << callee << "(" << type << " %a, " << (unary ? "i1 false" : type + " %b")
         << ")\n%w" << i << " = " << (width == 64 ? "bitcast " : "zext ") << type << " %r" << i << " to i64\n%p" << i
         << " = getelementptr i64, i64* %out, i64 " << i << "\nstore i64 %w" << i << ", i64* %p" << i << '\n';
  }
  for (const toolchain& tools : toolchains()) {
    const kernel lowered(tools, declarations.str() + body.str() + "ret void\n}",
                         {.level = "-O0", .file = "kernel.ll", .pass = "shlower<alu>"});
    CHECK_FALSE(contains(lowered.text(), (".sat." + type).append("(" + type).append(" %")));
    CHECK_FALSE(contains(lowered.text(), "i1 false)"));
    const std::uint64_t all = UINT64_MAX >> (64 - width);
    const std::vector<std::uint64_t> edges{0, 1, 100, all / 2, all / 2 + 1, all - 99, all};
    for (std::size_t pair = 0; pair < edges.size() * edges.size(); ++pair) {
      const std::uint64_t a = edges[pair % edges.size()];
      const std::uint64_t b = edges[pair / edges.size()];
      std::array<std::uint64_t, 6> found{};
      lowered.run(a, b, found.data());
      for (std::size_t i = 0; i < found.size(); ++i)
        CHECK(found[i] == reference_integer(intrinsics[i].second, width, a, b));
    }
  }
}

TEST_CASE("conversions of halves are expanded") {
  for (const toolchain& tools : toolchains()) {
    const kernel lowered(tools, R"(
      declare float @llvm.convert.from.fp16.f32(i16)
      define void @run(float* %number, i16* %half) {
        %given = load float, float* %number
        %narrow = fptrunc float %given to half
        %bits = bitcast half %narrow to i16
        store i16 %bits, i16* %half
        %wide = call float @llvm.convert.from.fp16.f32(i16 %bits)
        store float %wide, float* %number
        ret void
      })",
                         {.level = "-O0", .file = "kernel.ll", .pass = "shlower<alu>"});
    CHECK_FALSE(contains(lowered.text(), "fptrunc"));
    CHECK(std::ranges::all_of(half_boundaries(), [&](std::pair<float, std::uint32_t> each) {
      std::uint16_t half = 0;
      lowered.run(&each.first, &half);
      return half == each.second && each.first == reference_half(half);
    }));
  }
}

TEST_CASE("atomics from compare-and-swap give the right totals on threads") {
  for (const toolchain& tools : toolchains()) {
    const bool has_all = !tools.bin.ends_with("14/bin");
    const kernel lowered(tools,
                         std::string(R"(
      @sum = external addrspace(1) global float
      @most = external addrspace(1) global float
      @up = external addrspace(1) global i32
      @down = external addrspace(1) global i32
      define void @run(float %number) {
        atomicrmw fadd float addrspace(1)* @sum, float 0.5 monotonic
      )") +
                             (has_all ? R"(
        atomicrmw fmax float addrspace(1)* @most, float %number seq_cst
        atomicrmw uinc_wrap i32 addrspace(1)* @up, i32 999982 acq_rel
        atomicrmw udec_wrap i32 addrspace(1)* @down, i32 999982 release
      )"
                                      : "") +
                             "ret void\n}",
                         {.level = "-O0", .file = "kernel.ll", .pass = "shlower<atomics>"});
    CHECK_FALSE(contains(lowered.text(), "atomicrmw"));
    std::map<std::string, guarded_memory> cells;
    for (const char* name : {"sum", "most", "up", "down"}) {
      const guarded_memory& cell = cells.try_emplace(name, bytes(4), true).first->second;
      if (lowered.has(name)) lowered.bind(name, cell);
    }
    auto* const entry = reinterpret_cast<void (*)(float)>(lowered.global("run"));
    std::array<std::thread, 4> threads;
    for (std::thread& each : threads) {
      each = std::thread([&] {
        for (int i = 0; i < 300000; ++i) entry(static_cast<float>(i));
      });
    }
    for (std::thread& each : threads) each.join();
    CHECK(numbers_in<float>(cells.at("sum").content()) == floats{600000});
    if (!has_all) continue;
    CHECK(numbers_in<float>(cells.at("most").content()) == floats{299999});
    CHECK(numbers_in(cells.at("up").content()) == words{1200000 % 999983});
    CHECK(numbers_in(cells.at("down").content()) == words{999983 - 1200000 % 999983});
  }
}

TEST_CASE("a compare-and-swap loop in a pixel shader ends in helper lanes") {
  const std::string convention = GENERATE("amdgpu_ps", "amdgpu_cs");
  for (const toolchain& tools : toolchains()) {
    const folder work;
    const finished done = lower_kernel(work, tools,
                                       R"(
      target triple = "amdgcn--amdpal"
      @sum = external addrspace(1) global float
      define )" + convention + R"( void @run() {
        atomicrmw fadd float addrspace(1)* @sum, float 0.5 monotonic
        ret void
      })",
                                       {.file = "kernel.ll", .pass = "shlower<atomics>"});
    INFO(done.err);
    REQUIRE(done.status == 0);
    const std::string text = work.read("lowered.ll");
    CHECK_CONTAINS(text, "cmpxchg");
    CHECK(contains(text, "call i1 @llvm.amdgcn.live.mask()") == (convention == "amdgpu_ps"));
  }
}
