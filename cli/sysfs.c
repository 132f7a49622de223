// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fields.h"
#include "sysfs.h"

static PRINTF(2, 0) struct phrase search(const char *text, const char *format, va_list arguments)
{
	struct phrase found = { "" };
	char path[PATH_MAX];
	char *line = NULL;
	size_t size = 0;
	FILE *file;

	vsnprintf(path, sizeof(path), format, arguments);
	file = fopen(path, "r");
	if (!file)
		return found;

	while (getline(&line, &size, file) > 0) {
		if (strstr(line, text)) {
			snprintf(found.text, sizeof(found.text), "%.*s", (int)strcspn(line, "\n"),
				 line);
			break;
		}
	}
	free(line);
	fclose(file);
	return found;
}

struct phrase first_line(const char *path_format, ...)
{
	struct phrase line;
	va_list arguments;

	va_start(arguments, path_format);
	line = search("", path_format, arguments);
	va_end(arguments);
	return line;
}

struct phrase line_with(const char *text, const char *path_format, ...)
{
	struct phrase line;
	va_list arguments;

	va_start(arguments, path_format);
	line = search(text, path_format, arguments);
	va_end(arguments);
	return line;
}

struct json_object *names_matching(const char *pattern_format, ...)
{
	struct json_object *names = new_list();
	char pattern[PATH_MAX];
	va_list arguments;
	glob_t paths;

	va_start(arguments, pattern_format);
	vsnprintf(pattern, sizeof(pattern), pattern_format, arguments);
	va_end(arguments);

	if (glob(pattern, 0, NULL, &paths))
		return names;
	for (size_t i = 0; i < paths.gl_pathc; i++)
		append(names, json_object_new_string(basename(paths.gl_pathv[i])));
	globfree(&paths);
	return names;
}
