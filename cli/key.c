// SPDX-License-Identifier: GPL-2.0
/*
 * tbverbs key. A change takes two rounds, since ssh may itself run over the cables: first every
 * host learns to admit what is to come, and only then does any refuse what was.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "commands.h"
#include "fields.h"
#include "host.h"
#include "key_file.h"
#include "module.h"
#include "remote.h"

#define WHAT_HOSTS_NEED                                                                        \
	"Each host needs this release, and must let this host's root log in by ssh: as root, " \
	"or as USER@HOST with sudo that asks for no password."

struct action {
	const char *name;
	void (*run)(struct json_object *hosts);
	enum {
		NO_HOSTS,
		ANY_HOSTS,
		SOME_HOSTS
	} takes;
	const char *done;
};

/* The module goes first, so that one that knows no keys leaves the files as they were. */
static void install(const struct keys *keys)
{
	if (module_answers() || !access(LOADED_MODULE, F_OK))
		module_set_keys(keys);
	save_keys(keys);
}

static bool holds(const struct keys *keys, const struct key *key)
{
	for (int i = 0; i < keys->count; i++)
		if (!memcmp(&keys->key[i], key, sizeof(*key)))
			return true;
	return false;
}

/* With no file, the module may still require a key, and a change must not open this host. */
static struct keys present_keys(void)
{
	struct keys keys = keys_from_file();
	struct json_object *device;

	if (keys.count || !module_answers())
		return keys;
	device = module_device();
	if (number(device, "keys"))
		fail("the module has a key, but " KEY_FILE " is gone; bring it back with "
		     "`tbverbs key add` on another host");
	keys.required = number(device, "key_required");
	json_object_put(device);
	return keys;
}

/* The offer's last key is the new one. One before it is what the offering host uses now. */
static struct keys accept_offer(const struct keys *offer)
{
	const struct key *fresh = &offer->key[offer->count - 1];
	struct keys keys = present_keys();

	/* An unfinished change has left two, and the one that still joins the cluster must stay. */
	if (keys.count == MAX_KEYS && !holds(&keys, fresh)) {
		if (holds(&keys, &offer->key[0]))
			keys.key[0] = offer->key[0];
		keys.count = 1;
	}
	if (!holds(&keys, fresh))
		keys.key[keys.count++] = *fresh;
	install(&keys);
	return keys;
}

/* The hosts on which it failed, or NULL. The caller frees that. */
static char *run_on(struct json_object *hosts, const char *arguments, const struct keys *input)
{
	struct json_object *failed = new_list();
	char *names;

	for (size_t i = 0; i < length(hosts); i++) {
		const char *host = json_object_get_string(item(hosts, i));

		if (!run_remotely(host, arguments, input ? keys_as_text(input).text : ""))
			append_text(failed, host);
	}
	names = length(failed) ? joined(failed, " ") : NULL;
	json_object_put(failed);
	return names;
}

static void run_first_round(struct json_object *hosts, const char *arguments,
			    const struct keys *input)
{
	char *failed = run_on(hosts, arguments, input);

	if (failed)
		fail("round 1 of 2 failed on %s. The cluster still works, and no host is shut "
		     "out.\n%s\nCure that, and run the same command again.",
		     failed, WHAT_HOSTS_NEED);
}

static void change_key(struct json_object *hosts, const struct key *key)
{
	struct keys fresh = { .key = { *key }, .count = 1, .required = true }, offer;
	char *failed;

	if (length(hosts)) {
		offer = accept_offer(&fresh);
		run_first_round(hosts, "key accept", &offer);
	}
	install(&fresh);
	failed = run_on(hosts, "key set", &fresh);
	if (failed)
		fail("round 2 of 2 failed on %s. The cluster works with the new key, but what was "
		     "admitted there before still is.\nTo finish, run `sudo tbverbs key add %s`.",
		     failed, failed);
}

static void make_new_key(struct json_object *hosts)
{
	struct key key;

	if (getrandom(&key, sizeof(key), 0) != sizeof(key))
		err(EXIT_TROUBLE, "cannot get random bytes");
	if (length(hosts)) {
		struct keys present = present_keys();

		/* Either key may be the one that joins the cluster, so neither can go yet. */
		if (present.count == MAX_KEYS)
			change_key(hosts, &present.key[1]);
	}
	change_key(hosts, &key);
}

