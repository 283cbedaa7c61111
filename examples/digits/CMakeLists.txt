wick_executable(digits SOURCES main.cc LIBRARIES wick::wick)

if(WICK_BUILD_TESTS)
  # A sample is named after its true label.
  foreach(label 2 3 4)
    add_test(NAME digits_reads_${label} COMMAND digits examples/digits/sample_${label}.pgm
             WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
    set_tests_properties(digits_reads_${label} PROPERTIES PASS_REGULAR_EXPRESSION "This is a ${label} ")
  endforeach()
endif()
