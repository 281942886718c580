// Indexes a module in one pass over its words, and finds what is malformed in its structure. What
// an instruction that is newer than the grammar defines is told from its first operand.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shlower/adapters/spirv/binary/grammar.hpp"
#include "shlower/adapters/spirv/binary/module_index.hpp"

namespace shlower::spirv::detail {

inline constexpr std::size_t module_words_limit = std::size_t{1} << 28;

// Each of these is looked through again and again.
inline constexpr std::uint32_t preamble_words_limit = 8192;    // of capabilities, extensions and imports
inline constexpr std::uint32_t annotations_limit = 256;        // of one id; a struct may have 16 more for each member
inline constexpr std::uint32_t member_name_words_limit = 257;  // GLSL allows 1,024 characters

class module_reader : module_index {
 public:
  static module_index read(std::span<const std::uint32_t> all, bool skips_functions = false) {
    module_reader reader(all);
    if (reader.read_header()) reader.read_instructions(skips_functions);
    return std::move(static_cast<module_index&>(reader));
  }

 private:
  explicit module_reader(std::span<const std::uint32_t> all) : module_index(all) {}

  bool read_header() {
    if (words_.size() < header_words) {
      malformed(words_.empty() ? "the module is empty" : "the module ends within its header");
    } else if (words_[0] != spv::MagicNumber) {
      malformed("this is not SPIR-V: the magic number is missing");
    } else if (words_[1] < version(1, 0) || words_[1] >= version(2, 0)) {
      malformed("the header names no SPIR-V 1.x version");
    } else if (words_[3] > id_bound_limit) {
      fail(error_code::limit_exceeded, "the id bound is above 4194303", "renumber with spirv-opt --compact-ids");
    } else if (words_.size() > module_words_limit) {
      fail(error_code::limit_exceeded, "the module is larger than 1 GiB", "split it");
    }
    bound_ = old_bound_ = error_ ? 1 : std::max(words_[3], 1U);
    added_.reserve(256);
    ids_.resize(old_bound_);
    annotations_.reserve(256);
    marks_.variables.reserve(32);
    annotations_.push_back({});
    return !error_;
  }

  void read_instructions(bool skips_functions) {
    const auto end = static_cast<std::uint32_t>(words_.size());
    std::uint32_t last_opcode = spv::OpNop;
    for (std::uint32_t position = header_words; position < end && !error_;) {
      const instruction next = at(position);
      if (next.size() == 0 || next.size() > end - position) {
        return malformed("the instruction at word " + std::to_string(position) +
                         (next.size() == 0 ? " has a word count of 0" : " runs past the end of the module"));
      }
      if (marks_.functions == 0 && next.opcode() == spv::OpFunction) {
        marks_.functions = position;
        if (skips_functions) return check_limits();
      }
      if (marks_.functions != 0) {
        read_local(next, position);
      } else if (marks_.globals != 0 || !read_preamble(next, position)) {
        read_global(next, position);
      }
      if (next.opcode() == spv::OpFunction || next.opcode() == spv::OpFunctionEnd) last_opcode = next.opcode();
      position += next.size();
    }
    if (marks_.memory_model == 0) malformed("the module has no OpMemoryModel");
    if (marks_.entry_points.empty() && !has_capability(spv::CapabilityLinkage))
      malformed("the module has no entry point");
    if (last_opcode == spv::OpFunction) malformed("the module ends within a function");
    if (marks_.functions == 0) marks_.functions = end;
    if (marks_.globals == 0) marks_.globals = marks_.functions;
    for (const std::uint32_t position : marks_.entry_points) {
      if (info(at(position).id_at(2)).opcode != spv::OpFunction) malformed("an entry point's function is missing");
    }
    check_limits();
  }

  // Returns false at the first instruction that belongs to the globals.
  bool read_preamble(instruction next, std::uint32_t position) {
    switch (next.opcode()) {
      case spv::OpCapability:
        marks_.capabilities_end = position + next.size();
        marks_.imports_end = marks_.capabilities_end;
        check_capability(next[1]);
        return true;
      case spv::OpExtInstImport: define(next, position, 1); [[fallthrough]];
      case spv::OpExtension: marks_.imports_end = position + next.size(); return true;
      case spv::OpMemoryModel: marks_.memory_model = position; return true;
      case spv::OpEntryPoint: marks_.entry_points.push_back(position); return true;
      case spv::OpString: define(next, position, 1); return true;
      case spv::OpName:
      case spv::OpMemberName:
      case spv::OpDecorate:
      case spv::OpMemberDecorate:
      case spv::OpDecorateId:
      case spv::OpDecorateString:
      case spv::OpMemberDecorateString:
        if (in_range(next[1], position)) annotate(next, position);
        return true;
      case spv::OpDecorationGroup:
        fail(error_code::unsupported_input, "the module uses decoration groups",
             "remove them with spirv-opt --flatten-decorations");
        return true;
      case spv::OpExecutionMode:
      case spv::OpExecutionModeId:
      case spv::OpSource:
      case spv::OpSourceContinued:
      case spv::OpSourceExtension:
      case spv::OpModuleProcessed: return true;
      default:
        if (next.opcode() > spv::OpPtrDiff && !declares_first_type(next)) return true;
        marks_.globals = position;
        return false;
    }
  }

  void check_capability(std::uint32_t declared) {
    if (declared == spv::CapabilityKernel || declared == spv::CapabilityAddresses) {
      fail(error_code::unsupported_input, "the module is an OpenCL kernel: it has the Kernel or Addresses capability",
           "lower its LLVM IR instead");
    } else if (declared == capability_graph) {
      fail(error_code::unsupported_input, "the module holds a graph (SPV_ARM_graph)", "lower only shaders");
    }
  }

