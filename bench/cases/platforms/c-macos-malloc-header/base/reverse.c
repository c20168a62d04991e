#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    size_t length = strlen(argv[1]);
    char reversed[64] = "";
    if (length >= sizeof reversed)
        return 1;
    for (size_t i = 0; i < length; i++)
        reversed[i] = argv[1][length - 1 - i];
    puts(reversed);
    return 0;
}
