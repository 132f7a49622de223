// SPDX-License-Identifier: GPL-2.0
/* tbverbs map */
#include <stdio.h>
#include <string.h>

#include "cabling.h"
#include "commands.h"
#include "fields.h"
#include "snapshot.h"

static struct phrase host_in_words(struct json_object *host)
{
	static const char *const words[][2] = {
		{ "self", "this host" },
		{ "lost", "lost: it was reachable, and is not now" },
		{ "unusable", "unusable: tbverbs doctor says why" },
		{ "stranger", "no peer: tbverbs doctor says why" },
		{ "unknown", "not heard from" },
		{ "mac", "a Mac" },
	};
	struct phrase phrase;
	const char *said = number(host, "reachable") ?
				   "plain neighbour" :
				   "plain neighbour of another host, out of reach";

	for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++)
		if (text_is(host, "kind", words[i][0]))
			said = words[i][1];
	if (text_is(host, "kind", "relay"))
		snprintf(phrase.text, sizeof(phrase.text), "%.40s away",
			 counted(number(host, "hops"), "cable").text);
	else
		snprintf(phrase.text, sizeof(phrase.text), "%s", said);
	return phrase;
}

static void print_speed_and_state(struct json_object *cable)
{
	long long speed = number(cable, "speed_mbps");

	printf("%s", speed ? bit_rate(speed * 1e6).text : "speed unknown");
	if (text_is(cable, "state", "down"))
		printf(", down");
	else if (text_is(cable, "state", "unknown"))
		printf(", when last heard of");
}

static void print_text(struct json_object *hosts, struct json_object *cables)
{
	int width = 0;

	for (size_t i = 0; i < length(hosts); i++)
		if ((int)strlen(text(item(hosts, i), "label")) > width)
			width = (int)strlen(text(item(hosts, i), "label"));

	printf("%shosts%s\n", colour(BOLD), colour(PLAIN));
	for (size_t i = 0; i < length(hosts); i++)
		printf("  %-*s  %s\n", width, text(item(hosts, i), "label"),
		       host_in_words(item(hosts, i)).text);
	printf("\n%scables%s\n", colour(BOLD), colour(PLAIN));
	for (size_t i = 0; i < length(cables); i++) {
		struct json_object *cable = item(cables, i);

		printf("  %-*s -- %-*s  ", width, text(cable, "from"), width, text(cable, "to"));
		print_speed_and_state(cable);
		putchar('\n');
	}
	if (!length(cables))
		puts("  none");
}

/* Within quotes, Graphviz still reads escapes such as \N and entities such as &lt;. */
static void print_escaped(const char *words)
{
	for (; *words; words++) {
		if (*words == '"' || *words == '\\')
			putchar('\\');
		putchar(*words);
		if (*words == '&')
			printf("amp;");
	}
}

static void print_node(const char *id)
{
	putchar('"');
	print_escaped(id);
	putchar('"');
}

static void print_dot(struct json_object *hosts, struct json_object *cables)
{
	puts("graph cabling {\n\tnode [shape=box];");
	for (size_t i = 0; i < length(hosts); i++) {
		struct json_object *host = item(hosts, i);

		putchar('\t');
		print_node(text(host, "host_id"));
		printf(" [label=\"");
		print_escaped(text(host, "label"));
		printf("\\n%s\"%s];\n", host_in_words(host).text,
		       number(host, "reachable") ? "" : ", style=dashed");
	}
	for (size_t i = 0; i < length(cables); i++) {
		struct json_object *cable = item(cables, i);

		putchar('\t');
		print_node(text(cable, "from_host_id"));
		printf(" -- ");
		print_node(text(cable, "to_host_id"));
		printf(" [label=\"");
		print_speed_and_state(cable);
		printf("\"%s];\n", text_is(cable, "state", "up") ? "" : ", style=dashed");
	}
	puts("}");
}

enum exit_status run_map(const struct options *options)
{
	struct json_object *snapshot =
		options->operand_count ? snapshot_read(options->operands[0]) : snapshot_take();
	struct json_object *cabling = cabling_of(snapshot);

	if (options->json)
		print_json(cabling);
	else if (options->dot)
		print_dot(member(cabling, "hosts"), member(cabling, "cables"));
	else
		print_text(member(cabling, "hosts"), member(cabling, "cables"));
	json_object_put(cabling);
	json_object_put(snapshot);
	return EXIT_FINE;
}
