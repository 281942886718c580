// Times the `opt` plugin by LLVM's own pass timer, beside the verifier, which visits each instruction once.
#include <cstdio>
#include <iostream>
#include <memory>
#include <regex>
#include <sstream>

#include "race.hpp"
#include "support/process.hpp"
#include "workloads.hpp"

namespace {

using bench::target;
using bench::workload;

// Offsets and loose uniforms have no place in LLVM, so those accesses are left out.
class module_text {
 public:
  explicit module_text(const bench::shape& wanted) {
    text_ << "%light = type {<4 x float>, [4 x <4 x float>], [3 x <4 x float>], [4 x <4 x float>]}\n"
          << "@lights = external addrspace(2) global [0 x %light]\n@shared = addrspace(3) global <4 x float> undef\n"
          << "declare <4 x float> @shlower_image_load_2d(i32, <4 x i32>)\ndeclare void @shlower_image_store_2d(i32, <4 "
             "x i32>, <4 x float>)\n"
          << "declare <4 x float> @shlower_image_sample_2d(i32, i32, <4 x float>)\n";
    for (int slot = 0; slot < 4; ++slot)
      text_ << "@particles" << slot << " = external addrspace(1) global [0 x [2 x <4 x float>]]\n";
    text_ << "define void @run(i32 %i, <4 x i32> %at, <4 x float> %v0) {\nb0:\n";
    std::uint32_t block = 0;
    const auto group = [&](std::uint32_t number, bool is_branch, auto&& add_accesses) {
      if (!is_branch) return add_accesses();
      const std::string before = acc_;
      const std::string condition = value() << "icmp ne i32 %i, " << number;
      text_ << "\nbr i1 " << condition << ", label %b" << block + 1 << ", label %b" << block + 2 << "\nb" << block + 1
            << ":\n";
      add_accesses();
      text_ << "\nbr label %b" << block + 2 << "\nb" << block + 2 << ":\n";
      acc_ = value() << "phi <4 x float> [" << acc_ << ", %b" << block + 1 << "], [" << before << ", %b" << block
                     << "]";
      block += 2;
    };
    wanted.for_each_group(group, [&](const bench::access& each) { add(each); });
    text_ << "\nstore <4 x float> " << acc_ << ", <4 x float> addrspace(3)* @shared\nret void\n}\n";
  }

  std::string str() const { return text_.str(); }

 private:
  // Takes the rest of an instruction, and converts to its name.
  struct definition {
    std::ostream& out;
    std::string name;

    definition& operator<<(const auto& part) {
      out << part;
      return *this;
    }
    operator std::string() const { return name; }  // NOLINT(google-explicit-constructor)
  };

  definition value() {
    const std::string name = "%v" + std::to_string(++count_);
    return {text_ << '\n' << name << " = ", name};
  }

  std::string pointer(const bench::access& each) {
    std::string index = std::to_string(each.index);
    if (each.adds_invocation) index = value() << "add i32 %i, " << index;
    if (each.target == target::light) {
      return "<4 x float> addrspace(2)* " +
             std::string(value() << "getelementptr [0 x %light], [0 x %light] addrspace(2)* @lights, i32 0, i32 "
                                 << index << ", i32 " << 1 + each.member % 3 << ", i32 " << each.inner);
    }
    return "<4 x float> addrspace(1)* " +
           std::string(
               value() << "getelementptr [0 x [2 x <4 x float>]], [0 x [2 x <4 x float>]] addrspace(1)* @particles"
                       << each.slot << ", i32 0, i32 " << index << ", i32 " << each.member);
  }

  void add(const bench::access& each) {
    if (each.target < target::light) return;
    const bool is_image = each.target >= target::texel;
    const std::string place = is_image ? "i32 " + std::to_string(each.slot) : pointer(each);
    if (each.is_store) {
      if (is_image)
        text_ << "\ncall void @shlower_image_store_2d(" << place << ", <4 x i32> %at, <4 x float> " << acc_ << ")";
      if (!is_image) text_ << "\nstore <4 x float> " << acc_ << ", " << place;
      return;
    }
    definition loaded = value();
    if (!is_image) loaded << "load <4 x float>, " << place;
    if (each.target == target::texel)
      loaded << "call <4 x float> @shlower_image_load_2d(" << place << ", <4 x i32> %at)";
    if (each.target == target::sample)
      loaded << "call <4 x float> @shlower_image_sample_2d(" << place << ", i32 0, <4 x float> " << acc_ << ")";
    acc_ = value() << "fadd <4 x float> " << acc_ << ", " << loaded.name;
  }

  std::ostringstream text_;
  std::uint32_t count_ = 0;
  std::string acc_ = "%v0";
};

// Seconds for an access, in the pass whose name has `pass` in it.
bench::contender timed(const std::shared_ptr<test::folder>& work, const std::string& file, std::uint32_t accesses,
                       const std::string& pipeline, const std::string& pass) {
  return [=] {
    const test::finished done = work->run("'" SHLOWER_OPT "' -load-pass-plugin '" SHLOWER_PLUGIN "' -passes='" +
                                          pipeline + "' -disable-verify -disable-output -time-passes " + file);
    std::smatch found;
    if (!std::regex_search(done.err, found, std::regex(R"(([0-9.]+) \( *[0-9.]+%\) +[^0-9\n]*)" + pass)))
      throw std::runtime_error(done.err);
    return std::stod(found[1]) / accesses;
  };
}

}  // namespace

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  const auto work = std::make_shared<test::folder>();
  for (const workload kind : {workload::references, workload::robust, workload::images}) {
    const std::string name(name_of(kind));
    work->write(name + "-small.ll", module_text({kind, 1000}).str());
    work->write(name + "-large.ll", module_text({kind, 100000}).str());
    bench::race("growth llvm " + name,
                {timed(work, name + "-small.ll", 1000, "shlower", "lowering"),
                 timed(work, name + "-large.ll", 100000, "shlower", "lowering"),
                 timed(work, name + "-large.ll", 100000, "verify", "VerifierPass")},
                3, [=](const std::vector<double>& seconds) {
                  std::printf("growth llvm %s per_access=%.2f ns=%.0f verifier_ns=%.0f\n", name.c_str(),
                              seconds[1] / seconds[0], seconds[0] * 1e9, seconds[2] * 1e9);
                });
  }
  bench::run_races();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "llvm-bench: error: " << error.what() << '\n';
  return 1;
}
