# Payloads are read in every build. Only running them needs XNNPACK.
if(WICK_XNNPACK)
  file(GLOB sources CONFIGURE_DEPENDS payload/*.cc run/*.cc)
  set(libraries XNNPACK pthreadpool cpuinfo)
else()
  file(GLOB sources CONFIGURE_DEPENDS payload/*.cc absent.cc)
  set(libraries "")
endif()
wick_library(wick_xnnpack SOURCES ${sources} PUBLIC wick_runtime PRIVATE wick_schema ${libraries})
