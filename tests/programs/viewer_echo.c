// Makes a region of each line of its input, as that comes.
#include <heddle.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(void)
{
    for (char line[100]; fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = '\0';
        heddle_begin(line);
        usleep(1000);
        heddle_end(line);
    }
    return 0;
}
