#include "bits.h"

#ifdef _MSC_VER
#include <intrin.h>
#endif

int find_first_bit(unsigned x, int fallback)
{
    if (x == 0)
        return fallback;
#ifdef _MSC_VER
    unsigned long index;
    _BitScanForward(&index, x);
    return (int)index;
#else
    return __builtin_ctz(x);
#endif
}
