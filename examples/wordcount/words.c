#include <stdbool.h>

#include "words.h"

int count_words(const char *text)
{
    int count = 0;
    bool inside = false;

    for (; *text; text++) {
        bool blank = isspace((unsigned char)*text);
        count += !blank && !inside;
        inside = !blank;
    }
    return count;
}
