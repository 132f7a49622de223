// SPDX-License-Identifier: GPL-2.0
/* What can be wrong with the cluster key, on this host or across a cable. */
#include "fields.h"
#include "judge.h"
#include "key_file.h"

#define BY_ANOTHER_WAY                                                                        \
	"That needs ssh over another network. Without one, copy " KEY_FILE " over, for root " \
	"alone to read, and run `sudo tbverbs key load` on the host that got it."
#define FETCH_KEY                                                                           \
	"On a host that has the cluster's key, run `sudo tbverbs key add HOST`, with this " \
	"host as HOST. " BY_ANOTHER_WAY
#define LOAD_KEY "Run `sudo tbverbs key load`, which names any fault of the file."
#define NOT_LIVE                                                                               \
	"Replug the cable. If that does not help, look at what is on it: something there may " \
	"be playing back a recorded handshake."

bool judge_cable_key(struct json_object *findings, struct json_object *host,
		     struct json_object *cable, const char *remote)
{
	const char *name = text(cable, "name");

	if (text_is(cable, "problem", "no_key_there"))
		set_fix(add_finding(findings, ERROR, "key-missing-there",
				    "%s, on cable %s, is refused: this host requires the cluster "
				    "key, and that one has none, or runs an older release.",
				    remote, name),
			"If it is yours, give it this release, then run `sudo tbverbs key add HOST` "
			"here, with it as HOST. " BY_ANOTHER_WAY);
	else if (text_is(cable, "problem", "no_key_here"))
		set_fix(add_finding(findings, ERROR, "key-missing-here",
				    "Cable %s, to %s, needs the cluster key, and the module here "
				    "has none.",
				    name, remote),
			member(host, "key_file") ? LOAD_KEY : FETCH_KEY);
	else if (text_is(cable, "problem", "wrong_key"))
		set_fix(add_finding(findings, ERROR, "key-mismatch",
				    "%s, on cable %s, has another key than this host.", remote,
				    name),
			"On the one with the cluster's key, run `sudo tbverbs key add HOST`, with "
			"the other as HOST. " BY_ANOTHER_WAY);
	else if (text_is(cable, "problem", "replayed"))
		set_fix(add_finding(findings, ERROR, "key-replayed",
				    "%s, on cable %s, is refused: its greetings bear the key's "
				    "tag, but never answer this host's challenge.",
				    remote, name),
			NOT_LIVE);
	else if (text_is(cable, "problem", "replayed_there"))
		set_fix(add_finding(findings, ERROR, "key-replayed-there",
				    "%s, on cable %s, refuses this host: the greetings that reach "
				    "it bear the key's tag, but never answer its challenge.",
				    remote, name),
			NOT_LIVE);
	else
		return false;
	return true;
}

static void judge_key_state(struct json_object *findings, struct json_object *file,
			    struct json_object *device)
{
	long long keys = number(device, "keys");
	bool required = number(device, "key_required");

	if (file && !keys)
		set_fix(add_finding(findings, ERROR, "key-not-loaded",
				    "The key in " KEY_FILE
				    " is not loaded, so this host admits %s.",
				    required ? "nobody" : "any host that needs none"),
			member(device, "keys") ?
				LOAD_KEY " Then run `sudo tbv-identity tbv0` if tbv0 is down." :
				"The module that runs is an older release. Reload it, or reboot.");
	else if (!file && required && !keys)
		set_fix(add_finding(findings, ERROR, "key-file-missing",
				    "A key is required and there is no " KEY_FILE
				    ", so this host admits nobody."),
			FETCH_KEY " To do without a key, run `sudo tbverbs key remove`.");
	else if (keys > 1 || (keys && !required))
		set_fix(add_finding(findings, WARNING, "key-change-unfinished",
				    "A change of the cluster key has not finished: this host still "
				    "admits %s.",
				    required ? "hosts with the old key" : "hosts with no key"),
			"On the host where it began, run `sudo tbverbs key new HOST...` or `sudo "
			"tbverbs key remove HOST...` again, with every other host.");
	else if (!file && keys)
		/* A container has its own /etc. */
		set_fix(add_finding(findings, NOTE, "key-file-missing",
				    "The module has a key, but there is no " KEY_FILE
				    " to load it from after a reboot."),
			"In a container, that is normal. " FETCH_KEY);
}

void judge_key(struct json_object *findings, struct json_object *host, struct json_object *device)
{
	struct json_object *file = member(host, "key_file");

	if (number(file, "exposed"))
		set_fix(add_finding(findings, WARNING, "key-file-exposed",
				    "Users other than root can read or change " KEY_FILE "."),
			"Run `sudo chown root: " KEY_FILE " && sudo chmod 600 " KEY_FILE
			"`. If you do not trust them all, change the key too.");
	judge_key_state(findings, file, device);
}
