// A thread that waits for others is an LLVM coroutine.
#include "emulator/device/hooks.h"
#include "emulator/device/passes.h"
#include "llvm/IR/Module.h"

namespace cutriage::emulated {

using namespace llvm;

void makeResumable(Function &entry, ArrayRef<Instruction *> waits) {
  LLVMContext &context = entry.getContext();
  IRBuilder<> builder(&entry.getEntryBlock(), entry.getEntryBlock().begin());
  Value *null = Constant::getNullValue(builder.getPtrTy()),
        *noToken = ConstantTokenNone::get(context);
  entry.setPresplitCoroutine();
  Value *id = builder.CreateIntrinsic(Intrinsic::coro_id, {builder.getInt32(16), null, null, null});
  Value *size = builder.CreateIntrinsic(Intrinsic::coro_size, {builder.getInt64Ty()}, {});
  Value *frame = builder.CreateIntrinsic(
      Intrinsic::coro_begin,
      {id, callDevice(builder, &allocateFrame, builder.getPtrTy(), {entry.getArg(0), size})});

  // A frame is never destroyed, so ending and stopping are the same.
  BasicBlock *leave = BasicBlock::Create(context, "leave", &entry);
  for (BasicBlock &block : entry)
    if (Instruction *last = block.getTerminator(); isa_and_nonnull<ReturnInst>(last)) {
      last->eraseFromParent();
      BranchInst::Create(leave, &block);
    }
  builder.SetInsertPoint(leave);
  builder.CreateIntrinsic(Intrinsic::coro_end, {frame, builder.getFalse(), noToken});
  builder.CreateRet(frame);

  for (Instruction *wait : waits) {
    BasicBlock *before = wait->getParent(), *after = before->splitBasicBlock(wait->getNextNode());
    before->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(before);
    Value *how = builder.CreateIntrinsic(Intrinsic::coro_suspend, {noToken, builder.getFalse()});
    builder.CreateSwitch(how, leave)->addCase(builder.getInt8(0), after);
  }

  Function *resume =
      Function::Create(FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, false),
                       GlobalValue::ExternalLinkage, "resume", entry.getParent());
  IRBuilder<> body(BasicBlock::Create(context, "", resume));
  body.CreateIntrinsic(Intrinsic::coro_resume, {resume->getArg(0)});
  body.CreateRetVoid();
}

}  // namespace cutriage::emulated
