// SPDX-License-Identifier: GPL-2.0
#include <linux/array_size.h>
#include <stdio.h>

#include "forge.h"

int main(int count, char **arguments)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} groups[] = {
		{ "frames", test_frames },	 { "records", test_records },
		{ "hellos", test_hellos },	 { "access", test_access },
		{ "strangers", test_strangers }, { "revocation", test_revocation },
		{ "requests", test_requests },	 { "responses", test_responses },
	};

	for (size_t i = 0; count == 2 && i < ARRAY_SIZE(groups); i++) {
		if (!strcmp(groups[i].name, arguments[1])) {
			groups[i].run();
			host_close();
			return EXIT_SUCCESS;
		}
	}
	fprintf(stderr, "usage: %s GROUP\n", arguments[0]);
	return EXIT_FAILURE;
}
