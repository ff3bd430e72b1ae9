# The build step of cutriage_embed: writes STEM.zst and STEM.cpp from the FILES of FOLDER.
set(table "")
foreach(file IN LISTS FILES)
  file(SIZE "${FOLDER}/${file}" size)
  string(APPEND table "    {\"${file}\", ${size}},\n")
endforeach()

execute_process(COMMAND cat -- ${FILES} WORKING_DIRECTORY "${FOLDER}" OUTPUT_FILE "${STEM}.bin"
                COMMAND_ERROR_IS_FATAL ANY)
file(SHA256 "${STEM}.bin" contents)
string(SHA256 hash "${table}${contents}")
string(SUBSTRING ${hash} 0 16 hash)
execute_process(COMMAND zstd -9 --quiet --force --rm "${STEM}.bin" -o "${STEM}.zst"
                COMMAND_ERROR_IS_FATAL ANY)

file(CONFIGURE OUTPUT "${STEM}.cpp" @ONLY CONTENT [[
#include "support/embedded.h"

asm(R"(
  .pushsection .rodata
@VARIABLE@Begin:
  .incbin "@STEM@.zst"
@VARIABLE@End:
  .popsection
)");
extern "C" const uint8_t @VARIABLE@Begin[], @VARIABLE@End[];

namespace cutriage {

static constexpr EmbeddedFolder::File kFiles[] = {
@table@};
extern const EmbeddedFolder @VARIABLE@{"@VARIABLE@-@hash@", kFiles, @VARIABLE@Begin, @VARIABLE@End};

}  // namespace cutriage
]])
file(TOUCH "${STEM}.cpp")
