file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/kernels/(simd|dot/(vector|x86|arm))/")
wick_library(wick_kernels FREESTANDING SOURCES ${sources} PUBLIC wick_runtime)
# Nothing reads errno or the floating-point flags, and saying so lets loops be vectorized.
target_compile_options(wick_kernels PRIVATE -fno-math-errno -fno-trapping-math)
target_compile_options(wick_kernels PRIVATE $<$<CONFIG:Release>:-O2 -ftree-vectorize>
                       $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-fvect-cost-model=cheap>)
# These few loops are all of a compiled model's time, so they are fast even in a build for size.
file(GLOB steps CONFIGURE_DEPENDS micro/*.cc)
set_source_files_properties(${steps} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:MinSizeRel>:-O2>)
