// Emits plain LLVM IR. An address is a 64-bit integer until it is used.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <cstdint>
#include <vector>

#include "shlower/adapters/llvm/decoder.hpp"
#include "shlower/ops/composite.hpp"
#include "shlower/ops/demote.hpp"
#include "shlower/ops/global.hpp"

namespace shlower::llvm_ir::detail {

class emitter {
 public:
  emitter(const shader& input, const resource_list& resources, const merged_pointers& merged)
      : b_(input.module.getContext()), options_(input.options), resources_(resources), merged_(merged) {}

  // A logarithm would be a library call, which a GPU target cannot make.
  static constexpr bool supports(alu_op op, type /*of*/) { return op <= alu_op::ffma; }

  void insert_before(llvm::Instruction* at) { b_.SetInsertPoint(at); }

  // Hoisted code goes before a marker, which keeps its order even when the entry block is split.
  void at_entry(auto&& write) {
    const llvm::IRBuilderBase::InsertPointGuard restore(b_);
    llvm::Function* function = b_.GetInsertBlock()->getParent();
    if (markers_.empty() || markers_.back()->getFunction() != function) {
      b_.SetInsertPoint(&*llvm::find_if(function->front(),
                                        [](llvm::Instruction& each) { return !llvm::isa<llvm::AllocaInst>(each); }));
      markers_.push_back(b_.Insert(new llvm::FreezeInst(b_.getFalse())));
    }
    b_.SetInsertPoint(markers_.back());
    b_.SetCurrentDebugLocation({});
    write();
  }

  value constant(type of, std::uint64_t bits) {
    return llvm::ConstantExpr::getBitCast(llvm::ConstantInt::get(llvm_type(of.with_kind(scalar_kind::uint)), bits),
                                          llvm_type(of));
  }

  value freeze(value operand) { return b_.CreateFreeze(operand); }

  value emit(const alu<value>& op) {
    namespace intrinsic = llvm::Intrinsic;
    llvm::Type* to = llvm_type(op.type);
    value x = op.operands.front();
    value y = op.operands.back();
    const auto call = [&](intrinsic::ID id) {
      llvm::Function*& declared = intrinsics_[{id, to}];
      const llvm::ArrayRef<value> operands(op.operands.data(), op.operands.size());
      llvm::CallInst* made = declared ? b_.CreateCall(declared, operands) : b_.CreateIntrinsic(id, {to}, operands);
      declared = made->getCalledFunction();
      return made;
    };
    switch (op.op) {
      case alu_op::iadd: return b_.CreateAdd(x, y);
      case alu_op::isub: return b_.CreateSub(x, y);
      case alu_op::imul: return b_.CreateMul(x, y);
      case alu_op::udiv: return b_.CreateUDiv(x, y);
      case alu_op::iand: return b_.CreateAnd(x, y);
      case alu_op::ior: return b_.CreateOr(x, y);
      case alu_op::ishl: return b_.CreateShl(x, b_.CreateZExtOrTrunc(y, to));
      case alu_op::ushr: return b_.CreateLShr(x, b_.CreateZExtOrTrunc(y, to));
      case alu_op::sshr: return b_.CreateAShr(x, b_.CreateZExtOrTrunc(y, to));
      case alu_op::ixor: return b_.CreateXor(x, y);
      case alu_op::slt: return b_.CreateICmpSLT(x, y);
      case alu_op::flt: return b_.CreateFCmpOLT(x, y);
      case alu_op::fsqrt: return call(intrinsic::sqrt);
      case alu_op::fabs: return call(intrinsic::fabs);
      case alu_op::umin: return call(intrinsic::umin);
      case alu_op::ieq: return b_.CreateICmpEQ(x, y);
      case alu_op::ine: return b_.CreateICmpNE(x, y);
      case alu_op::ult: return b_.CreateICmpULT(x, y);
      case alu_op::select: return b_.CreateSelect(x, op.operands[1], y);
      case alu_op::uresize: return b_.CreateZExtOrTrunc(x, to);
      case alu_op::sresize: return b_.CreateSExtOrTrunc(x, to);
      case alu_op::fadd: return b_.CreateFAdd(x, y);
      case alu_op::fsub: return b_.CreateFSub(x, y);
      case alu_op::fmul: return b_.CreateFMul(x, y);
      case alu_op::fdiv: return b_.CreateFDiv(x, y);
      case alu_op::feq: return b_.CreateFCmpOEQ(x, y);
      case alu_op::fresize: return b_.CreateFPCast(x, to);
      case alu_op::u2f: return b_.CreateUIToFP(x, to);
      case alu_op::s2f: return b_.CreateSIToFP(x, to);
      case alu_op::f2u: return b_.CreateFPToUI(x, to);
      case alu_op::fmin: return call(intrinsic::minnum);
      case alu_op::fmax: return call(intrinsic::maxnum);
      case alu_op::floor: return call(intrinsic::floor);
      case alu_op::ceil: return call(intrinsic::ceil);
      case alu_op::round_even: return call(intrinsic::rint);
      case alu_op::ffma: return call(intrinsic::fmuladd);
      case alu_op::umax: return call(intrinsic::umax);
      case alu_op::usub_sat: return call(intrinsic::usub_sat);
      default: return b_.CreateBitCast(x, to);
    }
  }

