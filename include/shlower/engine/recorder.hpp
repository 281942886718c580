// The builder as the rest of the engine sees it: it runs the rules on a shape, and gives a tape.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "shlower/engine/stage.hpp"
#include "shlower/host/capabilities.hpp"

namespace shlower {

struct trace_event {
  std::string_view instruction;  // the one being rewritten
  std::string_view stage;        // a pass's name, or "host"
  std::string_view op;           // what the stage was given
  unsigned depth;                // 0 for the instruction's own op, 1 for what its rule emitted, and so on
};

using trace_hook = std::function<void(const trace_event&)>;

namespace detail {

class recorder;

// What the recorder has to know of a type of host.
struct host_table {
  capability_set capabilities;
  std::uint32_t value_words;
  bool composes_vectors;
  bool extracts_lanes;
  bool composes_aggregates;
  bool extracts_parts;
  bool (*supports)(void* host, alu_op, type);
  const void* (*prepare)(void* host, const step& arithmetic, arena&);  // null without prepared steps
  std::array<value (*)(recorder&, void* host, const void* op), vocabulary::size> emitters;  // null for those it lacks
};

// One run over a shader.
struct run_state {
  void* host;
  std::span<const stage_ref> stages;
  function_ref<void(const refusal&)> refuse;
  std::uint64_t mode = 0;
  bool keeps_tapes = false;
  bool is_replaying = false;
  std::uint64_t serial = 0;  // what is keyed by it is not used again
  const trace_hook* trace = nullptr;
  std::string_view instruction{};
};

struct supported_op {
  alu_op op;
  type of;
  bool is_supported;
};

// All that a lowerer keeps for one type of host. It holds no handle of any shader that is read again.
struct tape_store {
  arena memory;
  hot_word_map shapes;
  word_map routines;
  word_map models;                     // of ALU steps
  std::vector<supported_op> supports;  // what the host has said

  std::size_t bytes() const { return memory.bytes() + shapes.bytes() + routines.bytes() + models.bytes(); }
};

class recorder : public builder {
 public:
  // The tape is added to the shape if it can be kept. Else it lasts until `release`.
  virtual tape& record(const run_state& run, shape& wanted, const std::uint64_t* operands) = 0;
  virtual void release() = 0;

  // For an emitter. It begins a step, names what the step uses, and then adds it.
  virtual arena& memory() = 0;
  virtual std::uint32_t begin_step() = 0;
  virtual slot use(const value& operand) = 0;
  virtual slot use_number(const value& constant) = 0;
  virtual slot use_layout(const layout* node) = 0;
  virtual void use_attribute(std::uint64_t bits) = 0;
  virtual value add_step(std::uint32_t begun, host_step& op, std::optional<type> result) = 0;

 protected:
  using builder::builder;
};

SHLOWER_FUNCTION std::unique_ptr<recorder> make_recorder(const host_table& host, const pipeline_facts& facts,
                                                         tape_store& store);

}  // namespace detail
}  // namespace shlower
