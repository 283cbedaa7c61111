# What `cmake --install` and CPack deliver. docs/packages.md lists it.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(config_dir "${CMAKE_INSTALL_LIBDIR}/cmake/wick")
add_custom_target(wick_installable)

# Installs `target`, which find_package() gives as wick::`name` through wick-`file`.cmake.
function(wick_install target name file)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} EXCLUDE_FROM_ALL OFF)
  add_dependencies(wick_installable ${target})
  install(TARGETS ${target} EXPORT wick-${file} INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  get_property(files GLOBAL PROPERTY WICK_EXPORTS)
  if(NOT file IN_LIST files)
    set_property(GLOBAL APPEND PROPERTY WICK_EXPORTS ${file})
    install(EXPORT wick-${file} NAMESPACE wick:: DESTINATION "${config_dir}")
  endif()
endfunction()

function(wick_install_pkg_config name libs private_libs)
  file(RELATIVE_PATH lib_to_include "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  configure_file(cmake/wick.pc.in "lib/${name}.pc" @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/lib/${name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()

# Makes `name`, one archive with all that `target` links, and installs the public headers of its parts.
# `flags` gets the linker flags for the system's libraries that it needs. A last argument names a target
# whose parts are in another archive.
function(wick_archive name output_name target flags)
  wick_link_closure(${target} parts system)
  if(ARGN)
    wick_link_closure(${ARGN} elsewhere unused)
    list(REMOVE_ITEM parts ${elsewhere})
  endif()
  wick_combine(${name} STATIC ${output_name} ${parts})
  # A path would tie the package to this machine.
  list(TRANSFORM system REPLACE "^/.*/lib([^/.]+)\\.[^/]+$" "\\1")
  list(TRANSFORM system REPLACE "^Threads::Threads$" "-pthread")
  list(TRANSFORM system PREPEND "-l" REGEX "^[^-]")
  list(REMOVE_DUPLICATES system)
  target_link_libraries(${name} INTERFACE ${system})
  list(JOIN system " " system)
  set(${flags} "${system}" PARENT_SCOPE)

  # objcopy can rename symbols only in ELF machine code.
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF" AND CMAKE_OBJCOPY AND NOT CMAKE_INTERPROCEDURAL_OPTIMIZATION
     AND NOT CMAKE_CXX_FLAGS MATCHES "-flto")
    add_custom_command(TARGET ${name} POST_BUILD VERBATIM
      COMMAND "${CMAKE_COMMAND}" "-DARCHIVE=$<TARGET_FILE:${name}>" "-DNM=${CMAKE_NM}" "-DOBJCOPY=${CMAKE_OBJCOPY}"
              -P "${PROJECT_SOURCE_DIR}/cmake/rename_symbols.cmake")
  endif()

  list(FILTER parts INCLUDE REGEX "^wick")
  foreach(part IN LISTS parts)
    get_target_property(folder ${part} SOURCE_DIR)
    if(EXISTS "${folder}/include/wick")
      install(DIRECTORY "${folder}/include/wick" TYPE INCLUDE MESSAGE_NEVER)
    endif()
  endforeach()
endfunction()

wick_archive(wick_core_archive wick_core wick_core flags)
wick_install(wick_core_archive core core)
wick_install_pkg_config(wick-core "-L\${libdir} -lwick_core" "")

if(NOT WICK_CORE_ONLY)
  wick_archive(wick_archive wick wick flags)
  wick_install(wick_archive wick static)
  wick_install(wick_shared wick shared)
  wick_install_pkg_config(wick "-L\${libdir} -lwick" "${flags}")
  # -lwick finds the shared library first, even with `pkg-config --static`.
  wick_install_pkg_config(wick-static "\${libdir}/libwick.a ${flags}" "")
  install(DIRECTORY api/executorch/include/ DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/wick-executorch" MESSAGE_NEVER)
endif()

if(TARGET wick_text)
  wick_archive(wick_text_archive wick_text wick_text flags wick)
  target_link_libraries(wick_text_archive INTERFACE wick_archive)
  wick_install(wick_text_archive text static)
  wick_install(wick_text_shared text shared)
  wick_install_pkg_config(wick-text "-L\${libdir} -lwick_text -lwick" "${flags}")
  # pkgconf loses the escapes of two paths in a row, so a flag stands between them.
  wick_install_pkg_config(wick-text-static "\${libdir}/libwick_text.a -L\${libdir} \${libdir}/libwick.a ${flags}" "")
endif()

if(WICK_BUILD_TOOLS)
  add_dependencies(wick_installable wick_cli)
  install(TARGETS wick_cli)
endif()

write_basic_package_version_file(lib/wick-config-version.cmake COMPATIBILITY AnyNewerVersion)
configure_package_config_file(cmake/wick-config.cmake.in lib/wick-config.cmake INSTALL_DESTINATION "${config_dir}"
  PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
install(FILES "${PROJECT_BINARY_DIR}/lib/wick-config.cmake" "${PROJECT_BINARY_DIR}/lib/wick-config-version.cmake"
              cmake/embed.cmake DESTINATION "${config_dir}")

get_property(libraries GLOBAL PROPERTY WICK_FETCHED)
list(REMOVE_ITEM libraries GOOGLETEST)
foreach(library IN LISTS libraries)
  get_directory_property(folder DIRECTORY third-party DEFINITION ${library}_SOURCE_DIR)
  string(TOLOWER ${library} library)
  file(GLOB licenses LIST_DIRECTORIES false "${folder}/LICEN[CS]E*" "${folder}/COPYING*")
  if(NOT licenses)
    set(licenses "${folder}/LICENSE")  # So that installing fails.
  endif()
  file(GLOB notices "${folder}/NOTICE*" "${folder}/LICENSES/*")
  install(FILES ${licenses} ${notices} DESTINATION "${CMAKE_INSTALL_DOCDIR}/licenses/${library}")
endforeach()

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
string(TOLOWER "wick-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" CPACK_PACKAGE_FILE_NAME)
include(CPack)
