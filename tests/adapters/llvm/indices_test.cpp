// An access is in range only if its exact offset is. The buffers lie between guard pages.
#include <random>
#include <sstream>

#include "adapters/llvm/builds.hpp"
#include "support/index_cases.hpp"

using namespace test;

namespace {

using form = nested_type::form;

// Each step is a GEP of its own, and some pass through a select, a phi or a variable.
class kernel_writer {
 public:
  kernel_writer(const index_case& all, unsigned seed) : all_(all), random_(seed) {}

  std::string text() {
    for (std::size_t i = 0; i < all_.accesses.size(); ++i) write(all_.accesses[i], i);
    return "define void @run(" + pointer_to(all_.types.size() - 1) +
           " %buffer, i64* %inputs, i32* %results, i1 %yes) {\n" + out_.str() + "ret void\n}";
  }

 private:
  static std::string integer(unsigned bits) { return "i" + std::to_string(bits); }

  // Each member of a struct follows its padding.
  std::string name_of(std::size_t type) const {
    const nested_type& of = all_.types[type];
    if (of.kind == form::word) return "i32";
    const std::string repeated = std::to_string(of.count) + " x " + name_of(of.parts[0]);
    if (of.kind != form::structure) return of.kind == form::vector ? "<" + repeated + ">" : "[" + repeated + "]";
    std::string members;
    for (std::uint32_t i = 0, end = 0; i < of.parts.size(); end = of.offsets[i] + all_.types[of.parts[i]].size, ++i)
      members += (i == 0 ? "[" : ", [") + std::to_string(of.offsets[i] - end) + " x i8], " + name_of(of.parts[i]);
    return "<{" + members + "}>";
  }
  std::string pointer_to(std::size_t type) const { return name_of(type) + " addrspace(1)*"; }

  std::string value(const auto&... parts) {
    std::string made = "%v" + std::to_string(count_++);
    ((out_ << made << " = ") << ... << parts) << '\n';
    return made;
  }

  std::string index_of(const index_step& step) {
    if (all_.types[step.from].kind == form::structure) return "i32 " + std::to_string(2 * step.member + 1);
    const std::string of = integer(step.bits) + " ";
    if (!step.input) return of + std::to_string(step.constant);
    std::string index = value("load i64, i64* ", value("getelementptr i64, i64* %inputs, i32 ", *step.input));
    if (step.bits < 64) index = value("trunc i64 ", index, " to ", of);
    if (step.constant != 0) index = value("add ", of, index, ", ", step.constant);
    if (step.widened == index_step::widening::none) return of + index;
    return "i64 " + value(step.widened == index_step::widening::with_sign ? "sext " : "zext ", of, index, " to i64");
  }

  std::string merged(const std::string& pointer, const std::string& of) {
    switch (random_() % 12) {
      case 0: return value("select i1 %yes, ", of, " ", pointer, ", ", of, " null");
      case 1: {
        const std::string variable = value("alloca ", of);
        out_ << "store " << of << " " << pointer << ", " << of << "* " << variable << '\n';
        return value("load ", of, ", ", of, "* ", variable);
      }
      case 2: {
        const std::string label = "b" + std::to_string(count_);
        out_ << "br label %" << label << '\n' << label << ": br label %" << label << ".next\n" << label << ".next:\n";
        return value("phi ", of, " [", pointer, ", %", label, "]");
      }
      default: return pointer;
    }
  }

  void write(const indexed_access& access, std::size_t number) {
    std::string pointer = "%buffer";
    for (const index_step& step : access.path) {
      const std::string index = index_of(step);
      pointer = merged(value("getelementptr inbounds ", name_of(step.from), ", ", pointer_to(step.from), " ", pointer,
                             ", i32 0, ", index),
                       pointer_to(step.to));
    }
    const std::size_t type = access.path.back().to;
    const std::uint32_t lanes = all_.types[type].count;
    const std::string of = name_of(type);
    const std::string place = pointer_to(type) + " " + pointer;
    const std::string result = value("getelementptr i32, i32* %results, i32 ", number);
    std::string data = value("load i32, i32* ", result);
    if (access.kind == indexed_access::action::store) {
      std::string whole = "undef";
      for (std::uint32_t i = 0; i < lanes; ++i)
        whole = value("insertelement ", of, " ", whole, ", i32 ", data, ", i32 ", i);
      out_ << "store " << of << " " << (lanes == 0 ? data : whole) << ", " << place << ", align 4\n";
      return;
    }
    data = access.kind == indexed_access::action::add ? value("atomicrmw add ", place, ", i32 ", data, " monotonic")
                                                      : value("load ", of, ", ", place, ", align 4");
    if (lanes != 0) data = value("extractelement ", of, " ", data, ", i32 ", lanes - 1);
    out_ << "store i32 " << data << ", i32* " << result << '\n';
  }

  const index_case& all_;
  std::mt19937 random_;
  std::ostringstream out_;
  unsigned count_ = 0;
};

}  // namespace

TEST_CASE("nested layouts and extreme indices agree with exact arithmetic") {
  const std::array passes{"shlower", "shlower<check-by-branch>", "shlower,default<O2>"};
  for (unsigned seed = 0; seed < 60; ++seed) {
    const index_case all(seed, index_case::negative_index::steps_back);
    const toolchain tools = toolchains()[seed % toolchains().size()];
    const std::string source = kernel_writer(all, seed).text();
    CAPTURE(seed, tools.bin);
    const kernel lowered(tools, source, {.file = "kernel.ll", .pass = passes[seed % 3]});
    const guarded_memory buffer(bytes_of(all.buffer), seed / 6 % 2 == 0);
    lowered.bind("run.0", buffer);
    words results = all.results;
    for (std::size_t round = 0; round < index_case::rounds; ++round)
      lowered.run(nullptr, all.inputs.data() + round * all.inputs_per_round, &results[round * all.accesses.size()],
                  true);
    CHECK(buffer.is_intact());
    all.check(buffer.content(), bytes_of(results));
  }
}

TEST_CASE("an offset does not wrap, be it constant, computed, or reached in many steps") {
  for_each_build(R"(
    void run(SSBO uint* p, int one, long step) {
      p[0] = p[(1L << 30) + 5];
      p[1] = p[(one << 30) + 5];
      p[((long)one << 32) + 2] = 9;
      SSBO uint* far = p + 3;
      #pragma clang loop unroll(disable) vectorize(disable)
      for (int i = 0; i < 4 * one; ++i) { far += step; __atomic_fetch_add(far, 1, __ATOMIC_RELAXED); }
    })",
                 "kernel.c",
                 [](const kernel& lowered) {
                   for (const std::int64_t step : {1LL << 28, 1LL << 60, -(1LL << 60)})
                     CHECK(run_with(lowered, {{1, 2, 3, 4, 5, 6}}, nullptr, 1, step)[0] == words{0, 0, 3, 4, 5, 6});
                 },
                 "-fwrapv");
}

// Each takes 2^30 rounds, so it is built in one way only.
TEST_CASE("the length of a copy is not cut to 32 bits") {
  const std::string length = GENERATE("4 * words", "(1L << 32) + 4");
  const kernel lowered(toolchains().back(),
                       "void run(SSBO uint* p, unsigned long words) { __builtin_memset(p + 1, 0x11, " + length + "); }",
                       {.pass = "shlower<check-by-branch>,default<O2>"});
  CHECK(run_with(lowered, {{1, 2, 3}}, nullptr, (1ULL << 30) + 1)[0] == words{1, 0x11111111, 0x11111111});
}