  void annotate(instruction note, std::uint32_t position) {
    std::uint32_t& head = ids_[note[1]].annotations;
    const annotation_link link{position, head, annotations_[head].count + 1};
    head = static_cast<std::uint32_t>(annotations_.size());
    annotations_.push_back(link);
    if (link.count == annotations_limit + 1) much_annotated_.push_back(note.id_at(1));
    if (note.opcode() == spv::OpMemberName && note.from(3).size() > member_name_words_limit)
      fail(error_code::limit_exceeded, "a member's name is longer than 1024 bytes",
           "remove names with spirv-opt --strip-debug");
  }

  void check_limits() {
    if (marks_.imports_end > preamble_words_limit)
      fail(error_code::limit_exceeded, "capabilities, extensions and imports take more than 32 KiB",
           "remove duplicates");
    for (const id each : much_annotated_) {
      const std::size_t members = info(each).opcode == spv::OpTypeStruct ? definition(each).from(2).size() : 0;
      if (annotations_[info(each).annotations].count > annotations_limit + 16 * members)
        fail(error_code::limit_exceeded, "id " + std::to_string(word_of(each)) + " has too many names and decorations",
             "remove duplicates");
    }
  }

  // An unknown instruction with nothing but a result is an opaque type.
  static bool declares_first_type(instruction next) {
    const result_kind result = result_kind_of(next.opcode());
    return result == result_kind::type || (result == result_kind::unknown && next.size() == 2);
  }

  void read_global(instruction next, std::uint32_t position) {
    const std::uint32_t opcode = next.opcode();
    const result_kind result = result_kind_of(opcode);
    if (opcode == spv::OpTypeForwardPointer) {
      if (in_range(next[1], position)) ids_[next[1]].opcode = spv::OpTypePointer;
    } else if (opcode == spv::OpTypeStructContinuedINTEL || opcode == spv::OpConstantCompositeContinuedINTEL) {
      fail(error_code::unsupported_input, "a composite goes on in " + opcode_name(opcode), "make it shorter");
    } else if (result == result_kind::untyped) {
      define(next, position, 1);
    } else if (result == result_kind::none) {
      return;
    } else if (info(next.id_at(1)).is_type) {
      define(next, position, 2);
      if (opcode == spv::OpVariable || opcode == op_untyped_variable) marks_.variables.push_back(position);
      if (opcode == spv::OpExtInst || opcode == op_ext_inst_with_forward_refs)
        marks_.global_ext_insts.push_back(position);
    } else if (result == result_kind::value) {
      reject_type(position);
    } else if (info(next.id_at(1)).position == 0 && define(next, position, 1)) {
      read_type(next, position);
    }
  }

  // Whatever walks a type later can count on a graph that has no cycle, and is not deep.
  void read_type(instruction next, std::uint32_t position) {
    id_info& made = ids_[next[1]];
    const std::uint32_t opcode = next.opcode();
    made.holds_handle = is_handle_type(opcode);
    const bool has_parts = opcode >= spv::OpTypeVector && opcode <= spv::OpTypeStruct;
    for (std::uint32_t index = 2; has_parts && index < next.size(); ++index) {
      if ((index > 2 && opcode != spv::OpTypeStruct) || !in_range(next[index], position)) break;
      id_info& part = ids_[next[index]];
      part.is_used_early = !part.is_type;
      if (part.nesting == layout_depth_limit)
        return fail(error_code::limit_exceeded, "a type is nested more than 255 levels deep", "flatten the type");
      made.nesting = std::max(made.nesting, static_cast<std::uint8_t>(part.nesting + 1));
      made.holds_handle = made.holds_handle || part.holds_handle;
    }
    if (has_parts && made.is_used_early)
      malformed("type " + std::to_string(next[1]) + " holds itself, or is used before it is defined");
    made.is_type = true;
  }

  SHLOWER_INLINE void read_local(instruction next, std::uint32_t position) {
    if (next.opcode() == spv::OpLabel) {
      define(next, position, 1);
    } else if (next.size() > 2 && info(next.id_at(1)).is_type && result_kind_of(next.opcode()) != result_kind::none) {
      define(next, position, 2);
      if (next.opcode() == spv::OpFunctionParameter && is_passed_handle(next.id_at(1))) marks_.passes_handles = true;
    } else if (next.opcode() == spv::OpFunction) {
      reject_type(position);
    }
  }

  SHLOWER_INLINE bool in_range(std::uint32_t number, std::uint32_t position) {
    return (number != 0 && number < old_bound_) || reject_id(number, position, "is out of range");
  }

  void reject_type(std::uint32_t position) {
    malformed("the instruction at word " + std::to_string(position) + " has an undefined type");
  }

  bool reject_id(std::uint32_t number, std::uint32_t position, const char* fault) {
    malformed("id " + std::to_string(number) + " at word " + std::to_string(position) + " " + fault);
    return false;
  }

  SHLOWER_INLINE bool define(instruction next, std::uint32_t position, std::uint32_t result_index) {
    if (!in_range(next[result_index], position)) return false;
    id_info& defined = ids_[next[result_index]];
    const bool is_type = next.opcode() >= spv::OpTypeVoid && next.opcode() <= spv::OpTypeStruct;
    if (result_index == 2 && is_type) return reject_id(next[1], position, "is defined twice");
    if (defined.position != 0) return reject_id(next[result_index], position, "is defined twice");
    defined.position = position;
    defined.opcode = static_cast<std::uint16_t>(next.opcode());
    if (result_index == 2) defined.type = next.id_at(1);
    return true;
  }

  std::vector<id> much_annotated_;
};

}  // namespace shlower::spirv::detail
