# The build step of cutriage_digest: writes STEM.cpp from the files that STEM.txt names.
file(READ "${STEM}.txt" files)
set(hashes "")
foreach(file IN LISTS files)
  file(SHA256 "${file}" hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 digest "${hashes}")
string(SUBSTRING ${digest} 0 16 digest)
file(WRITE "${STEM}.cpp"
     "namespace cutriage {\nconst char *${FUNCTION}() { return \"${digest}\"; }\n}\n")
