// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>

#include "fields.h"
#include "findings.h"
#include "words.h"

static const char *const severities[] = {
	[NOTE] = "note", [WARNING] = "warning", [ERROR] = "error"
};

struct json_object *add_finding(struct json_object *findings, enum severity severity,
				const char *id, const char *cause, ...)
{
	struct json_object *finding = append(findings, new_record());
	va_list arguments;

	put_text(finding, "id", id);
	put_text(finding, "severity", severities[severity]);
	va_start(arguments, cause);
	put_vformat(finding, "cause", cause, arguments);
	va_end(arguments);
	return finding;
}

void set_fix(struct json_object *finding, const char *fix, ...)
{
	va_list arguments;

	va_start(arguments, fix);
	put_vformat(finding, "fix", fix, arguments);
	va_end(arguments);
}

static enum colour colour_of(struct json_object *finding)
{
	if (text_is(finding, "severity", severities[ERROR]))
		return RED;
	return text_is(finding, "severity", severities[WARNING]) ? YELLOW : BOLD;
}

static bool mentioned(struct json_object *findings, const char *pattern)
{
	for (size_t i = 0; i < length(findings); i++)
		if (!fnmatch(pattern, text(item(findings, i), "cause"), 0) ||
		    !fnmatch(pattern, text(item(findings, i), "fix"), 0))
			return true;
	return false;
}

static void explain_words(struct json_object *findings)
{
	static const char *const words[][2] = {
		{ "*[Cc]able [0-9]*", ABOUT_CABLE_NAMES },
		{ "* rail*", ABOUT_RAILS },
		{ "* ring *", ABOUT_RINGS },
		{ "* GID*", ABOUT_GIDS },
		{ NULL },
	};

	for (size_t i = 0; words[i][0]; i++)
		if (mentioned(findings, words[i][0]))
			printf("(%s)\n", words[i][1]);
}

void print_findings(struct json_object *findings)
{
	for (size_t i = 0; i < length(findings); i++) {
		struct json_object *finding = item(findings, i);

		printf("%s%s%s [%s] %s\n", colour(colour_of(finding)), text(finding, "severity"),
		       colour(PLAIN), text(finding, "id"), text(finding, "cause"));
		if (member(finding, "fix"))
			printf("  fix: %s\n", text(finding, "fix"));
	}
	explain_words(findings);
}

enum exit_status findings_status(struct json_object *findings)
{
	if (find(findings, "severity", severities[ERROR]) ||
	    find(findings, "severity", severities[WARNING]))
		return EXIT_PROBLEM;
	return EXIT_FINE;
}
