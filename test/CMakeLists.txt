# Tests spend their time in the library, so their own code is compiled for a quick build.
function(wick_compile_quickly target)
  target_compile_options(${target} PRIVATE -O0)
  if(WICK_SANITIZE MATCHES undefined)
    target_compile_options(${target} PRIVATE -fno-sanitize=undefined)
  endif()
  if(WICK_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    target_compile_options(${target} PRIVATE -fno-sanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
  endif()
endfunction()

# wick_test(name LIBRARIES ...) builds every .cc file in and below the calling folder as one program.
# It runs in the project's root, and names its fixtures from there.
function(wick_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LIBRARIES)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  wick_executable(${name} SOURCES ${sources} LIBRARIES ${arg_LIBRARIES} GTest::gmock_main)
  wick_compile_quickly(${name})
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1 WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  # qemu runs float code some 30 times slower.
  if(CMAKE_CROSSCOMPILING_EMULATOR)
    set_tests_properties(${name} PROPERTIES TIMEOUT 3600)
  endif()
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
  get_filename_component(folder "${folder}" DIRECTORY)
  add_subdirectory("${folder}")
endforeach()
