#include "program.h"
bool run_scenario(const char *name) { return !name; }
void list_scenarios(void) {}
