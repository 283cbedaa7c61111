# An image for each model that `make bench-firmware` has exported.
file(GLOB models CONFIGURE_DEPENDS "${WICK_BENCH_MODELS}/*.pte")
foreach(model IN LISTS models)
  get_filename_component(name "${model}" NAME_WLE)
  add_image(${name} main.cc)
  wick_embed(${name} MODEL "${model}" NAME model)
endforeach()