  value emit(const compose_vector<value>& op) {
    value vector = llvm::UndefValue::get(llvm_type(op.type));
    for (std::size_t i = 0; i < op.lanes.size(); ++i) vector = b_.CreateInsertElement(vector, op.lanes[i], i);
    return vector;
  }
  value emit(const extract_lane<value>& op) { return b_.CreateExtractElement(op.vector, op.lane); }
  value emit(const compose_aggregate<value>& op) {
    value whole = llvm::UndefValue::get(host_type(*op.shape));
    for (unsigned i = 0; i < op.parts.size(); ++i) {
      whole =
          b_.CreateInsertValue(whole, b_.CreateBitOrPointerCast(op.parts[i], host_type(*op.shape->part(i).content)), i);
    }
    return whole;
  }
  value emit(const extract_part<value>& op) { return b_.CreateExtractValue(op.aggregate, op.index); }

  value emit(const load_ubo<value>& op) { return load(pointer_to(op), op); }
  value emit(const load_ssbo<value>& op) { return load(pointer_to(op), op); }
  value emit(const load_global<value>& op) { return load(pointer_to(op), op); }
  void emit(const store_ssbo<value>& op) { store(pointer_to(op), op); }
  void emit(const store_global<value>& op) { store(pointer_to(op), op); }
  value emit(const atomic_ssbo<value>& op) { return update(pointer_to(op), op); }
  value emit(const atomic_global<value>& op) { return update(pointer_to(op), op); }

  value emit(const load_part<value>& op) {
    if (op.part.pointer->getType()->isPointerTy()) return load(pointer_to(op.part, op.type), op);
    return b_.CreateMul(b_.CreateZExt(op.part.pointer, llvm_type(op.type)),
                        constant(op.type, 0x01010101 & low_bits(op.type.bits)));
  }
  void emit(const store_part<value>& op) { store(pointer_to(op.part, op.type), op); }

  // Only AMDGPU's pixel shaders, and the functions that they can call, run in helper lanes.
  value emit(const is_helper<value>& /*op*/) {
    const llvm::CallingConv::ID convention = b_.GetInsertBlock()->getParent()->getCallingConv();
    if (convention != llvm::CallingConv::AMDGPU_PS && convention != llvm::CallingConv::AMDGPU_Gfx) return b_.getFalse();
    return b_.CreateNot(b_.CreateIntrinsic(llvm::Intrinsic::amdgcn_live_mask, llvm::ArrayRef<llvm::Type*>{}, {}));
  }

  void begin_if(value condition) {
    open_branch made{&*b_.GetInsertPoint()};
    llvm::SplitBlockAndInsertIfThenElse(condition, made.rest, &made.true_end, &made.false_end);
    open_.push_back(made);
    move_to(made.true_end);
  }
  void begin_else() { move_to(open_.back().false_end); }
  void end_if() {
    closed_ = open_.back();
    open_.pop_back();
    move_to(closed_.rest);
  }
  value phi(type of, value if_true, value if_false) {
    llvm::PHINode* merged = b_.CreatePHI(llvm_type(of), 2);
    merged->addIncoming(if_true, closed_.true_end->getParent());
    merged->addIncoming(if_false, closed_.false_end->getParent());
    return merged;
  }

