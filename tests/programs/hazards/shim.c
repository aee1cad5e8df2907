/* Maps the hazards' region calls to heddle's. */
#include <heddle.h>

void cali_begin_region(const char *name);
void cali_end_region(const char *name);

void cali_begin_region(const char *name) { heddle_begin(name); }
void cali_end_region(const char *name) { heddle_end(name); }
