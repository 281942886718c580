// One pass over a module's words: where each id is defined, what decorates it, and where the
// sections end. It needs no grammar, so instructions newer than it are no obstacle.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shlower/adapters/spirv/instruction.hpp"
#include "shlower/core/diagnostic.hpp"
#include "shlower/data/layout.hpp"

namespace shlower::spirv::detail {

// The limit that the specification lets every consumer assume.
inline constexpr std::uint32_t id_bound_limit = 4'194'303;
inline constexpr std::size_t module_words_limit = std::size_t{1} << 28;

struct id_info {
  std::uint32_t position = 0;  // of its definition; 0 for an id that we made
  id type = id::none;
  std::uint32_t annotations = 0;  // the head of a list; 0 is the end
  std::uint32_t path = 0;         // if it points into a resource, or is a loaded image or sampler
  std::uint16_t opcode = spv::OpNop;
  std::uint8_t nesting = 0;  // of a type
  bool is_type : 1 = false;
  bool holds_handle : 1 = false;     // a type with an image or a sampler in it
  bool is_used_early : 1 = false;    // as a part of a type, before it is defined
  bool is_loaded_whole : 1 = false;  // an aggregate from a resource
};

struct problem {
  error_code code;
  std::string reason;
  std::string_view remedy;
};

class module_index {
 public:
  explicit module_index(std::span<const std::uint32_t> all) : words_(all) {
    if (read_header()) read_instructions();
  }

  // Positions count words from the start of the module.
  struct landmarks {
    std::uint32_t capabilities_end = header_words;
    std::uint32_t imports_end = header_words;
    std::uint32_t memory_model = 0;
    std::uint32_t globals = 0;
    std::uint32_t functions = 0;
    std::vector<std::uint32_t> entry_points;
    std::vector<std::uint32_t> variables;
    std::vector<std::uint32_t> global_ext_insts;
    bool passes_handles = false;  // a function takes an image, a sampler, a uniform or a counter
  };

  const std::optional<problem>& error() const { return error_; }
  void fail(error_code code, std::string reason, std::string_view remedy) {
    if (!error_) error_ = {code, std::move(reason), remedy};
  }
  void malformed(std::string reason) {
    fail(error_code::malformed_input, std::move(reason), "check the module with spirv-val");
  }

  std::span<const std::uint32_t> all_words() const { return words_; }
  const landmarks& layout() const { return marks_; }
  std::uint32_t spirv_version() const { return words_[1]; }
  instruction at(std::uint32_t position) const { return instruction(&words_[position]); }

  void for_each_in(std::uint32_t begin, std::size_t end, auto&& visit) const {
    for (std::uint32_t position = begin; position < end; position += at(position).size()) visit(at(position), position);
  }

  // An id out of range reads as one that nothing defines.
  SHLOWER_INLINE id_info info(id value) const {
    if (word_of(value) < ids_.size()) return ids_[word_of(value)];
    const added_id* made = added(value);
    return made ? id_info{.type = made->type, .opcode = made->opcode} : id_info{};
  }
  id_info& known(id value) { return ids_[word_of(value)]; }
  id type_of(id value) const { return info(value).type; }
  instruction definition(id value) const {
    static constexpr std::uint32_t nothing = spv::OpNop;
    return info(value).position != 0 ? at(info(value).position) : instruction(&nothing);
  }

  std::uint32_t bound() const { return static_cast<std::uint32_t>(ids_.size() + added_.size()); }
  id new_id(std::uint32_t opcode, id type = id::none) {
    const id made{bound()};
    added_id& entry = added_.emplace_back();
    entry.type = type;
    entry.name = made;
    entry.opcode = static_cast<std::uint16_t>(opcode);
    return made;
  }

  void expect_times_as_many_ids(std::size_t factor) { added_.reserve(factor * added_.size()); }

  // An id that we made can take over an old one.
  void rename(id made, id old) { added_[word_of(made) - ids_.size()].name = old; }
  id current_name(id value) const { return added(value) ? added(value)->name : value; }

