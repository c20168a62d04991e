#include <stdio.h>

static int write_index(const char *directory)
{
    char path[512];
    snprintf(path, sizeof path, "%s/index", directory);
    FILE *file = fopen(path, "w");
    if (!file)
        return -1;
    fputs("version 1\n", file);
    return fclose(file);
}

int main(int argc, char **argv)
{
    return argc != 2 || write_index(argv[1]) != 0;
}
