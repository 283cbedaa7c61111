# wick_test(name LIBRARIES ...) builds every .cc file in and below the calling folder as one program.
# It runs in the project's root, and names its fixtures from there.
function(wick_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LIBRARIES)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  wick_executable(${name} SOURCES ${sources} LIBRARIES ${arg_LIBRARIES} GTest::gmock_main)
  # Tests spend their time in the library, so their own code is compiled for a quick build.
  target_compile_options(${name} PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1 WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
  get_filename_component(folder "${folder}" DIRECTORY)
  add_subdirectory("${folder}")
endforeach()
