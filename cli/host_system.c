// SPDX-License-Identifier: GPL-2.0
/* The kernel, the Thunderbolt bus and this user's limits. */
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "fields.h"
#include "host.h"
#include "key_file.h"
#include "module.h"
#include "sysfs.h"

#define BUS "/sys/bus/thunderbolt/devices"

/* Distributions turn Secure Boot into one of these two. */
static bool signatures_enforced(void)
{
	struct phrase lockdown = first_line("/sys/kernel/security/lockdown");

	return first_line("/sys/module/module/parameters/sig_enforce").text[0] == 'Y' ||
	       (lockdown.text[0] && !strstr(lockdown.text, "[none]"));
}

static long long count_on_bus(const char *type)
{
	struct json_object *names = names_matching(BUS "/*");
	long long count = 0;

	for (size_t i = 0; i < length(names); i++)
		if (line_with(type, BUS "/%s/uevent", json_object_get_string(item(names, i)))
			    .text[0])
			count++;
	json_object_put(names);
	return count;
}

/* The capability counts only in the first user namespace, which maps every user ID. */
static bool exempt_from_memlock(void)
{
	struct phrase line = line_with("CapEff:", "/proc/self/status");
	const char *mask = strchr(line.text, '\t');

	return mask && (strtoull(mask, NULL, 16) & 1ULL << CAP_IPC_LOCK) &&
	       line_with("4294967295", "/proc/self/uid_map").text[0];
}

/* The file is never opened, so that no report can hold the key. */
static void add_key_file_facts(struct json_object *host)
{
	struct stat status;

	if (!stat(KEY_FILE, &status))
		put_flag(put(host, "key_file", new_record()), "exposed",
			 status.st_uid || (status.st_mode & 0077));
}

struct json_object *system_facts(void)
{
	struct json_object *host = new_record();
	struct utsname system;
	struct rlimit memlock;

	uname(&system);
	put_text(host, "kernel", system.release);
	put_flag(host, "module_answers", module_answers());
	put_flag(host, "module_loaded", !access(LOADED_MODULE, F_OK));
	put_flag(host, "other_module_loaded",
		 !access(LOADED_MODULE, F_OK) &&
			 access(LOADED_MODULE "/parameters/" OUR_PARAMETER, F_OK));
	put_flag(host, "other_provider", !access(OTHER_PROVIDER, F_OK));
	add_modprobe_facts(host);
	add_key_file_facts(host);
	put_flag(host, "module_installed",
		 line_with("/thunderbolt_ibverbs.ko", "/lib/modules/%s/modules.dep", system.release)
			 .text[0]);
	put_flag(host, "signatures_enforced", signatures_enforced());
	put_flag(host, "thunderbolt_net_e2e",
		 first_line("/sys/module/thunderbolt_net/parameters/e2e").text[0] == 'Y');
	put_number(host, "controllers", count_on_bus("DEVTYPE=thunderbolt_domain"));
	put_number(host, "connected_hosts", count_on_bus("DEVTYPE=thunderbolt_xdomain"));

	if (!getrlimit(RLIMIT_MEMLOCK, &memlock) && memlock.rlim_cur != RLIM_INFINITY &&
	    !exempt_from_memlock())
		put_number(host, "memlock_kib", (long long)(memlock.rlim_cur / 1024));
	make_printable(host);
	return host;
}
