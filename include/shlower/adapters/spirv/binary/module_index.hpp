// Where each id of a module is defined, what decorates it, and where the sections end. It also gives
// out new ids, and keeps the first error. module_reader.hpp fills it.
#pragma once

#include <cstddef>
#include <optional>

#include "shlower/adapters/spirv/binary/instruction.hpp"
#include "shlower/host/diagnostic.hpp"

namespace shlower::spirv::detail {

// The limit that the specification lets every consumer assume.
inline constexpr std::uint32_t id_bound_limit = 4'194'303;

constexpr bool is_handle_type(std::uint32_t opcode) {
  return opcode >= spv::OpTypeImage && opcode <= spv::OpTypeSampledImage;
}

struct id_info {
  std::uint32_t position = 0;  // of its definition; 0 for an id that we made
  id type = id::none;
  std::uint32_t annotations = 0;  // the head of a list; 0 is the end
  std::uint32_t path = 0;         // if it points into a resource, or is a loaded image or sampler
  std::uint16_t opcode = spv::OpNop;
  std::uint8_t nesting = 0;  // of a type
  bool is_type : 1 = false;
  bool holds_handle : 1 = false;        // a type with an image or a sampler in it
  bool is_used_early : 1 = false;       // as a part of a type, before it is defined
  bool is_loaded_whole : 1 = false;     // an aggregate from a resource
  bool is_used_as_storage : 1 = false;  // an image variable
};

struct problem {
  error_code code;
  std::string reason;
  std::string_view remedy;
};

class module_index {
 public:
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

  // These call `visit(instruction)`, or `visit(instruction, position)`.
  void for_each_in(std::uint32_t begin, std::size_t end, auto&& visit) const {
    for (std::uint32_t position = begin; position < end; position += at(position).size()) visit_at(position, visit);
  }
  void for_each_note(auto&& visit) const { for_each_in(marks_.memory_model, marks_.globals, visit); }
  void for_each_global(auto&& visit) const { for_each_in(marks_.globals, marks_.functions, visit); }
  void for_each_local(auto&& visit) const { for_each_in(marks_.functions, words_.size(), visit); }

  // An id out of range reads as one that nothing defines.
  SHLOWER_INLINE id_info info(id value) const {
    if (word_of(value) < old_bound_) return ids_[word_of(value)];
    return is_added(value) ? id_info{.type = added(value).type, .opcode = added(value).opcode} : id_info{};
  }
  id_info& known(id value) { return ids_[word_of(value)]; }
  SHLOWER_INLINE id type_of(id value) const { return info(value).type; }
  instruction definition(id value) const {
    static constexpr std::uint32_t nothing = spv::OpNop;
    return info(value).position != 0 ? at(info(value).position) : instruction(&nothing);
  }

  id pointee_of(id pointer) const { return definition(type_of(pointer)).id_at(3); }

  std::uint32_t bound() const { return bound_; }
  id new_id(std::uint32_t opcode, id type = id::none) {
    const id made{bound_++};
    added_id& entry = added_.emplace_back();
    entry.type = type;
    entry.name = made;
    entry.opcode = static_cast<std::uint16_t>(opcode);
    return made;
  }

  void expect_times_as_many_ids(std::size_t factor) { added_.reserve(factor * added_.size()); }

  // An id that we made can take over an old one.
  void rename(id made, id old) { added_[word_of(made) - old_bound_].name = old; }
  SHLOWER_INLINE id current_name(id value) const { return is_added(value) ? added(value).name : value; }

  // Specialization constants have no value yet.
  SHLOWER_INLINE std::optional<std::uint64_t> constant(id value) const {
    const id_info found = info(value);
    if (found.opcode == spv::OpConstantNull && info(found.type).opcode == spv::OpTypeInt) return 0;
    if (found.opcode != spv::OpConstant || found.position == 0) return std::nullopt;
    return at(found.position)[3] | std::uint64_t{at(found.position)[4]} << 32;
  }

  // Names and decorations, also those of members.
  void for_each_annotation(id target, auto&& visit) const {
    for (std::uint32_t link = info(target).annotations; link != 0; link = annotations_[link].next)
      visit_at(annotations_[link].position, visit);
  }

  // The decoration's first operand, or 0 if it has none.
  std::optional<std::uint32_t> decoration(id target, spv::Decoration wanted) const {
    std::optional<std::uint32_t> found;
    for_each_annotation(target, [&](instruction note) {
      if (note.opcode() == spv::OpDecorate && note[2] == wanted) found = note[3];
    });
    return found;
  }

  std::string name(id target) const {
    std::string found;
    for_each_annotation(target, [&](instruction note) {
      if (note.opcode() == spv::OpName) found = note.string_at(2);
    });
    return found;
  }

  std::vector<std::string> member_names(id structure) const {
    std::vector<std::string> found(definition(structure).from(2).size());
    for_each_annotation(structure, [&](instruction note) {
      if (note.opcode() == spv::OpMemberName && note[2] < found.size()) found[note[2]] = note.string_at(3);
    });
    return found;
  }

  std::optional<std::uint32_t> storage_of(id pointer_type) const {
    return info(pointer_type).opcode == spv::OpTypePointer ? std::optional(definition(pointer_type)[2]) : std::nullopt;
  }
  bool is_handle_pointer(id type) const {
    return storage_of(type) == spv::StorageClassUniformConstant || storage_of(type) == spv::StorageClassAtomicCounter;
  }

  bool is_handle(id type) const { return is_handle_type(info(type).opcode); }
  bool is_passed_handle(id type) const { return is_handle_pointer(type) || is_handle(type); }

  bool has_capability(std::uint32_t wanted) const {
    bool found = false;
    for_each_in(header_words, marks_.capabilities_end, [&](instruction each) { found |= each[1] == wanted; });
    return found;
  }

 private:
  friend class module_reader;

  explicit module_index(std::span<const std::uint32_t> all) : words_(all) {}

  SHLOWER_INLINE void visit_at(std::uint32_t position, auto& visit) const {
    if constexpr (requires { visit(at(position)); }) {
      visit(at(position));
    } else {
      visit(at(position), position);
    }
  }

  struct added_id {
    id type;
    id name;
    std::uint16_t opcode;
  };

  SHLOWER_INLINE bool is_added(id value) const { return word_of(value) >= old_bound_ && word_of(value) < bound_; }
  SHLOWER_INLINE const added_id& added(id value) const { return added_[word_of(value) - old_bound_]; }

  struct annotation_link {
    std::uint32_t position;
    std::uint32_t next;
    std::uint32_t count;  // from here to the end
  };

  std::span<const std::uint32_t> words_;
  std::uint32_t old_bound_ = 0;
  std::uint32_t bound_ = 0;
  std::vector<id_info> ids_;
  std::vector<added_id> added_;
  std::vector<annotation_link> annotations_;
  landmarks marks_;
  std::optional<problem> error_;
};

}  // namespace shlower::spirv::detail