  // Specialization constants have no value yet.
  SHLOWER_INLINE std::optional<std::uint64_t> constant(id value) const {
    const id_info found = info(value);
    if (found.opcode == spv::OpConstantNull && info(found.type).opcode == spv::OpTypeInt) return 0;
    if (found.opcode != spv::OpConstant || found.position == 0) return std::nullopt;
    return at(found.position)[3] | std::uint64_t{at(found.position)[4]} << 32;
  }

  // Names and decorations, also those of members.
  void for_each_annotation(id target, auto&& visit) const {
    for (std::uint32_t link = info(target).annotations; link != 0; link = annotations_[link].next) {
      visit(at(annotations_[link].position), annotations_[link].position);
    }
  }

  // The decoration's first operand, or 0 if it has none.
  std::optional<std::uint32_t> decoration(id target, spv::Decoration wanted) const {
    std::optional<std::uint32_t> found;
    for_each_annotation(target, [&](instruction note, std::uint32_t /*position*/) {
      if (note.opcode() == spv::OpDecorate && note[2] == wanted) found = note[3];
    });
    return found;
  }

  std::string name(id target, std::optional<std::uint32_t> member = {}) const {
    std::string found;
    for_each_annotation(target, [&](instruction note, std::uint32_t /*position*/) {
      if (!member && note.opcode() == spv::OpName) found = note.string_at(2);
      if (note.opcode() == spv::OpMemberName && member == note[2]) found = note.string_at(3);
    });
    return found;
  }

  std::optional<std::uint32_t> storage_of(id pointer_type) const {
    return info(pointer_type).opcode == spv::OpTypePointer ? std::optional(definition(pointer_type)[2]) : std::nullopt;
  }
  bool is_handle_pointer(id type) const {
    return storage_of(type) == spv::StorageClassUniformConstant || storage_of(type) == spv::StorageClassAtomicCounter;
  }

  bool is_loaded_handle(id type) const {
    return info(type).opcode >= spv::OpTypeImage && info(type).opcode <= spv::OpTypeSampledImage;
  }
  bool is_passed_handle(id type) const { return is_handle_pointer(type) || is_loaded_handle(type); }

  bool has_capability(std::uint32_t wanted) const {
    bool found = false;
    for_each_in(header_words, marks_.capabilities_end,
                [&](instruction each, std::uint32_t /*position*/) { found |= each[1] == wanted; });
    return found;
  }

 private:
  struct added_id {
    id type;
    id name;
    std::uint16_t opcode;
  };

  const added_id* added(id value) const {
    return word_of(value) - ids_.size() < added_.size() ? &added_[word_of(value) - ids_.size()] : nullptr;
  }

  struct annotation_link {
    std::uint32_t position;
    std::uint32_t next;
  };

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
    const std::size_t count = error_ ? 1 : std::max(words_[3], 1U);
    added_.reserve(256);
    ids_.resize(count);
    annotations_.reserve(256);
    marks_.variables.reserve(32);
    annotations_.push_back({});
    return !error_;
  }

