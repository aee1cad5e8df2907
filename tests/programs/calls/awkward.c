// Calls each function of awkward.S ten times, and prints a sum of what they answer.
#include <limits.h>
#include <stdio.h>

int counts_down(int), reads_flags(int, int), may_jump(int), switches(long), holds_data(long),
    adds_to_label(long), has_two_entries(int), second_entry(int), has_no_table(void);
long leaves_in_red_zone(long), calls_at_once(void);
void is_tiny(void), skips_lock(int *, int);

int main(void)
{
    for (int i = 0; i < 10; i++) {
        int counter = i;
        is_tiny();
        skips_lock(&counter, i % 2);
        printf("%d %d %d %ld %d %d %d %d %d %d %ld %d\n", counts_down(100),
               reads_flags(i % 2 ? INT_MAX : -1, i % 3), may_jump(i % 2), leaves_in_red_zone(i),
               switches(i % 2), holds_data(i % 6), adds_to_label(i % 4), has_two_entries(i),
               second_entry(i), counter, calls_at_once(), has_no_table());
    }
    return 0;
}
