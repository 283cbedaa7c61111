wick_executable(generate SOURCES main.cc LIBRARIES wick::wick)
