file(GLOB sources CONFIGURE_DEPENDS *.cc)
wick_library(wick_devtools FREESTANDING SOURCES ${sources} PUBLIC wick_runtime PRIVATE wick_schema)
