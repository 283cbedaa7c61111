#include <wick/wick_text.h>
