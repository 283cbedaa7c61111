# cmake -DARCHIVE=... -DNM=... -DOBJCOPY=... -P rename_symbols.cmake
# Appends ".wick" to each third-party symbol that the archive defines. An app can then link its own XNNPACK
# or FlatBuffers, of any version, and neither copy calls into the other.

execute_process(COMMAND "${NM}" --portability --extern-only --defined-only "${ARCHIVE}"
                OUTPUT_VARIABLE listing ERROR_QUIET COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE "[^\n]*:\n" "" listing "${listing}")  # The members' names.
string(REGEX REPLACE " [^\n]*" "" listing "${listing}")
string(REGEX MATCHALL "[^\n]+" symbols "${listing}")
list(REMOVE_DUPLICATES symbols)
# Those of the C++ library and of the compiler must stay shared with the app.
list(FILTER symbols EXCLUDE REGEX "wick|^_Z[A-Z]*(S[a-z]|9__gnu_cxx)|^_Z(nw|na|dl|da)|^__|^DW\\.")
if(NOT symbols)
  return()
endif()

list(TRANSFORM symbols REPLACE ".+" "\\0 \\0.wick\n")
file(WRITE "${ARCHIVE}.renames" ${symbols})
execute_process(COMMAND "${OBJCOPY}" "--redefine-syms=${ARCHIVE}.renames" "${ARCHIVE}" COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE "${ARCHIVE}.renames")
