# wick::text: tokenizers, sampling and conversations, on the public API only.
if(NOT WICK_TEXT)
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
set(libraries text_pcre2 text_utf8proc text_resampler)
wick_library(wick_text SOURCES ${sources}
  PUBLIC wick
  PRIVATE ${libraries} text_protozero text_miniaudio text_kissfft nlohmann_json::nlohmann_json)
# Failures are thrown inside the library, though none leaves it.
target_compile_options(wick_text PRIVATE -fexceptions)
# The time goes to the model, so all but sampling is compiled to be small.
if(NOT WICK_SANITIZE)
  target_compile_options(wick_text PRIVATE $<$<CONFIG:Release>:-Os>)
  set_source_files_properties(chat/sampler.cc chat/guesser.cc support/json.cc tokenizer/bpe.cc speech/log_mel.cc
    PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
endif()

wick_shared_library(wick_text_shared wick_text wick_text ${libraries})
target_link_libraries(wick_text_shared PUBLIC wick_shared)
target_include_directories(wick_text_shared INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
# An app's own search path does not apply to the libraries that its libraries need.
set_target_properties(wick_text_shared PROPERTIES INSTALL_RPATH $<IF:$<BOOL:${APPLE}>,@loader_path,$ORIGIN>)

if(WICK_SHARED)
  add_library(wick::text ALIAS wick_text_shared)
else()
  add_library(wick::text ALIAS wick_text)
endif()
