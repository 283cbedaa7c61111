add_executable(run_from_c main.c)
target_link_libraries(run_from_c PRIVATE wick::wick)
set_target_properties(run_from_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)
target_compile_options(run_from_c PRIVATE -Wall -Wextra -pedantic $<$<BOOL:${WICK_WERROR}>:-Werror>)

if(WICK_BUILD_TESTS)
  add_test(NAME c_runs_a_model COMMAND run_from_c test/fixtures/sessions/named_portable.pte
           WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  # Its first output is (x + ids) * mask.
  set_tests_properties(c_runs_a_model PROPERTIES PASS_REGULAR_EXPRESSION "output 0 scores: float32 \\[2, 3\\] 2 2 2")
endif()
