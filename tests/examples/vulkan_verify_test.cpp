#include "files.hpp"
#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/spirv.hpp"

using namespace test;

namespace {

finished verify_body(const std::string& body, const std::string& arguments = "", const std::string& declarations = "") {
  const folder work;
  work.write("in.spv",
             tool::bytes_of(compile(declarations +
                                    "layout(local_size_x = 16) in; layout(binding = 3) buffer B { uint n; uint v[]; };"
                                    "void main() { uint i = gl_GlobalInvocationID.x; " +
                                    body + " }")
                                .words));
  return work.run("shlower-verify " + arguments + " in.spv");
}

void check_not_compared(const finished& done, const char* reason) {
  CHECK(done.status == 1);
  CHECK_CONTAINS(done.out, "in.spv: not compared: ");
  CHECK_CONTAINS(done.out, reason);
}

}  // namespace

TEST_CASE("shlower-verify passes a correct lowering") {
  const finished done = verify_body("v[i] += n;");
  CHECK(done.status == 0);
  CHECK(done.out == "in.spv: matched\n1 matched, 0 failed, 0 not compared\n");
}

TEST_CASE("shlower-verify fails a wrong lowering, and says where") {
  // The wrong lowering puts `b` 4 bytes late, as one that misread the layout would.
  const auto source = [](int offset) {
    return "layout(binding = 5) buffer B { uint a; layout(offset = " + std::to_string(offset) +
           ") uint b; layout(offset = 16) uint end; }; void main() { b = a + 100; }";
  };
  const folder work;
  work.write("in.spv", tool::bytes_of(compile(source(8)).words));
  work.write("other.spv", tool::bytes_of(compile(source(12)).words));
  REQUIRE(work.run("shlower-spirv other.spv -o wrong.spv --manifest wrong.json && spirv-val wrong.spv").status == 0);
  const finished done = work.run("shlower-verify in.spv --lowered wrong.spv --manifest wrong.json");
  CHECK(done.status == 1);
  CHECK_CONTAINS(done.out, "FAILED: differs at set 0, binding 5, offset 8: ");
}

TEST_CASE("shlower-verify catches a write outside a buffer") {
  const finished done = verify_body("v[i] += n; if (i == 0) v[v.length()] = 1;", "--unchecked");
  CHECK(done.status == 1);
  CHECK_CONTAINS(done.out, "it wrote outside a buffer");
}

TEST_CASE("what cannot be compared is not a pass") {
  check_not_compared(verify_body(""), "writes nothing");
  check_not_compared(verify_body("v[i] = 1234;"), "writes nothing that changes with the seed");
  check_not_compared(verify_body("n = v[i] + i;"), "races");
  check_not_compared(
      verify_body("if (i == 0) n = v[gl_WorkGroupID.x] + 99; else if (i % 16 == 0) n = i;", "--groups 4"), "races");
  check_not_compared(verify_body("v[i] += n;", "--device 'no such device'"), "no Vulkan 1.3 device");
  check_not_compared(verify_body("v[i] += clock2x32EXT().x;", "",
                                 "#extension GL_ARB_shader_clock : enable\n#define clock2x32EXT clock2x32ARB\n"),
                     "capability 5055");
  check_not_compared(
      verify_body("uint x = i; for (uint k = 0; k < 60000 + n; ++k) x = x * x + v[x & 255]; if (x == 1) n = 0;",
                  "--timeout 1 --groups 65535,64"),
      "timed out");
}

TEST_CASE("push constants, specialization constants and the dispatch size can be given") {
  const std::string declarations =
      "layout(push_constant) uniform P { int key; float scale; }; layout(constant_id = 7) const float wanted = 0;";
  const std::string body = "if (key == -1000 && scale == wanted && i == 40) v[0] += n + 16;";
  CHECK(verify_body(body, "--push -1000,1.5 --spec 7=1.5 --groups 3", declarations).status == 0);
  for (const char* partly :
       {"--spec 7=1.5 --groups 3", "--push -1000,1.5 --groups 3", "--push -1000,1.5 --spec 7=1.5"}) {
    check_not_compared(verify_body(body, partly, declarations), "writes nothing");
  }
  CHECK(verify_body(body, "--push one", declarations).status == 2);
}
