if(WICK_TEXT)
  wick_test(text_test LIBRARIES wick_test_support wick_commands wick_text)
endif()
