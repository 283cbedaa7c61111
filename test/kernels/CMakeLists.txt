wick_test(kernels_test LIBRARIES wick_kernels $<TARGET_NAME_IF_EXISTS:wick_simd>)
target_compile_definitions(kernels_test PRIVATE WICK_HAS_SIMD=$<TARGET_EXISTS:wick_simd>)
