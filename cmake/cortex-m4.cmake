set(CMAKE_SYSTEM_PROCESSOR cortex-m4)
set(float_flags "-mfloat-abi=hard -mfpu=fpv4-sp-d16")
include("${CMAKE_CURRENT_LIST_DIR}/cortex-m.cmake")
