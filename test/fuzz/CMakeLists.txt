# Each NAME_fuzzer.cc is one libFuzzer program. Only the `fuzz` preset builds them.
if(NOT WICK_BUILD_FUZZERS)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS support/*.cc)
wick_library(wick_fuzz_support SOURCES ${sources} PUBLIC wick_test_support wick_optimizer wick_simd)
# What a mutator or a harness compares is no hint about the input.
target_compile_options(wick_fuzz_support PRIVATE -fno-sanitize-coverage=trace-cmp)

file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cc)
add_custom_target(fuzzers)
foreach(source IN LISTS fuzzers)
  get_filename_component(name "${source}" NAME_WE)
  string(REPLACE "_fuzzer" "" folder ${name})
  file(GLOB parts CONFIGURE_DEPENDS ${folder}/*.cc)
  wick_executable(${name} SOURCES "${source}" ${parts}
    LIBRARIES wick_fuzz_support wick_commands wick_optimizer wick_simd wick_text)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endforeach()

# The optimizer's seeds include the random graphs of its tests.
wick_library(wick_optimizer_seeds
  SOURCES ../optimizer/envelope.cc ../optimizer/harness.cc ../optimizer/net.cc seeds/optimizer_seeds.cc
  PUBLIC wick_test_support wick_optimizer PRIVATE GTest::gtest)
wick_compile_quickly(wick_optimizer_seeds)
target_link_libraries(optimizer_fuzzer PRIVATE wick_optimizer_seeds)

# Only the kernels' coverage should guide this one, and its own code runs for every input.
set(support "${PROJECT_SOURCE_DIR}/test/kernels/support")
target_sources(kernel_fuzzer PRIVATE ${support}/call_operator.cc ${support}/case_parser.cc ${support}/literal.cc)
target_link_libraries(kernel_fuzzer PRIVATE GTest::gtest)
target_compile_definitions(kernel_fuzzer PRIVATE WICK_HAS_SIMD=1)
target_compile_options(kernel_fuzzer PRIVATE -fno-sanitize=undefined,float-cast-overflow
                                             -fno-sanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)

# Only the backend's coverage should guide this one.
target_compile_options(xnnpack_fuzzer PRIVATE -fno-sanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
