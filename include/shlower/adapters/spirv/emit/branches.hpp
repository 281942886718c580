// Adds structured selections and loops in the middle of a block, and mends what splitting the block breaks.
#pragma once

#include <cstddef>

#include "shlower/adapters/spirv/binary/operands.hpp"
#include "shlower/adapters/spirv/emit/code_writer.hpp"

namespace shlower::spirv::detail {

class branch_writer {
 public:
  branch_writer(module_index& module, const use_list& uses, globals& added, edit_list& edits, code_writer& code)
      : module_(module), uses_(uses), globals_(added), edits_(edits), code_(code) {}

  // A loop leaves from its header, and only the header's phis are used after it. Mesa 22's lavapipe goes on
  // overwriting any other value of a loop for the invocations that have left it.
  void begin_loop(std::span<const type> types, std::span<id> carried) {
    split_here();
    for (std::size_t i = 0; i < carried.size(); ++i) carried[i] = code_.as(carried[i], types[i]);
    const id before = tail();
    open_loop made{new_label(), new_label(), new_label()};
    const id body = new_label();
    code_.statement(spv::OpBranch, made.header);
    start(made.header);
    made.phis = code_.body().size();
    for (std::size_t i = 0; i < carried.size(); ++i)
      carried[i] = code_.value(spv::OpPhi, globals_.type_id(types[i]), carried[i], before, id::none, made.latch);
    const id goes_on =
        code_.value(spv::OpPhi, globals_.type_id(boolean), globals_.constant(boolean, 1), before, id::none, made.latch);
    code_.statement(spv::OpLoopMerge, made.merge, made.latch, spv::LoopControlMaskNone);
    code_.statement(spv::OpBranchConditional, goes_on, body, made.merge);
    start(body);
    loops_.push_back(made);
  }

  void end_loop(std::span<const id> next, id again) {
    constexpr std::size_t phi_words = 7;
    const open_loop done = loops_.back();
    loops_.pop_back();
    for (std::size_t i = 0; i <= next.size(); ++i) {
      const std::size_t phi = done.phis + i * phi_words;
      const id cast = code_.resolved(code_.as(i < next.size() ? next[i] : again, id{code_.body()[phi + 1]}));
      code_.body()[phi + 5] = word_of(cast);
    }
    leave(done.latch);
    start(done.latch);
    code_.statement(spv::OpBranch, done.header);
    start(done.merge);

    std::vector<id> results(next.size(), id::none);
    for (std::size_t i = 0; i < next.size(); ++i) {
      if (!is_defined_from(done.phis, code_.resolved(next[i]))) continue;
      const id phi{code_.body()[done.phis + i * phi_words + 2]};
      const id of = module_.type_of(next[i]);
      const bool is_renamed = std::ranges::find(next, phi) != next.end();
      results[i] = is_renamed ? code_.value(spv::OpCopyObject, of, code_.as(phi, of)) : code_.as(phi, of);
    }
    for (std::size_t i = 0; i < next.size(); ++i) {
      if (results[i] != id::none) module_.rename(next[i], results[i]);
    }
  }

  // The blocks between these two are those of a new function.
  void enter_function() {
    function_tails_.push_back(new_label());
    code_.label(tail());
  }
  void leave_function() { function_tails_.pop_back(); }

  void begin_if(id condition) {
    split_here();
    const id on_true = new_label();
    selection made{.merge = new_label(), .on_false = new_label()};
    made.false_side = {tail(), code_.body().size()};
    code_.statement(spv::OpSelectionMerge, made.merge, spv::SelectionControlMaskNone);
    code_.statement(spv::OpBranchConditional, condition, on_true, made.on_false);
    made.false_target = code_.body().size() - 1;
    open_.push_back(made);
    start(on_true);
  }

  void kill_if(id condition) {
    begin_if(condition);
    const selection done = open_.back();
    open_.pop_back();
    code_.body()[done.false_target] = word_of(done.merge);
    code_.statement(spv::OpKill);
    start(done.merge);
  }

  void begin_else() {
    selection& current = open_.back();
    current.true_side = leave(current.merge);
    start(current.on_false);
    current.else_start = code_.body().size();
  }

  void end_if() {
    closed_ = open_.back();
    open_.pop_back();
    if (code_.body().size() == closed_.else_start) {
      code_.body().resize(closed_.else_start - 2);
      code_.body()[closed_.false_target] = word_of(closed_.merge);
    } else {
      closed_.false_side = leave(closed_.merge);
    }
    start(closed_.merge);
  }

  id phi(type of, id if_true, id if_false) {
    const id wanted = of == opaque ? module_.type_of(if_true) : globals_.type_id(globals_.carrier_of(of));
    // The later side goes first, so that the earlier one's place does not move.
    const bool false_is_later = closed_.false_side.end > closed_.true_side.end;
    if (false_is_later) if_false = cast_on(closed_.false_side, if_false, wanted);
    if_true = cast_on(closed_.true_side, if_true, wanted);
    if (!false_is_later) if_false = cast_on(closed_.false_side, if_false, wanted);
    return code_.value(spv::OpPhi, wanted, if_true, closed_.true_side.label, if_false, closed_.false_side.label);
  }

