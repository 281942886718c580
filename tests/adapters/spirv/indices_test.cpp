// An access is in range only if its exact offset is.
#include <sstream>

#include "support/catch.hpp"
#include "support/index_cases.hpp"
#include "support/spirv.hpp"

using namespace test;

namespace {

using form = nested_type::form;

class module_writer {
 public:
  explicit module_writer(const index_case& all) : all_(all) {}

  std::string text() {
    for (std::size_t type = 0; type < all_.types.size(); ++type) declare(type);
    const std::string inputs = value("OpIMul %u32 %round ", constant(32, all_.inputs_per_round));
    const std::string results = value("OpIMul %u32 %round ", constant(32, all_.accesses.size()));
    for (std::size_t i = 0; i < all_.accesses.size(); ++i)
      write(all_.accesses[i], inputs,
            value("OpAccessChain %p0 %results %zero ", value("OpIAdd %u32 ", results, " ", constant(32, i))));
    const std::string rounds = constant(32, index_case::rounds);
    const std::string block = std::to_string(all_.types.size() - 1);
    return R"(OpCapability Shader OpCapability Int8 OpCapability Int16 OpCapability Int64
      OpMemoryModel Logical GLSL450
      OpEntryPoint GLCompute %main "main" %buffer %inputs %results OpExecutionMode %main LocalSize 1 1 1
      OpDecorate %buffer DescriptorSet 0 OpDecorate %buffer Binding 0
      OpDecorate %inputs DescriptorSet 0 OpDecorate %inputs Binding 1
      OpDecorate %results DescriptorSet 0 OpDecorate %results Binding 2
      OpDecorate %longs ArrayStride 8 OpDecorate %Inputs Block OpMemberDecorate %Inputs 0 Offset 0
      OpDecorate %words ArrayStride 4 OpDecorate %Results Block OpMemberDecorate %Results 0 Offset 0
      OpDecorate %t)" +
           block + " Block\n" + notes_.str() + R"(
      %void = OpTypeVoid %signature = OpTypeFunction %void %bool = OpTypeBool
      %u8 = OpTypeInt 8 0 %u16 = OpTypeInt 16 0 %u32 = OpTypeInt 32 0 %u64 = OpTypeInt 64 0
      %zero = OpConstant %u32 0 %one = OpConstant %u32 1 %pLong = OpTypePointer StorageBuffer %u64
      %longs = OpTypeRuntimeArray %u64 %Inputs = OpTypeStruct %longs %pInputs = OpTypePointer StorageBuffer %Inputs
      %words = OpTypeRuntimeArray %u32 %Results = OpTypeStruct %words %pResults = OpTypePointer StorageBuffer %Results
      %inputs = OpVariable %pInputs StorageBuffer %results = OpVariable %pResults StorageBuffer
      )" + globals_.str() +
           "%buffer = OpVariable %p" + block + R"( StorageBuffer
      %main = OpFunction %void None %signature %entry = OpLabel OpBranch %head
      %head = OpLabel %round = OpPhi %u32 %zero %entry %next %latch OpLoopMerge %end %latch None OpBranch %body
      %body = OpLabel
      )" + code_.str() +
           "OpBranch %latch %latch = OpLabel %next = OpIAdd %u32 %round %one %more = OpULessThan %bool %next " +
           rounds + " OpBranchConditional %more %head %end %end = OpLabel OpReturn OpFunctionEnd";
  }

 private:
  static std::string name_of(std::size_t type) { return type == 0 ? "%u32" : "%t" + std::to_string(type); }

  std::string define(std::ostream& out, const auto&... parts) {
    std::string made = "%v" + std::to_string(count_++);
    ((out << made << " = ") << ... << parts) << '\n';
    return made;
  }
  std::string value(const auto&... parts) { return define(code_, parts...); }
  std::string constant(unsigned bits, std::uint64_t number) {
    return define(globals_, "OpConstant %u", bits, " ", number);
  }

  // A vector's type may be declared only once.
  std::size_t first_like(std::size_t type) const {
    const auto is_same = [&](const nested_type& each) {
      return each.kind == form::vector && each.count == all_.types[type].count;
    };
    if (all_.types[type].kind != form::vector) return type;
    return static_cast<std::size_t>(std::ranges::find_if(all_.types, is_same) - all_.types.begin());
  }

  void declare(std::size_t type) {
    const nested_type& of = all_.types[type];
    if (first_like(type) != type) return;
    std::string parts;
    for (const std::size_t each : of.parts) parts += name_of(first_like(each)) + " ";
    if (of.kind == form::vector) globals_ << name_of(type) << " = OpTypeVector %u32 " << of.count << '\n';
    if (of.kind == form::structure) globals_ << name_of(type) << " = OpTypeStruct " << parts << '\n';
    for (std::size_t i = 0; i < of.offsets.size(); ++i)
      notes_ << "OpMemberDecorate " << name_of(type) << " " << i << " Offset " << of.offsets[i] << '\n';
    if (of.kind == form::array) {
      const std::string array =
          of.count == 0 ? "OpTypeRuntimeArray " + parts : "OpTypeArray " + parts + constant(32, of.count);
      globals_ << name_of(type) << " = " << array << '\n';
      notes_ << "OpDecorate " << name_of(type) << " ArrayStride " << all_.types[of.parts[0]].size << '\n';
    }
    globals_ << "%p" << type << " = OpTypePointer StorageBuffer " << name_of(type) << '\n';
  }

  std::string index_of(const index_step& step, const std::string& inputs) {
    if (all_.types[step.from].kind == form::structure) return constant(32, step.member);
    if (!step.input) return constant(step.bits, step.constant);
    const std::string place = value("OpIAdd %u32 ", inputs, " ", constant(32, *step.input));
    std::string index = value("OpLoad %u64 ", value("OpAccessChain %pLong %inputs %zero ", place));
    if (step.bits < 64) index = value("OpUConvert %u", step.bits, " ", index);
    if (step.constant != 0) index = value("OpIAdd %u", step.bits, " ", index, " ", constant(step.bits, step.constant));
    if (step.widened == index_step::widening::none) return index;
    return value(step.widened == index_step::widening::with_sign ? "OpSConvert" : "OpUConvert", " %u64 ", index);
  }

  void write(const indexed_access& access, const std::string& inputs, const std::string& result) {
    const std::size_t type = first_like(access.path.back().to);
    const std::uint32_t lanes = all_.types[type].count;
    std::string indices;
    for (const index_step& step : access.path) indices += " " + index_of(step, inputs);
    const std::string place = value("OpAccessChain %p", type, " %buffer", indices);
    std::string data = value("OpLoad %u32 ", result);
    if (access.kind == indexed_access::action::store) {
      std::string repeated;
      for (std::uint32_t i = 0; i < lanes; ++i) repeated += " " + data;
      if (lanes != 0) data = value("OpCompositeConstruct ", name_of(type), repeated);
      code_ << "OpStore " << place << " " << data << '\n';
      return;
    }
    data = access.kind == indexed_access::action::add ? value("OpAtomicIAdd %u32 ", place, " %one %zero ", data)
                                                      : value("OpLoad ", name_of(type), " ", place);
    if (lanes != 0) data = value("OpCompositeExtract %u32 ", data, " ", lanes - 1);
    code_ << "OpStore " << result << " " << data << '\n';
  }

  const index_case& all_;
  std::ostringstream notes_;
  std::ostringstream globals_;
  std::ostringstream code_;
  unsigned count_ = 0;
};

