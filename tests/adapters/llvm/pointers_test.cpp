// What a pointer's alignment, address space and origin mean for its accesses.
#include <regex>

#include "adapters/llvm/builds.hpp"

using namespace test;

namespace {

const char* const cuda_flags = "--cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_70";
const char* const hip_flags = "--cuda-device-only -nogpuinc -nogpulib --offload-arch=gfx90a";
const std::string gpu_kernel = "extern \"C\" __attribute__((global)) void run";

std::string lowered_text(const toolchain& tools, const std::string& source, const kernel_options& options) {
  const folder work;
  const finished done = lower_kernel(work, tools, source, options);
  CAPTURE(tools.bin, options.level, source, done.err);
  REQUIRE(done.status == 0);
  return work.read("lowered.ll");
}

// Of the loads and stores of floats.
words alignments_in(const std::string& text) {
  const std::regex access(R"((load|store|volatile) (<4 x float>|float)(,| [^a]).*, align (\d+))");
  words found;
  for (auto each = std::sregex_iterator(text.begin(), text.end(), access); each != std::sregex_iterator(); ++each)
    found.push_back(static_cast<std::uint32_t>(std::stoul((*each)[4])));
  return found;
}

}  // namespace

TEST_CASE("a buffer need be no more aligned than the source asks") {
  for_each_build(R"(
    typedef float quad __attribute__((ext_vector_type(4), aligned(4)));
    void run(SSBO quad* rows, UBO quad* scale, int i) { rows[i] = rows[0] * *scale; })",
                 "kernel.c", [](const kernel& lowered) {
                   const guarded_memory rows(bytes_of<float>({1, 2, 3, 4, 0, 0, 0, 0}), true, 4);
                   const guarded_memory scale(bytes_of<float>({5, 6, 7, 8}), true, 4);
                   lowered.bind("run.0", rows);
                   lowered.run(nullptr, scale.address(), 1);
                   CHECK(numbers_in<float>(rows.content()) == floats{1, 2, 3, 4, 5, 12, 21, 32});
                   CHECK(std::ranges::max(alignments_in(lowered.text())) == 4);
                 });
}

TEST_CASE("no access claims more alignment than its source, unless the buffers are said to have it") {
  const std::string source = R"(
    %pair = type { float, float }
    @gain = addrspace(5) global <4 x float> zeroinitializer, align 16
    define void @run(<4 x float> addrspace(1)* %rows, <4 x float> addrspace(2)* %u, %pair addrspace(1)* %pairs) {
      %a = load <4 x float>, <4 x float> addrspace(2)* %u, align 2
      %b = load <4 x float>, <4 x float> addrspace(5)* @gain, align 4
      store <4 x float> %a, <4 x float> addrspace(1)* %rows, align 1
      store <4 x float> %b, <4 x float> addrspace(1)* %rows, align 16
      %second = getelementptr %pair, %pair addrspace(1)* %pairs, i32 1, i32 1
      %across = bitcast float addrspace(1)* %second to %pair addrspace(1)*
      store volatile %pair zeroinitializer, %pair addrspace(1)* %across, align 8
      ret void
    })";
  for (const toolchain& tools : toolchains()) {
    const auto claims = [&](const std::string& more) {
      return alignments_in(
          lowered_text(tools, source, {.file = "kernel.ll", .pass = "shlower<uniform=5" + more + ">"}));
    };
    for (const char* more : {"", ";check-by-branch", ";unchecked"}) CHECK(claims(more) == words{2, 4, 1, 16, 4, 4});
    CHECK(claims(";buffer-alignment=16") == words{2, 4, 16, 16, 4, 16});
    CHECK(claims(";buffer-alignment=4") == words{2, 4, 4, 4, 4, 4});
  }
}

TEST_CASE("a generic pointer that comes from buffers is checked") {
  for_each_build(R"(
    kernel void run(global uint* a, global uint* b, int i) {
      generic uint* either = i & 1 ? (generic uint*)a : (generic uint*)b + 1;
      uint own[2] = {3, 4};
      generic uint* mine = own;
      either[i] = mine[i & 1];
    })",
                 "kernel.cl",
                 [](const kernel& lowered) {
                   const std::vector<words> before{{0, 0}, {0, 0}};
                   CHECK(run_with(lowered, before, nullptr, nullptr, 1) == std::vector<words>{{0, 4}, {0, 0}});
                   CHECK(run_with(lowered, before, nullptr, nullptr, 0) == std::vector<words>{{0, 0}, {0, 3}});
                   for (const int outside : {2, 3, -1, -2})
                     CHECK(run_with(lowered, before, nullptr, nullptr, outside) == before);
                 },
                 "-cl-std=CL2.0");
}

