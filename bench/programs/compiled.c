// What the gcc workload compiles and links, again and again.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int compare(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

int main(int argc, char **argv)
{
    qsort(argv, (size_t)argc, sizeof *argv, compare);
    for (int i = 0; i < argc; i++)
        if (i == 0 || strcmp(argv[i - 1], argv[i]) != 0)
            printf("%d %s\n", i, argv[i]);
    return 0;
}
