#include "adapters/llvm/builds.hpp"

using namespace test;

TEST_CASE("an OpenCL loop that runs past both of its buffers") {
  for_each_build(
      "kernel void run(global uint* out, global const uint* in, constant uint* scale, int n) { for (int i = -3; i < n; "
      "++i) out[i] = in[i] * scale[1] + 1; }",
      "kernel.cl", [](const kernel& lowered) {
        alignas(16) const std::array<std::uint32_t, 2> scale{0, 10};
        const auto after = run_with(lowered, {words(21), {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13}}, nullptr, nullptr,
                                    scale.data(), 5000);
        CHECK(after[0] == words{11, 21, 31, 41, 51, 61, 71, 81, 91, 101, 111, 121, 131, 1, 1, 1, 1, 1, 1, 1, 1});
      });
}

TEST_CASE("pointers that advance, and that may lead into either of two buffers") {
  for_each_build(
      R"(
    void run(SSBO uint* a, SSBO uint* b, uint n) {
      SSBO uint* from = a[0] & 1 ? a + 1 : b;
      SSBO uint* to = b + 2;
      #pragma clang loop vectorize(disable)
      while (n-- && from != to) { *to++ += *from; from = *from == 7 ? b : from + 1; }
    })",
      "kernel.c", [](const kernel& lowered) {
        CHECK(run_with(lowered, {{1, 5, 7}, {100, 200, 0, 0, 0, 0}}, nullptr, nullptr, 9999)[1] ==
              words{100, 200, 5, 7, 100, 200});
        CHECK(run_with(lowered, {{1, 5}, {100, 200, 1, 1, 1}}, nullptr, nullptr, 9999)[1] == words{100, 200, 6, 1, 1});
      });
}

TEST_CASE("struct copies, and copies and fills of run-time length") {
  for_each_build(R"(
    struct Big { uint v[40]; };
    struct Odd { char c[3]; };
    void run(SSBO struct Big* out, SSBO struct Big* in, uint bytes) {
      struct Big local = in[0];
      local.v[bytes] = 99;
      out[0] = local;
      out[1] = in[1];
      ((SSBO struct Odd*)out)[0] = ((SSBO struct Odd*)in)[4];
      __builtin_memset(&out[0].v[1], 0x11, bytes);
      __builtin_memcpy(&out[0].v[20], &in[0].v[40 - 1], 4 * bytes);
    })",
                 "kernel.c", [](const kernel& lowered) {
                   const words in = numbers_in(offsets(42 * 4));
                   words expected(in.begin(), in.end());
                   expected.resize(44);
                   expected[0] = 12;
                   expected[1] = 0x11111111;
                   expected[2] = 0x11;
                   expected[5] = 99;
                   std::ranges::copy(words{156, 160, 164, 0, 0}, expected.begin() + 20);
                   CHECK(run_with(lowered, {words(44, 7), in}, nullptr, nullptr, 5)[0] == expected);
                 });
}

TEST_CASE("loose uniforms keep their initializers, and volatile and ordering survive") {
  for_each_build(R"(
    UNIFORM char small = 3;
    UNIFORM struct { short s; double d; uint list[3]; } big = {-2, 0.5, {10, 20, 30}};
    void run(SSBO uint* out, UNIFORM uint* given, int i) {
      out[0] = small + big.s + big.list[i] + given[1];
      *(volatile SSBO uint*)&out[1] = big.d * 8;
      uint expected = 7;
      out[3] = __atomic_compare_exchange_n(&out[2], &expected, 9, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    })",
                 "kernel.c", [](const kernel& lowered) {
                   lowered.write_uniform("run.1", bytes_of({0, 1000}));
                   CHECK(run_with(lowered, {{0, 0, 7, 0}}, nullptr, nullptr, 2)[0] == words{1031, 4, 9, 1});
                   CHECK_CONTAINS(lowered.text(), "store volatile");
                   CHECK_CONTAINS(lowered.text(), "acq_rel acquire");
                   CHECK_FALSE(contains(lowered.text(), "@big ="));
                 });
}

TEST_CASE("whole aggregates, and a global behind constant expressions") {
  const std::string source = R"(
    %S = type { i8, [2 x float], <2 x i32> }
    @b = external addrspace(1) global [3 x %S]
    define void @run(i1 %first) {
      %from = select i1 %first, %S addrspace(1)* getelementptr ([3 x %S], [3 x %S] addrspace(1)* @b, i32 0, i32 1),
                                %S addrspace(1)* getelementptr ([3 x %S], [3 x %S] addrspace(1)* @b, i32 0, i32 2)
      %whole = load %S, %S addrspace(1)* %from
      store %S %whole, %S addrspace(1)* getelementptr ([3 x %S], [3 x %S] addrspace(1)* @b, i32 0, i32 0)
      ret void
    })";
  for (const toolchain& tools : toolchains()) {
    const kernel lowered(tools, source, {.file = "kernel.ll"});
    for (const bool first : {true, false}) {
      const guarded_memory buffer(offsets(48), true);
      lowered.bind("b", buffer);
      lowered.run(first);
      const words after = numbers_in(buffer.content());
      CHECK(words(after.begin(), after.begin() + 6) ==
            (first ? words{24, 28, 32, 12, 40, 44} : words{0, 0, 0, 12, 0, 0}));
    }
    CHECK_FALSE(contains(lowered.text(), "@b ="));
  }
}

