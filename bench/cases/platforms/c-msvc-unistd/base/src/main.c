#include <stdio.h>

#include "retry.h"

static int is_ready(void)
{
    static int call_count;
    return ++call_count == 3;
}

int main(void)
{
    printf("ready after %d attempts\n", retry(is_ready, 5));
    return 0;
}
