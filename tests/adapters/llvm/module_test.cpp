// What becomes of the module as a whole. `opt` exits on a refusal, so these call the adapter themselves.
#include <llvm/AsmParser/Parser.h>
#include <llvm/Support/SourceMgr.h>

#include "shlower/adapters/llvm.hpp"
#include "shlower/engine/lowerer.hpp"
#include "shlower/passes/lower_descriptors.hpp"
#include "shlower/passes/lower_references.hpp"
#include "shlower/passes/lower_ssbo.hpp"
#include "shlower/passes/lower_uniforms.hpp"
#include "support/catch.hpp"

namespace {

// It has all that the adapter prepares for while it reads: merged pointers, a copy, and a uniform.
const char* const accesses = R"(
  @a = external addrspace(1) global [8 x i32]
  @gain = addrspace(5) global [2 x i32] [i32 3, i32 4]
  declare void @llvm.memset.p1i8.i32(i8 addrspace(1)*, i8, i32, i1)
  define void @run(i32 addrspace(1)* nonnull dereferenceable(4) %b, i32 addrspace(2)* %u, i32 addrspace(5)* %given, i1 %first, i32 %i) {
    %either = select i1 %first, i32 addrspace(1)* %b, i32 addrspace(1)* getelementptr ([8 x i32], [8 x i32] addrspace(1)* @a, i32 0, i32 1)
    %at = getelementptr inbounds i32, i32 addrspace(1)* %either, i32 %i
    %row = getelementptr i32, i32 addrspace(2)* %u, i32 %i
    %x = load i32, i32 addrspace(2)* %row
    %y = load i32, i32 addrspace(5)* getelementptr ([2 x i32], [2 x i32] addrspace(5)* @gain, i32 0, i32 1)
    %sum = add i32 %x, %y
    store i32 %sum, i32 addrspace(1)* %at
    %bytes = bitcast i32 addrspace(1)* %b to i8 addrspace(1)*
    call void @llvm.memset.p1i8.i32(i8 addrspace(1)* %bytes, i8 0, i32 %i, i1 false)
    ret void
  }
)";

class parsed_module {
 public:
  explicit parsed_module(const std::string& source) {
    llvm::SMDiagnostic error;
    module_ = llvm::parseAssemblyString(source, error, context_);
    INFO(error.getMessage().str());
    REQUIRE(module_);
  }

  shlower::result lower(std::uint32_t table_limit = 16384) {
    shlower::llvm_ir::shader shader{*module_, {.uniform_space = 5}};
    return shlower::lower(shader, shlower::lower_references{}, shlower::lower_uniforms{}, shlower::lower_ssbo{},
                          shlower::lower_descriptors{table_limit});
  }

  std::string text() const {
    std::string printed;
    llvm::raw_string_ostream(printed) << *module_;
    return printed;
  }

 private:
  llvm::LLVMContext context_;
  std::unique_ptr<llvm::Module> module_;
};

}  // namespace

TEST_CASE("a refusal at any step leaves the module as it was") {
  struct cause {
    const char* added;
    std::uint32_t table_limit;
    const char* reason;
  };
  const cause each =
      GENERATE(cause{"target datalayout = \"E\"", 16384, "big-endian"},
               cause{"target datalayout = \"ni:1\"", 16384, "not plain addresses"},
               cause{"define void @writes(i32 addrspace(2)* %u) { store i32 0, i32 addrspace(2)* %u \n ret void }",
                     16384, "it cannot be written"},
               cause{"declare void @f(i8 addrspace(1)*) define void @leaks(i8 addrspace(1)* %p) { call void @f(i8 "
                     "addrspace(1)* %p) \n ret void }",
                     16384, "passed to a function"},
               cause{"", 16, "larger than its size limit"});
  parsed_module module(each.added + std::string(accesses));
  const std::string before = module.text();
  CHECK_CONTAINS(module.lower(each.table_limit).diagnostics.at(0).text(), each.reason);
  CHECK(module.text() == before);
}

TEST_CASE("a second run changes nothing, and an ignored argument promises nothing") {
  parsed_module module(accesses);
  REQUIRE(module.lower().changed);
  const std::string once = module.text();
  const shlower::result again = module.lower();
  CHECK((again && !again.changed));
  CHECK(module.text() == once);
  CHECK_FALSE(test::contains(once, "nonnull"));
  CHECK_FALSE(test::contains(once, "dereferenceable"));
}