TEST_CASE("a CUDA kernel's arguments and variables are checked") {
  const std::string source = "__attribute__((device)) unsigned seen[2];" + gpu_kernel +
                             "(unsigned* out, int i) { unsigned own[2] = {5, 6}; out[i] = own[i & 1] + seen[i]++; }";
  for (const toolchain& tools : toolchains()) {
    for (const char* level : {"-O0", "-O2"}) {
      const std::string text = lowered_text(tools, source, {level, "kernel.cu", "shlower<ubo=4>", cuda_flags});
      const kernel lowered(tools, std::regex_replace(text, std::regex(R"("target-\w+"="[^"]*")"), ""),
                           {.file = "kernel.ll", .pass = "shlower<ubo=4>"});
      const guarded_memory seen(bytes_of({10, 20}), true);
      lowered.bind("seen", seen);
      CHECK(run_with(lowered, {{0, 0, 0}}, nullptr, 1)[0] == words{0, 26, 0});
      CHECK(run_with(lowered, {{0, 0, 0}}, nullptr, 2)[0] == words{0, 0, 5});
      CHECK(run_with(lowered, {{0, 0, 0}}, nullptr, 4)[0] == words{0, 0, 0});
      CHECK(numbers_in(seen.content()) == words{10, 21});
    }
  }
}

TEST_CASE("the lists and marks of a HIP module are no buffers") {
  for (const toolchain& tools : toolchains()) {
    for (const char* level : {"-O0", "-O2"}) {
      const std::string text =
          lowered_text(tools, "__attribute__((device)) int hits[3];" + gpu_kernel + "(int i) { hits[i] = 1; }",
                       {level, "kernel.hip", "shlower<ubo=4>", hip_flags});
      CHECK_CONTAINS(text, "!{!\"hits\", i32 16, i32 1}");
      CHECK(std::regex_search(text, std::regex(R"(!shlower_table = !\{!\d+\})")));
      CHECK_FALSE(contains(text.substr(text.find("define ")), "@hits"));
    }
  }
}

TEST_CASE("an access that may reach a buffer through an untraceable pointer is refused") {
  const std::string level = GENERATE("-O0", "-O2");
  const auto check = [&](const std::string& source, const std::string& file, const std::string& flags) {
    const std::string pass = contains(flags, "cuda") ? "shlower<ubo=4>" : "shlower<uniform=5>";
    CHECK_CONTAINS(refusal(source, {level, file, pass, flags}), "[unknown-use]");
  };
  for (const char* body : {"((generic int*)(ulong)p)[i] = 1;", "((generic int*)address)[i] = 1;",
                           "int own[9]; own[i] = 1; (i ? (generic int*)own : p)[address] = 2; *p = own[3];"})
    check(std::string("kernel void run(global int* p, ulong address, int i) {") + body + "}", "kernel.cl",
          "-target spir64 -cl-std=CL2.0");
  for (const char* flags : {cuda_flags, hip_flags}) {
    const std::string file = flags == cuda_flags ? "kernel.cu" : "kernel.hip";
    check("struct view { long n; float* first; };" + gpu_kernel + "(view v, int i) { v.first[i] = 1; }", file, flags);
    check(gpu_kernel + "(float** rows, int i) { rows[0][i] = 1; }", file, flags);
  }
  check("void run(SSBO int* p, int i) { *(int*)((unsigned long)p + i) = 1; }", "kernel.c", "");
  check("UNIFORM int u[4]; int run(int i) { return ((int*)(unsigned long)u)[i]; }", "kernel.c", "");
  check("SSBO int b[4]; int* volatile alias = (int*)b; void run(int i) { alias[i] = 1; }", "kernel.c", "");
}

TEST_CASE("a buffer's address may be compared and subtracted beside the host's own pointers") {
  for_each_build("void run(SSBO uint* p, uint** own, int i) { SSBO uint* q = p + i; **own = q - p; *q = q > p; }",
                 "kernel.c", [](const kernel& lowered) {
                   std::uint32_t distance = 0;
                   std::uint32_t* own = &distance;
                   CHECK(run_with(lowered, {{0, 0, 0}}, nullptr, &own, 2)[0] == words{0, 0, 1});
                   CHECK(distance == 2);
                 });
}

TEST_CASE("OpenCL's images and built-ins are refused by name, and only by their own pass") {
  const std::string images =
      "kernel void run(read_only image2d_t t, global float4* out) { *out = read_imagef(t, (int2)(1)); }";
  const std::string level = GENERATE("-O0", "-O2");
  for (const char* pass : {"shlower", "shlower<no-ssbo>"})
    CHECK_CONTAINS(refusal(images, {level, "kernel.cl", pass, "-target spir64"}), "the image functions of OpenCL");
  for (const toolchain& tools : toolchains()) {
    const std::string text = lowered_text(tools, images, {level, "kernel.cl", "shlower<no-images>", "-target spir64"});
    CHECK((contains(text, "read_imagef") && contains(text, "\"run.1\"") && !contains(text, "\"run.0\"")));
  }
  for (const std::string call : {"vstore2((int2)(1), 0, p)", "atomic_inc(p)"}) {
    CHECK_CONTAINS(
        refusal("kernel void run(global int* p) {" + call + ";}", {level, "kernel.cl", "shlower", "-target spir64"}),
        "a function that is built in or external");
  }
}

TEST_CASE("without lower_ssbo, nothing is refused or changed for an SSBO's sake") {
  const std::string source = R"(
    SSBO uint start = 5;
    UNIFORM uint gain = 2;
    __attribute__((noinline)) void scale(SSBO uint* p) { p[-1] *= gain; }
    void run(SSBO uint* p) { scale(p + 2); *(uint*)(unsigned long)p = ++start; })";
  for (const toolchain& tools : toolchains()) {
    std::array<std::uint32_t, 2> plain{0, 4};
    kernel(tools, source, {.pass = "shlower<no-ssbo;uniform=5>"}).run(plain.data());
    CHECK(plain == std::array<std::uint32_t, 2>{6, 8});
  }
}

TEST_CASE("a module that has only images can be lowered twice") {
  for (const toolchain& tools : toolchains()) {
    const std::string source =
        "float4 shlower_image_load_2d(int, int4); float4 run(int4 at) { return shlower_image_load_2d(0, at); }";
    CHECK_FALSE(contains(lowered_text(tools, source, {.pass = "shlower,shlower"}), "shlower_image"));
  }
}
