# All but main() is a library, for the tests.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
if(NOT WICK_TEXT)
  list(FILTER sources EXCLUDE REGEX "/cli/text/[^/]+$")
endif()
wick_library(wick_commands SOURCES ${sources} PUBLIC wick PRIVATE wick_optimizer wick_simd CLI11::CLI11)
if(WICK_TEXT)
  target_link_libraries(wick_commands PRIVATE wick_text)
endif()
# CLI11 takes long to optimize, and only parses a few words.
set_source_files_properties(command_line.cc PROPERTIES
  COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS "WICK_VERSION=\"${PROJECT_VERSION}\";WICK_TEXT=$<BOOL:${WICK_TEXT}>")

wick_executable(wick_cli SOURCES main.cc LIBRARIES wick_commands)
set_target_properties(wick_cli PROPERTIES OUTPUT_NAME wick RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
