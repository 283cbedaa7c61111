# libwick.so, from the objects that the static libraries have compiled already.

wick_link_closure(wick own system)
list(FILTER own INCLUDE REGEX "^wick")
wick_combine(wick_shared SHARED wick ${own})
target_link_libraries(wick_shared PRIVATE wick)
target_include_directories(wick_shared INTERFACE
  "$<BUILD_INTERFACE:$<TARGET_PROPERTY:wick,INTERFACE_INCLUDE_DIRECTORIES>>")
# Before 1.0, a minor version may break the ABI.
set_target_properties(wick_shared PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} EXCLUDE_FROM_ALL ON)

# Visibility hides wick's internals, but neither the third-party libraries nor the templates of std.
set(exported _ZN4wick* _ZNK4wick* _ZT?N4wick* wick_*)
if(APPLE)
  list(TRANSFORM exported PREPEND "LINKER:-exported_symbol,_")
  target_link_options(wick_shared PRIVATE LINKER:-dead_strip ${exported})
else()
  set(script "${PROJECT_BINARY_DIR}/exports.map")
  file(CONFIGURE OUTPUT "${script}" CONTENT "{ global: @exported@; local: *; };\n")
  target_link_options(wick_shared PRIVATE LINKER:--gc-sections "LINKER:--version-script=${script}")
  set_property(TARGET wick_shared APPEND PROPERTY LINK_DEPENDS "${script}")
endif()