TEST_CASE("an index that is poison stays inside its buffer, also once the optimizer has seen it") {
  const std::string source = R"(
    define void @run(i32 addrspace(1)* %out, i32 %i) {
      %large = or i32 %i, 1073741824
      %overflow = shl nuw i32 %large, 2
      %unset = add i32 undef, %i
      %first = getelementptr i32, i32 addrspace(1)* %out, i32 %overflow
      %second = getelementptr i32, i32 addrspace(1)* %out, i32 %unset
      %third = getelementptr i32, i32 addrspace(1)* %out, i32 poison
      %x = load volatile i32, i32 addrspace(1)* %first
      %y = load volatile i32, i32 addrspace(1)* %second
      %z = load volatile i32, i32 addrspace(1)* %third
      store i32 7, i32 addrspace(1)* %out
      ret void
    })";
  const std::string pass = GENERATE("shlower,default<O2>", "shlower<check-by-branch>,default<O2>");
  for (const toolchain& tools : toolchains())
    CHECK(run_with(kernel(tools, source, {.file = "kernel.ll", .pass = pass}), {{1, 2}}, nullptr, 1 << 20)[0] ==
          words{7, 2});
}

TEST_CASE("references can be lowered alone, and lowering twice changes nothing more") {
  const std::string source = "void run(SSBO uint* a, SSBO uint* b, int i) { (i ? a : b)[i] += 5; }";
  for (const toolchain& tools : toolchains()) {
    alignas(16) std::array<std::uint32_t, 4> plain{1, 2};
    kernel(tools, source, {.pass = "shlower<no-ssbo>"}).run(plain.data(), nullptr, 1);
    CHECK(plain[1] == 7);
    CHECK(run_with(kernel(tools, source, {.pass = "shlower,shlower"}), {{1, 2}, {3}}, nullptr, nullptr, 0)[1] ==
          words{8});
  }
}

TEST_CASE("a lowered function, and each call to it, loses its stated memory effects") {
  const std::string source =
      "SSBO uint a[4]; __attribute__((pure, noinline)) uint get(int i) { return a[i]; } uint run(int i) { return "
      "get(i); }";
  for (const toolchain& tools : toolchains()) {
    const std::string text = kernel(tools, source).text();
    for (const char* effect : {"readonly", "memory(read"}) CHECK_FALSE(contains(text, effect));
  }
}

TEST_CASE("a kernel with images compiles for GPUs that have no image instructions") {
  const std::string source = R"(
    float4 shlower_image_sample_2d_array(int image, int sampler, float4 at);
    void shlower_image_store_2d(int image, int4 at, float4 texel);
    kernel void run(global float4* points, constant float* gain, int i) {
      points[i] = shlower_image_sample_2d_array(i, 0, points[i]) * gain[i];
      shlower_image_store_2d(1, (int4)(i), points[0]);
    })";
  struct target {
    const char* clang;
    const char* llc;
    const char* store;
  };
  for (const toolchain& tools : toolchains()) {
    for (const target& gpu :
         {target{"-target nvptx64-nvidia-cuda", "-mcpu=sm_70", "st.global"},
          target{"-target amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib", "-mcpu=gfx90a", "global_store"}}) {
      const folder work;
      work.write("kernel.cl", source);
      const finished done = work.run(tools.bin + "/clang -O2 -S -emit-llvm " + gpu.clang + " kernel.cl -o - | " +
                                     tools.bin + "/opt -load-pass-plugin '" + tools.plugin +
                                     "' -passes='shlower<ssbo=1;ubo=4>,verify' | " + tools.bin + "/llc " + gpu.llc);
      INFO(done.err);
      CHECK(done.status == 0);
      CHECK_CONTAINS(done.out, gpu.store);
      CHECK_CONTAINS(done.out, "shlower_table");
      CHECK_FALSE(contains(done.out, "shlower_image"));
    }
  }
}

TEST_CASE("what cannot be checked is refused") {
  CHECK_CONTAINS(refusal("void f(SSBO int*); void run(SSBO int* a) { f(a); }"),
                 "SSBO run.0: it is passed to a function");
  CHECK_CONTAINS(refusal("void run(SSBO int* a, SSBO int** leak) { *leak = a; }"), "its pointer is stored in memory");
  CHECK_CONTAINS(refusal("void run(SSBO int** p) { **p = 1; }"), "does not come from a global or a kernel's argument");
  CHECK_CONTAINS(refusal("void run(SSBO int* a) { *(volatile int*)a = 1; }", {.level = "-O0"}), "[unknown-use]");
  CHECK_CONTAINS(refusal("SSBO int a = 1; void run() { ++a; }"), "it has an initializer");
  CHECK_CONTAINS(refusal("int run(UNIFORM int* u, int i) { return u[i]; }"), "its size is not known");
  CHECK_CONTAINS(refusal("int shlower_image_load_2d(int); int run() { return shlower_image_load_2d(0); }"),
                 "no image function of this name and type");
  const std::string levels = "int shlower_image_levels_2d(int); int run() { return shlower_image_levels_2d(0); }";
  CHECK_CONTAINS(refusal(levels, {.flags = "-ffp-model=strict"}), "strict floats");
  for (const std::string call : {"shlower_image_levels_2d(0)", "shlower_buffer_size(a)"}) {
    CHECK_CONTAINS(refusal("int shlower_image_levels_2d(int); int shlower_buffer_size(SSBO void*); void tidy(int*);"
                           "int run(SSBO int* a) { __attribute__((cleanup(tidy))) int x; return " +
                               call + "; }",
                           {.flags = "-fexceptions"}),
                   "throw");
  }
  CHECK_CONTAINS(refusal("void run() {}", {.pass = "shlower<ubo=1>"}), "[invalid-option]");
  CHECK_CONTAINS(refusal("void run() {}", {.pass = "shlower<fast>"}), "shlower has no option 'fast'");
}
