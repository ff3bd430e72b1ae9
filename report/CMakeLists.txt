cutriage_library(report USES lint label)
cutriage_embed(report embeddedPage FOLDER ${CMAKE_CURRENT_SOURCE_DIR}/page PATTERNS *.html *.css *.js)