  void finish(bool images_remain) {
    shlower::detail::flat_map<1, id> tails;
    for (split& each : splits_) {
      const block& original = uses_.blocks()[each.block];
      if (original.loop_merge != 0) mend_loop_header(original, each);
      if (images_remain) repeat_sampled_images(original, each);
      tails.assign({module_.at(original.label)[1]}, each.tail);
    }
    if (splits_.empty()) return;
    for (const std::uint32_t position : uses_.phis()) {
      for (std::uint32_t parent = 4; parent < module_.at(position).size(); parent += 2) {
        if (const id* tail = tails.find({module_.at(position)[parent]}))
          edits_.set_word(position + parent, word_of(*tail));
      }
    }
  }

 private:
  struct split {
    std::uint32_t block;
    id tail;  // the label of its last piece so far
    std::uint32_t first_position;
    std::uint32_t last_position = 0;
    id continue_target = id::none;  // a new one, for a loop that was a single block
  };

  struct side {
    id label = id::none;
    std::size_t end = 0;  // in the body, before its branch
  };

  struct selection {
    id merge = id::none;
    id on_false = id::none;
    std::size_t false_target = 0;
    std::size_t else_start = 0;
    side true_side{};
    side false_side{};
  };

  struct open_loop {
    id header;
    id latch;
    id merge;
    std::size_t phis = 0;  // in the body
  };

  bool is_defined_from(std::size_t start, id value) const {
    const words& body = code_.body();
    for (std::size_t at = start; at + 2 < body.size(); at += body[at] >> spv::WordCountShift) {
      if (id{body[at + 1]} == module_.type_of(value) && id{body[at + 2]} == value) return true;
    }
    return false;
  }

  void split_here() {
    if (!function_tails_.empty()) return;
    if (splits_.empty() || splits_.back().block != code_.current().block) split_block();
    splits_.back().last_position = code_.current().position;
  }

  id new_label() { return module_.new_id(spv::OpLabel); }
  id& tail() { return function_tails_.empty() ? splits_.back().tail : function_tails_.back(); }

  void start(id label) {
    code_.label(label);
    tail() = label;
  }

  side leave(id merge) {
    const side left{tail(), code_.body().size()};
    append(code_.body(), spv::OpBranch, merge);
    return left;
  }

  id cast_on(const side& where, id operand, id wanted) {
    return code_.written_at(where.end, [&] { return code_.as(operand, wanted); });
  }

  // Back edges lead to the first piece, so OpLoopMerge moves there.
  void split_block() {
    const block& original = uses_.blocks()[code_.current().block];
    const id label = module_.at(original.label).id_at(1);
    split& made = splits_.emplace_back(split{code_.current().block, label, code_.current().position});
    if (original.loop_merge == 0) return;

    const instruction loop = module_.at(original.loop_merge);
    if (loop.id_at(2) == label) made.continue_target = new_label();
    const id rest = new_label();
    code_.statement(spv::OpLoopMerge, loop[1], made.continue_target != id::none ? made.continue_target : loop.id_at(2),
                    loop.from(3));
    code_.statement(spv::OpBranch, rest);
    start(rest);
  }

  void mend_loop_header(const block& original, split& pieces) {
    edits_.rewrite(original.loop_merge, module_.at(original.loop_merge).size(), [&](words& out) {
      if (pieces.continue_target == id::none) return;
      pieces.tail = pieces.continue_target;
      append(out, spv::OpBranch, pieces.tail);
      append(out, spv::OpLabel, pieces.tail);
    });
  }

  // An OpSampledImage must be in the block that uses it.
  void repeat_sampled_images(const block& original, const split& pieces) {
    module_.for_each_in(pieces.first_position, original.end, [&](instruction user, std::uint32_t position) {
      for_each_id(module_, user, [&](std::uint32_t index) {
        const id paired = user.id_at(index);
        const id_info made = module_.info(paired);
        if (made.opcode != spv::OpSampledImage || made.position == 0 || made.position == position ||
            made.position > pieces.last_position)
          return;

        const id again = module_.new_id(spv::OpSampledImage, made.type);
        if (module_.decoration(paired, spv::DecorationNonUniform)) globals_.decorate(again, spv::DecorationNonUniform);
        edits_.rewrite(position, 0, [&](words& out) {
          append(out, spv::OpSampledImage, made.type, again, module_.definition(paired).from(3));
        });
        edits_.set_word(position + index, word_of(again));
      });
    });
  }

  module_index& module_;
  const use_list& uses_;
  globals& globals_;
  edit_list& edits_;
  code_writer& code_;
  std::vector<split> splits_;
  std::vector<selection> open_;
  std::vector<open_loop> loops_;
  std::vector<id> function_tails_;
  selection closed_;
};

}  // namespace shlower::spirv::detail
