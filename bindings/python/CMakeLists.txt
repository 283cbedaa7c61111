# wick._native, the native part of the Python package. pyproject.toml installs the component `python`.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
# Not kept in the cache, as pip makes a new environment for each build.
unset(nanobind_DIR CACHE)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cc)
nanobind_add_module(wick_python NB_DOMAIN wick NB_SUPPRESS_WARNINGS NOMINSIZE PROTECT_STACK ${sources})
wick_configure_target(wick_python)
target_link_libraries(wick_python PRIVATE wick::text Python::NumPy)
target_compile_definitions(wick_python PRIVATE "WICK_VERSION=\"${PROJECT_VERSION}\"")
set_target_properties(wick_python PROPERTIES OUTPUT_NAME _native)
# PyTorch has its own XNNPACK, pthreadpool and cpuinfo, and neither copy may call the other.
target_link_options(wick_python PRIVATE
  $<IF:$<PLATFORM_ID:Darwin>,LINKER:-exported_symbol$<COMMA>_PyInit__native,LINKER:--exclude-libs$<COMMA>ALL>)

# The C++ side of bench/python_call.py.
wick_executable(python_call SOURCES "${PROJECT_SOURCE_DIR}/bench/python_call.cc" LIBRARIES wick)

if(SKBUILD)
  install(TARGETS wick_python DESTINATION wick COMPONENT python)
  install(TARGETS wick_cli DESTINATION "${SKBUILD_SCRIPTS_DIR}" COMPONENT python)

  file(GLOB NANOBIND_SOURCE_DIR "${nanobind_ROOT}/../../nanobind-*.dist-info/licenses")
  get_property(libraries GLOBAL PROPERTY WICK_FETCHED)
  foreach(library IN LISTS libraries)
    get_directory_property(${library}_SOURCE_DIR DIRECTORY "${PROJECT_SOURCE_DIR}/third-party"
                           DEFINITION ${library}_SOURCE_DIR)
  endforeach()
  foreach(library IN LISTS libraries ITEMS NANOBIND)
    set(folder "${${library}_SOURCE_DIR}")
    file(GLOB licenses LIST_DIRECTORIES false "${folder}/LICEN[CS]E*" "${folder}/COPYING*" "${folder}/NOTICE*")
    string(TOLOWER ${library} library)
    install(FILES ${licenses} DESTINATION "${SKBUILD_METADATA_DIR}/licenses/${library}" COMPONENT python)
  endforeach()
endif()
