# Programs that were written against wick 0.1. They must go on building and passing, unchanged.
cmake_minimum_required(VERSION 3.25)
project(written_for_0_1 CXX)
if(NOT TARGET wick::wick)
  find_package(wick 0.1 REQUIRED)
  enable_testing()
endif()

add_executable(app_of_0_1 app.cc)
target_link_libraries(app_of_0_1 PRIVATE wick::wick)
add_executable(firmware_of_0_1 firmware.cc)
target_link_libraries(firmware_of_0_1 PRIVATE wick::core)
wick_embed(firmware_of_0_1 MODEL ../../fixtures/external_weights_portable.pte NAME external
           DATA ../../fixtures/external_weights_portable.ptd)
wick_embed(firmware_of_0_1 MODEL ../../../examples/digits/digits.pte OPTIMIZE)
wick_embed(firmware_of_0_1 MODEL ../../../examples/digits/digits.bpte NAME cases)

foreach(program app_of_0_1 firmware_of_0_1)
  target_compile_options(${program} PRIVATE -O0)
  add_test(NAME ${program} COMMAND ${program} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/../../fixtures")
endforeach()
