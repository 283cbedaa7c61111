# Shared libraries, from the objects that the static ones have compiled already.

function(wick_shared_library name output_name)
  wick_combine(${name} SHARED ${output_name} ${ARGN})
  # Before 1.0, a minor version may break the ABI.
  set_target_properties(${name} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} EXCLUDE_FROM_ALL ON)

  # Visibility hides wick's internals, but neither the third-party libraries nor the templates of std.
  set(exported _ZN4wick* _ZNK4wick* _ZT?N4wick* wick_*)
  if(APPLE)
    list(TRANSFORM exported PREPEND "LINKER:-exported_symbol,_")
    target_link_options(${name} PRIVATE LINKER:-dead_strip ${exported})
  else()
    set(script "${PROJECT_BINARY_DIR}/exports.map")
    file(CONFIGURE OUTPUT "${script}" CONTENT "{ global: @exported@; local: *; };\n")
    target_link_options(${name} PRIVATE LINKER:--gc-sections "LINKER:--version-script=${script}")
    set_property(TARGET ${name} APPEND PROPERTY LINK_DEPENDS "${script}")
  endif()
endfunction()

wick_link_closure(wick own system)
list(FILTER own INCLUDE REGEX "^wick")
wick_shared_library(wick_shared wick ${own})
target_link_libraries(wick_shared PRIVATE wick)
target_include_directories(wick_shared INTERFACE
  "$<BUILD_INTERFACE:$<TARGET_PROPERTY:wick,INTERFACE_INCLUDE_DIRECTORIES>>")
