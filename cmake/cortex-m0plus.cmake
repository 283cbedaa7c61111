set(CMAKE_SYSTEM_PROCESSOR cortex-m0plus)
set(float_flags "-mfloat-abi=soft")
include("${CMAKE_CURRENT_LIST_DIR}/cortex-m.cmake")
