wick_library(wick_memory_planner SOURCES planner.cc place_in_order.cc place_in_time.cc)
