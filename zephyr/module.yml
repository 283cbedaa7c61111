name: wick
build:
  cmake: zephyr
  kconfig: zephyr/Kconfig
