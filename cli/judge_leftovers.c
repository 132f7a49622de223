// SPDX-License-Identifier: GPL-2.0
/* What hellas-ai/thunderbolt-ibverbs, whose module has our name, can leave on a host. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fields.h"
#include "host.h"
#include "judge.h"

#define WHERE_OPTIONS_ARE \
	"`grep -r thunderbolt.ibverbs /etc/modprobe.d /usr/lib/modprobe.d /proc/cmdline` shows"

/* The kernel takes a hyphen for an underscore. */
static bool sets(const char *option, const char *parameter)
{
	for (; *parameter; option++, parameter++)
		if ((*option == '-' ? '_' : *option) != *parameter)
			return false;
	return !*option || *option == '=';
}

static bool module_takes(struct json_object *host, const char *option)
{
	struct json_object *parameters = member(host, "module_parameters");

	for (size_t i = 0; i < length(parameters); i++)
		if (sets(option, json_object_get_string(item(parameters, i)) ?: "?"))
			return true;
	return sets(option, "dyndbg") || sets(option, "async_probe");
}

/* The one parameter that both have. Some versions of theirs take 2, and ours then fails to load. */
static bool is_refused(const char *option)
{
	const char *value = strchr(option, '=');
	long setting;
	char *end;

	if (!sets(option, "rx_supp_poll"))
		return false;
	if (!value)
		return true;
	value += 1 + (value[1] == '"');
	setting = strtol(value, &end, 10);
	return end == value || (*end && *end != '"') || setting < -1 || setting > 1;
}

static void report_unknown(struct json_object *findings, struct json_object *host)
{
	struct json_object *options = member(host, "module_options"), *finding;
	char *unknown = NULL;
	size_t size = 0;
	FILE *list = open_memstream(&unknown, &size);

	if (!list)
		fail("out of memory");
	for (size_t i = 0; i < length(options); i++) {
		const char *option = json_object_get_string(item(options, i)) ?: "";

		if (!module_takes(host, option))
			fprintf(list, " %s", option);
	}
	if (fclose(list))
		fail("out of memory");
	if (size) {
		finding = add_finding(findings, WARNING, "unknown-options",
				      "The module ignores these options, which may be left from "
				      "the hellas-ai driver:%s.",
				      unknown);
		set_fix(finding, "Remove them from where " WHERE_OPTIONS_ARE " them.");
	}
	free(unknown);
}

static bool report_refused(struct json_object *findings, struct json_object *host)
{
	struct json_object *options = member(host, "module_options"), *finding;

	for (size_t i = 0; i < length(options); i++) {
		const char *option = json_object_get_string(item(options, i)) ?: "";

		if (!is_refused(option))
			continue;
		finding = add_finding(findings, ERROR, "refused-option",
				      "The module cannot load with %s. It takes -1, 0 or 1.",
				      option);
		set_fix(finding, "Remove it from where " WHERE_OPTIONS_ARE " it, then run "
				 "`sudo modprobe thunderbolt_ibverbs`.");
		return true;
	}
	return false;
}

/* True if modprobe would fail, or load the other driver. */
static bool judge_next_load(struct json_object *findings, struct json_object *host)
{
	struct json_object *finding;

	if (!member(host, "module_file"))
		return false;
	if (module_takes(host, OUR_PARAMETER)) {
		report_unknown(findings, host);
		return report_refused(findings, host);
	}
	finding = add_finding(findings, ERROR, "other-module-installed",
			      "modprobe picks %s, which is the hellas-ai driver of the same name.",
			      text(host, "module_file"));
	set_fix(finding, "Delete that file, run `sudo depmod`, and install this release again.");
	return true;
}

bool judge_leftovers(struct json_object *findings, struct json_object *host)
{
	bool explained = judge_next_load(findings, host) && !number(host, "module_loaded");
	struct json_object *finding;

	if (number(host, "other_module_loaded")) {
		finding = add_finding(findings, ERROR, "other-module-loaded",
				      "The module that is loaded is the hellas-ai driver of the "
				      "same name.");
		set_fix(finding, "Reboot, or end its programs and run `sudo rmmod "
				 "thunderbolt_ibverbs && sudo modprobe thunderbolt_ibverbs`.");
		explained = true;
	}
	if (number(host, "other_provider")) {
		finding = add_finding(findings, NOTE, "other-provider",
				      "The hellas-ai driver's verbs provider is installed. This "
				      "module does not use it.");
		set_fix(finding, "Remove the package usb4-rdma-provider, or else %s.",
			OTHER_PROVIDER);
	}
	if (number(host, "netdev_name_taken")) {
		finding = add_finding(findings, WARNING, "netdev-name-taken",
				      "Another interface is called tbv0, so the module's is %s.",
				      text(member(host, "netdev"), "name"));
		set_fix(finding, "If that is a dummy for the hellas-ai driver, delete it (`sudo "
				 "nmcli connection delete tbv0` or `sudo ip link delete tbv0`), "
				 "and reload the module.");
	}
	return explained;
}
