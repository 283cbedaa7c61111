wick_test(cli_test LIBRARIES wick_test_support wick_commands)

# cli_test calls the command as a function. These check that main() passes on its words and its status.
add_test(NAME wick_succeeds COMMAND wick_cli run test/fixtures/mlp_xnnpack.pte WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
add_test(NAME wick_fails COMMAND wick_cli run absent.pte)
set_tests_properties(wick_fails PROPERTIES WILL_FAIL ON)
