/* It follows the file with the core's MEMORY. */
ENTRY(reset)

SECTIONS {
  .text : {
    KEEP(*(.start))
    *(.text*)
    *(.rodata* .srodata*)
  } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH

  /* First in RAM, so that it cannot grow into the data. */
  .stack (NOLOAD) : {
    stack_start = .;
    . += 16K;
    stack_end = .;
  } > RAM
  .data : ALIGN(4) {
    data_start = .;
    *(.data* .sdata*)
    data_end = .;
  } > RAM AT > FLASH
  data_in_flash = LOADADDR(.data);
  .bss (NOLOAD) : {
    bss_start = .;
    *(.bss* .sbss* COMMON)
    bss_end = .;
  } > RAM
}
