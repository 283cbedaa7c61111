# wick as a Zephyr module. See docs/boards.md.
if(NOT CONFIG_WICK)
  return()
endif()

get_filename_component(root "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
set(WICK_CORE_ONLY ON)
foreach(option MESSAGES TRACING)
  set(WICK_${option} OFF)
  if(CONFIG_WICK_${option})
    set(WICK_${option} ON)
  endif()
endforeach()
add_subdirectory("${root}" wick)

# Zephyr keeps the flags for the CPU and the C library in a target, and not in CMake's variables.
foreach(library wick_runtime wick_kernels wick_devtools)
  target_link_libraries(${library} PRIVATE zephyr_interface)
  add_dependencies(${library} zephyr_generated_headers)
endforeach()

# Nor has it a build type. These few loops are all of a compiled model's time.
file(GLOB steps "${root}/kernels/micro/*.cc")
set_source_files_properties(${steps} TARGET_DIRECTORY wick_kernels PROPERTIES COMPILE_OPTIONS -O2)
if(NOT CONFIG_WICK_OPERATORS)
  set_property(TARGET wick_kernels PROPERTY SOURCES ${steps})
endif()
