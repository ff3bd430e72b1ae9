# The packaged Clang archives link the shared libLLVM, which brings libxml2, libedit and Z3 along.
# Point them at LLVM's archives, so that the binary runs where none of these is installed.
add_library(static_llvm INTERFACE)
target_link_libraries(static_llvm INTERFACE
  LLVMBitWriter LLVMCoverage LLVMExtensions LLVMFrontendDriver LLVMFrontendHLSL LLVMFrontendOpenMP
  LLVMLTO LLVMOption LLVMPasses LLVMPlugins LLVMWindowsDriver)

foreach(library IN LISTS CLANG_EXPORTED_TARGETS)
  if(NOT TARGET ${library})
    continue()
  endif()
  get_target_property(uses ${library} INTERFACE_LINK_LIBRARIES)
  if(uses)
    list(TRANSFORM uses REPLACE "^LLVM$" static_llvm)
    set_target_properties(${library} PROPERTIES INTERFACE_LINK_LIBRARIES "${uses}")
  endif()
endforeach()

add_library(no_polly STATIC ${CMAKE_CURRENT_LIST_DIR}/no_polly.cpp)
set_target_properties(LLVMExtensions PROPERTIES INTERFACE_LINK_LIBRARIES "LLVMSupport;no_polly")

find_library(ZLIB_ARCHIVE libz.a REQUIRED)
find_library(ZSTD_ARCHIVE libzstd.a REQUIRED)
set_target_properties(LLVMSupport PROPERTIES
  INTERFACE_LINK_LIBRARIES "rt;dl;m;${ZLIB_ARCHIVE};${ZSTD_ARCHIVE};LLVMDemangle")
add_link_options(-Wl,--gc-sections,--as-needed)
# ASan cannot intercept the exceptions of a static libstdc++.
if(NOT CUTRIAGE_SANITIZE)
  add_link_options(-static-libstdc++ -static-libgcc)
endif()
