#include "rules/rule.h"

namespace cutriage {
namespace {

std::string describe(const UnresolvedSymbol &symbol) {
  switch (symbol.kind) {
    case UnresolvedSymbol::Kind::TensorPointer:
      return "PyTorch has no data_ptr for '" + symbol.name +
             "', so the module will not load; take the pointer as the tensor's own type and cast "
             "it";
    case UnresolvedSymbol::Kind::BuiltinVariable:
      return "host code reads '" + symbol.name +
             "', which exists only on the device, so the program will not link or load";
    case UnresolvedSymbol::Kind::Declared:
      break;
  }
  return "'" + symbol.name + "' is declared and used but not defined, so the module will not load";
}

void check(const Facts &facts, Findings &findings) {
  for (const UnresolvedSymbol &symbol : facts.compile.unresolved) {
    Finding finding{.cause = Cause::UnresolvedSymbol,
                    .pos = symbol.pos,
                    .message = describe(symbol),
                    .witness = {{"symbol", symbol.name}}};
    if (symbol.kind == UnresolvedSymbol::Kind::Declared)
      finding.witness.emplace_back("lacks", "definition");
    if (symbol.kind == UnresolvedSymbol::Kind::BuiltinVariable && symbol.name == "warpSize" &&
        symbol.writtenAtPos) {
      const SourcePos end{symbol.pos.line, symbol.pos.column + unsigned(symbol.name.size())};
      finding.fix = {"write the warp size as 32", {{{symbol.pos, end}, "32"}}, /*safe=*/true};
    }
    findings.push_back(std::move(finding));
  }
}

const Registered rule{{
    .id = "unresolved-symbol",
    .causes = {Cause::UnresolvedSymbol},
    .summary = "The file compiles, but uses a symbol that nothing defines",
    .why = "An extension is a shared library, which links even with symbols missing and fails when "
           "Python imports it. PyTorch defines data_ptr only for the element types of tensors, and "
           "warpSize, blockDim and the like have no definition on the host.",
    .wrong = "const float4 *in = x.data_ptr<float4>();",
    .right = "auto *in = reinterpret_cast<const float4 *>(x.data_ptr<float>());",
    .checkFile = check,
}};

}  // namespace
}  // namespace cutriage
