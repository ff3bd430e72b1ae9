# The build step that writes analysisDigest() to OUTPUT, from the files that the file LIST names.
file(READ "${LIST}" files)
set(hashes "")
foreach(file IN LISTS files)
  file(SHA256 "${file}" hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 digest "${hashes}")
string(SUBSTRING ${digest} 0 16 digest)
file(WRITE "${OUTPUT}"
     "#include \"support/toolchain.h\"\nconst char *cutriage::analysisDigest() { return \"${digest}\"; }\n")
