# wick_embed(TARGET MODEL file [NAME name] [DATA file...] [OPTIMIZE] [AS_IS] [C] [MEMORY_LIMIT size])
#
# Runs `wick embed` at build time, and adds its code to TARGET, which can then include "wick_NAME.h". TARGET
# must link wick::core or wick::wick. NAME defaults to the file's. OPTIMIZE first runs
# `wick optimize --backend portable`, which leaves out a bundle's test cases. AS_IS, C and MEMORY_LIMIT are flags of
# `wick embed`.
#
# The command runs on the build machine. It is WICK_EXECUTABLE if that is set, or else the one that this build
# makes, or else the one on the PATH.
function(wick_embed target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "OPTIMIZE;AS_IS;C" "MODEL;NAME;MEMORY_LIMIT" DATA)
  if(NOT DEFINED arg_MODEL OR DEFINED arg_UNPARSED_ARGUMENTS OR DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "Usage: wick_embed(TARGET MODEL file [NAME name] [DATA file...] [OPTIMIZE] [AS_IS] [C] [MEMORY_LIMIT size])")
  endif()
  if(NOT DEFINED arg_NAME)
    get_filename_component(stem "${arg_MODEL}" NAME_WLE)
    string(REGEX MATCHALL "[A-Za-z0-9]+" words "${stem}")
    list(JOIN words _ arg_NAME)
  endif()
  get_target_property(names ${target} WICK_EMBEDDED)
  if(NOT names)
    set(names "")
  endif()
  if("wick_${arg_NAME}" IN_LIST names)
    message(FATAL_ERROR "${target} already embeds a model called '${arg_NAME}'. Give this one another NAME.")
  endif()
  set_property(TARGET ${target} APPEND PROPERTY WICK_EMBEDDED "wick_${arg_NAME}")

  if(WICK_EXECUTABLE AND NOT WICK_EXECUTABLE MATCHES "/")
    find_program(wick "${WICK_EXECUTABLE}" NO_CACHE NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  elseif(WICK_EXECUTABLE)
    set(wick "${WICK_EXECUTABLE}")
  elseif(TARGET wick_cli AND (NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR))
    set(wick wick_cli)
  else()
    find_program(WICK_EXECUTABLE wick NO_CMAKE_FIND_ROOT_PATH DOC "A wick command for the build machine")
    if(NOT WICK_EXECUTABLE)
      message(FATAL_ERROR "wick_embed() needs a `wick` command for the build machine. Build one with "
                          "`make build`, and pass -DWICK_EXECUTABLE=/path/to/build/wick.")
    endif()
    set(wick "${WICK_EXECUTABLE}")
  endif()

  get_filename_component(model "${arg_MODEL}" ABSOLUTE)
  set(inputs "${model}")
  set(flags "")
  foreach(file IN LISTS arg_DATA)
    get_filename_component(file "${file}" ABSOLUTE)
    list(APPEND inputs "${file}")
    list(APPEND flags --data "${file}")
  endforeach()

  if(arg_AS_IS)
    list(APPEND flags --as-is)
  endif()
  if(arg_C)
    list(APPEND flags --c)
  endif()
  if(DEFINED arg_MEMORY_LIMIT)
    list(APPEND flags --memory-limit "${arg_MEMORY_LIMIT}")
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}_embedded")
  set(base "${folder}/wick_${arg_NAME}")
  set(optimize "")
  if(arg_OPTIMIZE)
    # With no --data, external weights stay in their files, and so are not embedded twice.
    set(optimize COMMAND "${wick}" optimize "${model}" --backend portable -o "${base}.pte")
    set(model "${base}.pte")
  endif()
  add_custom_command(
    OUTPUT "${base}.cc" "${base}.h"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    ${optimize}
    COMMAND "${wick}" embed "${model}" -o "${folder}" --name "${arg_NAME}" ${flags}
    DEPENDS "${wick}" ${inputs}
    COMMENT "Embedding ${arg_NAME} in ${target}"
    VERBATIM)
  # A custom command is known only in its own folder.
  get_target_property(home ${target} SOURCE_DIR)
  if(NOT home STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    add_custom_target(${target}_embeds_${arg_NAME} DEPENDS "${base}.cc")
    add_dependencies(${target} ${target}_embeds_${arg_NAME})
    set_source_files_properties("${base}.cc" "${base}.h" TARGET_DIRECTORY ${target} PROPERTIES GENERATED ON)
  endif()
  target_sources(${target} PRIVATE "${base}.cc" "${base}.h")
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
endfunction()