static void add_hosts(struct json_object *hosts)
{
	struct keys keys = keys_from_file();
	char *failed;

	if (!keys.count)
		fail("this host has no key to give; `tbverbs key new HOST...` makes one");
	if (keys.count > 1 || !keys.required)
		fail("a change of key is unfinished here; run `tbverbs key new HOST...` again");
	failed = run_on(hosts, "key set", &keys);
	if (failed)
		fail("the key did not reach %s.\n%s\nA host without the key cannot be reached "
		     "over the cables. If there is no other network, copy %s to it, and run "
		     "`sudo tbverbs key load` there.",
		     failed, WHAT_HOSTS_NEED, KEY_FILE);
}

static void make_optional(UNUSED struct json_object *hosts)
{
	struct keys keys = present_keys();

	keys.required = false;
	install(&keys);
}

static void remove_key(struct json_object *hosts)
{
	char *failed;

	if (length(hosts)) {
		make_optional(NULL);
		run_first_round(hosts, "key optional", NULL);
	}
	install(&(struct keys){ 0 });
	failed = run_on(hosts, "key remove", NULL);
	if (failed)
		fail("round 2 of 2 failed on %s. The cluster works, and no host requires a key.\n"
		     "To finish, run `sudo tbverbs key remove %s`.",
		     failed, failed);
}

static void load_key(UNUSED struct json_object *hosts)
{
	struct keys keys = keys_from_file();

	if (!keys.count)
		fail("there is no " KEY_FILE "; `tbverbs key --help` says how to get a key");
	module_set_keys(&keys);
	/* For a file that was copied by hand. The key is in force even if /etc is read-only. */
	require_key_at_boot(keys.required);
}

static void accept_key(UNUSED struct json_object *hosts)
{
	struct keys offer = keys_from_input();

	accept_offer(&offer);
}

static void set_key(UNUSED struct json_object *hosts)
{
	struct keys keys = keys_from_input();

	if (keys.count > 1 || !keys.required)
		fail("standard input is from a host whose change of key has not finished");
	install(&keys);
}

static const struct action actions[] = {
	{ "new", make_new_key, ANY_HOSTS,
	  "A new key is in force. Other hosts are refused until `tbverbs key add`." },
	{ "add", add_hosts, SOME_HOSTS, "The key is in force there too." },
	{ "remove", remove_key, ANY_HOSTS, "The key is gone, and none is required." },
	{ "load", load_key, NO_HOSTS, "The key is loaded." },
	{ "set", set_key, NO_HOSTS, "The key is in force." },
	{ "accept", accept_key, NO_HOSTS, "The key is accepted, beside what was before." },
	{ "optional", make_optional, NO_HOSTS, "Hosts with no key are admitted too." },
	{ NULL },
};

/* A wrong word is not repeated, as it may be a key. */
static const struct action *action_for(const char *name, size_t host_count)
{
	for (const struct action *action = actions; action->name; action++) {
		if (strcmp(action->name, name) != 0)
			continue;
		if (action->takes == (host_count ? NO_HOSTS : SOME_HOSTS))
			fail("usage: tbverbs key %s%s", name, host_count ? "" : " HOST...");
		return action;
	}
	fail("key has no such action; `tbverbs key --help` lists them");
}

enum exit_status run_key(const struct options *options)
{
	const struct action *action = action_for(options->operands[0], options->operand_count - 1);
	struct json_object *result = new_record(), *hosts;

	put_text(result, "action", action->name);
	hosts = put(result, "hosts", new_list());
	for (int i = 1; i < options->operand_count; i++) {
		check_destination(options->operands[i]);
		append_text(hosts, options->operands[i]);
	}
	if (geteuid())
		fail("only root may handle the key; use sudo");

	action->run(hosts);
	if (options->json)
		print_json(result);
	else
		puts(action->done);
	json_object_put(result);
	return EXIT_FINE;
}