  void begin_loop(std::span<const type> /*types*/, std::span<value> carried) {
    llvm::Instruction* rest = &*b_.GetInsertPoint();
    llvm::BasicBlock* before = rest->getParent();
    llvm::BasicBlock* header = before->splitBasicBlock(rest);
    header->splitBasicBlock(rest);
    open_.push_back({rest, header->getTerminator(), before->getTerminator()});
    move_to(header->getTerminator());
    for (value& each : carried) {
      llvm::PHINode* phi = b_.CreatePHI(each->getType(), 2);
      phi->addIncoming(std::exchange(each, phi), before);
    }
  }

  void end_loop(std::span<const value> next, value again) {
    end_if();
    llvm::BasicBlock* header = closed_.false_end->getSuccessor(0);
    llvm::BasicBlock* latch = closed_.true_end->getParent();
    for (llvm::PHINode& phi : header->phis()) {
      phi.addIncoming(next.front(), latch);
      next = next.subspan(1);
    }
    llvm::ReplaceInstWithInst(closed_.true_end, llvm::BranchInst::Create(header, closed_.rest->getParent(), again));
  }

  void begin_function(std::span<const type> /*types*/, std::span<value> operands, type result) {
    llvm::SmallVector<llvm::Type*, 32> types;
    for (value each : operands) types.push_back(each->getType());
    llvm::Function* caller = b_.GetInsertBlock()->getParent();
    auto* made = llvm::Function::Create(llvm::FunctionType::get(llvm_type(result), types, false),
                                        llvm::GlobalValue::InternalLinkage, "shlower.routine", caller->getParent());
    made->addFnAttr(llvm::Attribute::NoUnwind);
    for (const char* name : {"target-cpu", "target-features", "denormal-fp-math", "denormal-fp-math-f32"}) {
      if (caller->hasFnAttribute(name)) made->addFnAttr(caller->getFnAttribute(name));
    }
    for (unsigned i = 0; i < operands.size(); ++i) operands[i] = made->getArg(i);
    callers_.emplace_back(&*b_.GetInsertPoint(), b_.getCurrentDebugLocation());
    b_.SetCurrentDebugLocation({});
    b_.SetInsertPoint(llvm::BasicBlock::Create(b_.getContext(), "", made));
    move_to(b_.CreateRet(llvm::UndefValue::get(made->getReturnType())));
  }

  value end_function(value result) {
    llvm::Function* made = b_.GetInsertBlock()->getParent();
    b_.GetInsertPoint()->setOperand(0, result);
    b_.SetInsertPoint(callers_.back().first);
    b_.SetCurrentDebugLocation(callers_.back().second);
    callers_.pop_back();
    return made;
  }

  value call(value function, std::span<const value> arguments, type /*result*/) {
    return b_.CreateCall(llvm::cast<llvm::Function>(function),
                         llvm::ArrayRef<value>(arguments.data(), arguments.size()));
  }

 protected:
  llvm::IRBuilder<>& builder() { return b_; }

  void erase_markers() {
    for (llvm::Instruction* marker : markers_) marker->eraseFromParent();
  }

  value typed(value pointer, type of) {
    return b_.CreatePointerCast(pointer,
                                llvm::PointerType::get(llvm_type(of), pointer->getType()->getPointerAddressSpace()));
  }
  value moved(value pointer, value offset) {
    return b_.CreateGEP(b_.getInt8Ty(), typed(pointer, u8), b_.CreateZExt(offset, b_.getInt64Ty()));
  }

 private:
  // Of a loop, the ends are the branches out of it and into it.
  struct open_branch {
    llvm::Instruction* rest = nullptr;
    llvm::Instruction* true_end = nullptr;
    llvm::Instruction* false_end = nullptr;
  };

