if(WICK_TRACING)
  wick_test(trace_test LIBRARIES wick_test_support wick_commands wick_schema executor_runner_library)
endif()
