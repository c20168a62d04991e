#include <stdio.h>

#include "bits.h"

int main(void)
{
    printf("%d %d\n", find_first_bit(96, -1), find_first_bit(0, 4));
    return 0;
}