  void read_instructions() {
    const auto end = static_cast<std::uint32_t>(words_.size());
    std::uint32_t last_opcode = spv::OpNop;
    for (std::uint32_t position = header_words; position < end && !error_;) {
      const instruction next = at(position);
      if (next.size() == 0 || next.size() > end - position) {
        return malformed("the instruction at word " + std::to_string(position) +
                         (next.size() == 0 ? " has a word count of 0" : " runs past the end of the module"));
      }
      if (marks_.functions == 0 && next.opcode() == spv::OpFunction) marks_.functions = position;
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
  }

  // Returns false at the first instruction that belongs to the globals.
  bool read_preamble(instruction next, std::uint32_t position) {
    switch (next.opcode()) {
      case spv::OpCapability:
        marks_.capabilities_end = position + next.size();
        marks_.imports_end = marks_.capabilities_end;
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
        if (in_range(next[1], position)) {
          const annotation_link link{position, ids_[next[1]].annotations};
          annotations_.push_back(link);
          ids_[next[1]].annotations = static_cast<std::uint32_t>(annotations_.size() - 1);
        }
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
        // A preamble instruction that is newer than this list defines no type.
        if (next.opcode() > spv::OpPtrDiff && !declares_first_type(next)) return true;
        marks_.globals = position;
        return false;
    }
  }

  // An unknown instruction with nothing but a result is an opaque type.
  static bool declares_first_type(instruction next) {
    return next.size() == 2 || next.opcode() == spv::OpTypeCooperativeMatrixNV;
  }

  void read_global(instruction next, std::uint32_t position) {
    const std::uint32_t opcode = next.opcode();
    if (opcode == spv::OpLine || opcode == spv::OpNoLine || opcode == spv::OpNop) return;
    if (opcode == spv::OpTypeForwardPointer) {
      if (in_range(next[1], position)) ids_[next[1]].opcode = spv::OpTypePointer;
    } else if (info(next.id_at(1)).is_type) {
      define(next, position, 2);
      if (opcode == spv::OpVariable || opcode == op_untyped_variable) marks_.variables.push_back(position);
      if (opcode == spv::OpExtInst || opcode == op_ext_inst_with_forward_refs)
        marks_.global_ext_insts.push_back(position);
    } else if (opcode == spv::OpVariable || (opcode >= spv::OpConstantTrue && opcode <= spv::OpSpecConstantOp)) {
      reject_type(position);
    } else if (info(next.id_at(1)).position == 0 && define(next, position, 1)) {
      read_type(next, position);
    }
  }

  // Whatever walks a type later can count on a graph that has no cycle, and is not deep.
  void read_type(instruction next, std::uint32_t position) {
    id_info& made = ids_[next[1]];
    const std::uint32_t opcode = next.opcode();
    made.holds_handle = opcode >= spv::OpTypeImage && opcode <= spv::OpTypeSampledImage;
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

  // In a function, a type can be the first operand only as the result's type.
  SHLOWER_INLINE void read_local(instruction next, std::uint32_t position) {
    if (next.opcode() == spv::OpLabel) {
      define(next, position, 1);
    } else if (next.size() > 2 && info(next.id_at(1)).is_type) {
      define(next, position, 2);
      if (next.opcode() == spv::OpFunctionParameter && is_passed_handle(next.id_at(1))) marks_.passes_handles = true;
    } else if (next.opcode() == spv::OpFunction) {
      reject_type(position);
    }
  }

  SHLOWER_INLINE bool in_range(std::uint32_t number, std::uint32_t position) {
    return (number != 0 && number < ids_.size()) || reject(number, position);
  }

  void reject_type(std::uint32_t position) {
    malformed("the instruction at word " + std::to_string(position) + " has an undefined type");
  }

  bool reject(std::uint32_t number, std::uint32_t position) {
    const bool is_known = number != 0 && number < ids_.size();
    malformed("id " + std::to_string(number) + " at word " + std::to_string(position) +
              (is_known ? " is defined twice" : " is out of range"));
    return false;
  }

  SHLOWER_INLINE bool define(instruction next, std::uint32_t position, std::uint32_t result_index) {
    if (!in_range(next[result_index], position)) return false;
    id_info& defined = ids_[next[result_index]];
    if (defined.position != 0) return reject(next[result_index], position);
    defined.position = position;
    defined.opcode = static_cast<std::uint16_t>(next.opcode());
    if (result_index == 2) defined.type = next.id_at(1);
    return true;
  }

  std::span<const std::uint32_t> words_;
  std::vector<id_info> ids_;
  std::vector<added_id> added_;
  std::vector<annotation_link> annotations_;
  landmarks marks_;
  std::optional<problem> error_;
};

}  // namespace shlower::spirv::detail
