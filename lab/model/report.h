/* SPDX-License-Identifier: GPL-2.0 */
/* The JSON answers of the control socket. */
#ifndef MODEL_REPORT_H
#define MODEL_REPORT_H

#include <stdio.h>

struct cable;

void report_cable(FILE *out, const struct cable *cable);
/* An object with one string in it. */
void report_text(FILE *out, const char *key, const char *text);

#endif
