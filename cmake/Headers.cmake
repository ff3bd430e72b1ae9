# Precompiled headers. Reading them takes a third of each file's time, and CI reads each file thrice.

# Precompiles the headers once for targets that have the same flags.
function(cutriage_share_headers headers first)
  target_precompile_headers(${first} PRIVATE ${headers})
  foreach(target IN LISTS ARGN)
    target_precompile_headers(${target} REUSE_FROM ${first})
  endforeach()
  foreach(target IN LISTS first ARGN)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
      # Clang refuses a precompiled header of another optimization level.
      get_property(optimized SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY COMPILE_OPTIONS)
      if(optimized)
        set_property(SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
      endif()
    endforeach()
  endforeach()
endfunction()

set(common <algorithm> <chrono> <filesystem> <fstream> <functional> <map> <mutex> <set> <span>
           <thread> <variant> <llvm/ADT/STLExtras.h> <llvm/ADT/StringExtras.h>
           <llvm/Support/Error.h> <llvm/Support/FormatVariadic.h>)
set(json <nlohmann/json.hpp>)
set(clang <clang/AST/ASTContext.h> <clang/AST/Attr.h> <clang/AST/DeclTemplate.h>
          <clang/AST/ExprCXX.h> <clang/Lex/Lexer.h> <llvm/IR/IntrinsicInst.h> <llvm/IR/Module.h>)

cutriage_share_headers("${common};${json}" ${CUTRIAGE_PARSERS})
cutriage_share_headers("${common};${json}" rules task label emulator report cli)
cutriage_share_headers("${common};${clang}" analyzer)
if(TARGET cutriage_tests)
  cutriage_share_headers("${common};${json};<gmock/gmock.h>" cutriage_tests)
endif()
