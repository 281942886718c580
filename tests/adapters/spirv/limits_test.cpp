// What a run costs in memory, and what becomes of modules that are made to cost too much.
// It is a program of its own, since it replaces operator new.
#include <cstdlib>
#include <new>

#include "bench/spirv_workload.hpp"
#include "lowering.hpp"
#include "support/catch.hpp"

namespace {

struct heap_use {
  std::size_t allocations = 0;
  std::size_t bytes = 0;
  std::size_t peak = 0;
} heap;

constexpr std::size_t header = alignof(std::max_align_t);
constexpr std::size_t megabyte = 1 << 20;

struct measured {
  std::string refusal;
  std::size_t allocations;
  std::size_t peak;  // beyond the input
  std::size_t input;
  std::size_t output;
};

measured lower(const bench::spirv_shape& shape, const tool::settings& settings = {}, std::uint32_t bound = 0) {
  std::vector<std::uint32_t> module = bench::build_spirv(shape);
  if (bound != 0) module[3] = bound;
  shlower::spirv::shader shader{module};
  const heap_use before = heap;
  heap.peak = heap.bytes;
  const shlower::result result = tool::lower(shader, settings);
  measured found{result ? "" : result.diagnostics.front().text(), heap.allocations - before.allocations,
                 heap.peak - before.bytes, 4 * module.size(), 4 * shader.words.size()};
  CHECK((shader.words == module) == !result);
  CHECK(shader.manifest.table.has_value() == bool(result));
  return found;
}

}  // namespace

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  auto* block = static_cast<std::size_t*>(std::malloc(header + size));
  if (!block) std::abort();
  *block = size;
  ++heap.allocations;
  heap.peak = std::max(heap.peak, heap.bytes += size);
  return block + header / sizeof(size);
}
void* operator new(std::size_t size) { return operator new(size, std::nothrow); }

void operator delete(void* memory) noexcept {
  if (!memory) return;
  std::size_t* block = static_cast<std::size_t*>(memory) - header / sizeof(std::size_t);
  heap.bytes -= *block;
  std::free(block);
}
void operator delete(void* memory, std::size_t /*size*/) noexcept { operator delete(memory); }

using bench::workload;

TEST_CASE("nothing is allocated for each instruction, and memory stays within four times input plus output") {
  const workload kind = GENERATE(workload::references, workload::robust, workload::images, workload::mixed);
  const tool::settings settings{
      .ssbo_options = {GENERATE(shlower::bounds_check::select_page, shlower::bounds_check::branch)}};
  const measured small = lower({{kind, 1000}}, settings);
  const measured large = lower({{kind, 16000}}, settings);
  CAPTURE(name_of(kind), settings.ssbo_options.bounds);
  REQUIRE(large.refusal.empty());
  CHECK(large.allocations <= small.allocations + 100);  // each list doubles four more times
  CHECK(large.input + large.peak <= 4 * (large.input + large.output));
}

TEST_CASE("a copy of a huge array is a loop, and costs next to nothing") {
  const measured found =
      lower({.shape = {workload::robust, 1}, .copied_vectors = GENERATE(200'000'000U, 4'000'000'000U)});
  CHECK(found.peak < megabyte);
  CHECK(found.output < 4 * found.input);
}

TEST_CASE("a struct nested 10,000 deep is refused") {
  const measured found = lower({.shape = {workload::robust, 1}, .nesting = 10000});
  CHECK_CONTAINS(found.refusal, "[limit-exceeded] a type is nested more than 255 levels deep");
  CHECK(found.peak < 4 * megabyte);
}

TEST_CASE("a small module that would grow without measure is refused early") {
  const measured found = lower({.shape = {workload::robust, 1}, .functions = 500, .copied_members = 8000});
  CHECK_CONTAINS(found.refusal, "[limit-exceeded]");
  CHECK_CONTAINS(found.refusal, "would grow");
  CHECK(found.peak < 8 * megabyte);
}

TEST_CASE("a module that would run out of ids is refused") {
  const measured found = lower({{workload::robust, 10}}, {}, 4'194'300);
  CHECK_CONTAINS(found.refusal, "[limit-exceeded] the lowered module would have an id bound above");
  CHECK(found.peak < 200 * megabyte);
}
