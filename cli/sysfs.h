/* SPDX-License-Identifier: GPL-2.0 */
/* Small files under /sys and /proc. */
#ifndef TBVERBS_SYSFS_H
#define TBVERBS_SYSFS_H

#include "output.h"

/* The file's first line, or "" if it cannot be read. */
struct phrase first_line(const char *path_format, ...) PRINTF(1, 2);

/* The first line that holds the text, or "". */
struct phrase line_with(const char *text, const char *path_format, ...) PRINTF(2, 3);

/* The last part of each path that matches, as a list of texts. */
struct json_object *names_matching(const char *pattern_format, ...) PRINTF(1, 2);

#endif