// Checks by branch are left to the tests on LLVM. lavapipe 26 makes a load whose address is the same in all
// invocations even if none takes its branch, and crashes on a wild one.
std::vector<tool::settings> checked_lowerings() {
  return {{}, {.module_options = {.allow_int64 = true}}, {.module_options = {.words_only = true}}};
}

}  // namespace

TEST_CASE("nested layouts and extreme indices agree with exact arithmetic") {
  for (unsigned seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    const index_case all(seed, index_case::negative_index::is_outside);
    spirv_module input = assemble(module_writer(all).text(), "vulkan1.2", false);
    input.validator_flags += " --scalar-block-layout";
    validate(input.words, input.validator_flags);
    const auto after =
        execute(lower_valid(input, checked_lowerings()[seed % checked_lowerings().size()]),
                {ssbo(0, bytes_of(all.buffer)), ssbo(1, bytes_of(all.inputs)), ssbo(2, bytes_of(all.results))});
    all.check(after[0].content, after[2].content);
  }
}

TEST_CASE("an index that would wrap into the buffer changes nothing") {
  struct wrapping {
    const char* type;
    std::uint64_t index;
  };
  const wrapping each = GENERATE(wrapping{"uint", 0x80000000}, wrapping{"uint", 0x40000001},
                                 wrapping{"int", 0xFFFFFFFC}, wrapping{"int", 0xC0000000});
  const spirv_module input =
      compile(std::string("layout(binding = 0) buffer B { uvec4 header; uint a[]; };"
                          "layout(binding = 1) buffer I { ") +
              each.type + " i; uint seen; }; void main() { a[i] = 7; seen = a[i] + atomicAdd(a[i], 1); }");
  CAPTURE(each.type, each.index);
  for (const tool::settings& settings : checked_lowerings()) {
    const auto after = execute(lower_valid(input, settings),
                               {ssbo(0, offsets(32)), ssbo(1, bytes_of<std::uint64_t>({each.index | 1ULL << 32}))});
    CHECK(after[0].content == offsets(32));
    CHECK(numbers_in(after[1].content)[1] == 0);
  }
}
