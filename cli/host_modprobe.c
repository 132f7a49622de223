// SPDX-License-Identifier: GPL-2.0
/* Which module modprobe would load, and with which options, as kmod's own tools tell it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fields.h"
#include "host.h"
#include "output.h"

#define MODULE "thunderbolt_ibverbs"
#define OPTIONS "options " MODULE " "

/* Only root has these tools on its path everywhere. A container may lack them. */
#define KMOD(command) "PATH=\"$PATH:/usr/sbin:/sbin\" " command " 2>/dev/null"

static struct json_object *output_lines(const char *command, const char *prefix)
{
	/* NOLINTNEXTLINE(cert-env33-c): each command is a constant */
	FILE *output = popen(command, "r");
	struct json_object *lines = new_list();
	char *line = NULL;
	size_t size = 0;

	if (!output)
		return lines;
	while (getline(&line, &size, output) > 0) {
		line[strcspn(line, "\n")] = 0;
		if (!strncmp(line, prefix, strlen(prefix)))
			append(lines, json_object_new_string(line + strlen(prefix)));
	}
	free(line);
	pclose(output);
	return lines;
}

/* The kernel's rule: white space ends an option, unless it is within double quotes. */
static size_t option_length(const char *text)
{
	bool quoted = false;
	size_t count;

	for (count = 0; text[count] && (quoted || !strchr(" \t\r", text[count])); count++)
		quoted ^= text[count] == '"';
	return count;
}

static void add_options(struct json_object *options, const char *line)
{
	while (*line) {
		size_t count = option_length(line);

		if (count)
			append(options, json_object_new_string_len(line, (int)count));
		line += count ?: 1;
	}
}

void add_modprobe_facts(struct json_object *host)
{
	struct json_object *parameters = put(host, "module_parameters", new_list());
	struct json_object *options = put(host, "module_options", new_list());
	struct json_object *lines = output_lines(KMOD("modinfo -F filename " MODULE), "");

	if (length(lines))
		put_text(host, "module_file", json_object_get_string(item(lines, 0)));
	json_object_put(lines);

	lines = output_lines(KMOD("modinfo -F parm " MODULE), "");
	for (size_t i = 0; i < length(lines); i++) {
		const char *line = json_object_get_string(item(lines, i));

		append(parameters, json_object_new_string_len(line, (int)strcspn(line, ":")));
	}
	json_object_put(lines);

	/* This has the kernel's command line too. */
	lines = output_lines(KMOD("modprobe --showconfig"), OPTIONS);
	for (size_t i = 0; i < length(lines); i++)
		add_options(options, json_object_get_string(item(lines, i)));
	json_object_put(lines);
}
