#include "retry.h"

int retry(int (*probe)(void), int max_attempts)
{
    for (int attempt = 1; attempt <= max_attempts; attempt++) {
        if (probe())
            return attempt;
    }
    return -1;
}
