#include <wick/wick.h>