  llvm::Type* llvm_type(type of) const { return type_in(b_.getContext(), of); }
  static llvm::Type* host_type(const layout& shape) { return reinterpret_cast<llvm::Type*>(shape.host_type); }

  // Keeps the debug location of the instruction being rewritten.
  void move_to(llvm::Instruction* before) {
    const llvm::DebugLoc location = b_.getCurrentDebugLocation();
    b_.SetInsertPoint(before);
    b_.SetCurrentDebugLocation(location);
  }

  template <class Op>
  value pointer_to(const Op& op) {
    if constexpr (requires { op.address; }) {
      return b_.CreateIntToPtr(op.address, llvm::PointerType::get(llvm_type(op.type), options_.ssbo_space));
    } else {
      return typed(
          moved(op.buffer.index ? merged_.base_for(*op.buffer.index) : resources_.all()[op.buffer.id].base, op.offset),
          op.type);
    }
  }

  // A copy is an array of words or of bytes, so its one step counts those.
  value pointer_to(const pointer_part<value>& part, type of) {
    const path_step<value>& step = part.path.front();
    return b_.CreateGEP(llvm_type(of), typed(part.pointer, of),
                        b_.CreateZExt(step.index.value_or(b_.getInt32(step.constant)), b_.getInt64Ty()));
  }

  // The passes infer an alignment from the offset, which holds only if the buffer is aligned.
  template <class Op>
  static llvm::Align alignment_of(const Op& op) {
    const std::uint32_t given = source_facts::unpack(op.access.host_bits).alignment;
    const std::uint32_t most = given != 0 ? given : default_buffer_alignment;
    if constexpr (requires { op.align; }) return llvm::Align(std::min(op.align.bytes(), most));
    return llvm::Align(std::min(op.type.bytes(), most));
  }

  void qualify(auto* made, const memory_access& access) {
    made->setVolatile(has(access.flags, qualifiers::is_volatile));
    if (access.order != ordering::none) made->setSyncScopeID(source_facts::unpack(access.host_bits).sync_scope);
    if (has(access.flags, qualifiers::non_temporal)) {
      made->setMetadata(llvm::LLVMContext::MD_nontemporal,
                        llvm::MDNode::get(b_.getContext(), llvm::ConstantAsMetadata::get(b_.getInt32(1))));
    }
  }

  static llvm::AtomicOrdering order(ordering of) { return orderings[static_cast<std::size_t>(of)]; }

  value load(value pointer, const auto& op) {
    llvm::LoadInst* made = b_.CreateAlignedLoad(llvm_type(op.type), pointer, alignment_of(op));
    made->setOrdering(order(op.access.order));
    qualify(made, op.access);
    return made;
  }

  void store(value pointer, const auto& op) {
    llvm::StoreInst* made =
        b_.CreateAlignedStore(b_.CreateBitOrPointerCast(op.data, llvm_type(op.type)), pointer, alignment_of(op));
    made->setOrdering(order(op.access.order));
    qualify(made, op.access);
  }

  value update(value pointer, const auto& op) {
    if (op.update.expected) {
      auto* made = b_.CreateAtomicCmpXchg(pointer, *op.update.expected, *op.update.data, alignment_of(op),
                                          order(op.access.order), order(op.access.failure_order));
      qualify(made, op.access);
      return b_.CreateExtractValue(made, 0);
    }
    const auto operation =
        std::ranges::find(atomic_ops, op.update.op, [](const auto& each) { return each.second; })->first;
    auto* made = b_.CreateAtomicRMW(operation, pointer, *op.update.data, alignment_of(op), order(op.access.order));
    qualify(made, op.access);
    return made;
  }

  llvm::IRBuilder<> b_;
  const options& options_;
  const resource_list& resources_;
  const merged_pointers& merged_;
  llvm::DenseMap<std::pair<unsigned, llvm::Type*>, llvm::Function*> intrinsics_;  // LLVM would look up their names
  std::vector<llvm::Instruction*> markers_;
  std::vector<open_branch> open_;
  std::vector<std::pair<llvm::Instruction*, llvm::DebugLoc>> callers_;
  open_branch closed_;
};

}  // namespace shlower::llvm_ir::detail
