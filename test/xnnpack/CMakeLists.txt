wick_test(xnnpack_test LIBRARIES wick_xnnpack wick_schema pthreadpool)
# allocations.cc counts these calls, XNNPACK's included.
target_link_options(xnnpack_test PRIVATE LINKER:--wrap=malloc,--wrap=realloc,--wrap=posix_memalign,--wrap=_Znwm)
