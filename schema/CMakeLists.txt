# Each NAME.fbs becomes "schema/NAME_generated.h".
file(GLOB schemas CONFIGURE_DEPENDS *.fbs)
set(folder "${PROJECT_BINARY_DIR}/generated")
foreach(schema IN LISTS schemas)
  get_filename_component(name "${schema}" NAME_WE)
  set(header "${folder}/schema/${name}_generated.h")
  add_custom_command(
    OUTPUT "${header}"
    COMMAND ${WICK_FLATC} --cpp --scoped-enums --no-emit-min-max-enum-values -o "${folder}/schema" "${schema}"
    DEPENDS "${schema}" common.fbs)
  list(APPEND headers "${header}")
endforeach()

add_library(wick_schema INTERFACE ${headers})
target_include_directories(wick_schema SYSTEM INTERFACE "${folder}")
target_link_libraries(wick_schema INTERFACE wick_flatbuffers)
# The verifier must report a damaged file, never assert on it.
target_compile_definitions(wick_schema INTERFACE "FLATBUFFERS_ASSERT=(void)sizeof" FLATBUFFERS_LOCALE_INDEPENDENT=0)
