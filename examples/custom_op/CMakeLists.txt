wick_executable(custom_op SOURCES main.cc LIBRARIES wick::wick)

if(WICK_BUILD_TESTS)
  add_test(NAME custom_op_example COMMAND custom_op WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  # What export.py prints.
  set_tests_properties(custom_op_example PROPERTIES PASS_REGULAR_EXPRESSION "^4 6 8 6 8 10 \n$")
endif()
