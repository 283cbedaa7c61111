file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/kernels/(simd|dot/(vector|x86|arm))/")
wick_library(wick_kernels FREESTANDING SOURCES ${sources} PUBLIC wick_runtime)
# Nothing reads errno or the floating-point flags, and saying so lets loops be vectorized.
target_compile_options(wick_kernels PRIVATE -fno-math-errno -fno-trapping-math)
target_compile_options(wick_kernels PRIVATE $<$<CONFIG:Release>:-O2 -ftree-vectorize>
                       $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-fvect-cost-model=cheap>)
