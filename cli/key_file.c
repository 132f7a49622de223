// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "document.h"
#include "key_file.h"
#include "output.h"

#define MODPROBE_FOLDER "/etc/modprobe.d"
#define MODPROBE_FILE MODPROBE_FOLDER "/thunderbolt-ibverbs-key.conf"
#define MODPROBE_TEXT                                          \
	"# Written by `tbverbs key`, which also removes it.\n" \
	"options thunderbolt_ibverbs require_key=1\n"
#define OPTIONAL "optional"
#define KEY_DIGITS ((size_t)2 * TBV_GENL_KEY_SIZE)

struct keys_text keys_as_text(const struct keys *keys)
{
	struct keys_text lines = { "" };
	char *end = lines.text;

	for (int i = 0; i < keys->count; i++) {
		for (int j = 0; j < TBV_GENL_KEY_SIZE; j++)
			end += sprintf(end, "%02x", keys->key[i].bytes[j]);
		*end++ = '\n';
	}
	if (!keys->required)
		sprintf(end, OPTIONAL "\n");
	return lines;
}

static void take_line(struct keys *keys, const char *line, size_t size, const char *source,
		      int line_number)
{
	if (size == strlen(OPTIONAL) && !strncasecmp(line, OPTIONAL, size)) {
		keys->required = false;
		return;
	}
	if (size != KEY_DIGITS || strspn(line, "0123456789abcdefABCDEF") != size)
		fail("%s: line %d is no key, which is %zu hexadecimal digits and nothing else",
		     source, line_number, KEY_DIGITS);
	if (keys->count == MAX_KEYS)
		fail("%s: line %d is a third key; keep only the cluster's", source, line_number);

	for (int i = 0; i < TBV_GENL_KEY_SIZE; i++) {
		const char digits[] = { line[2 * i], line[2 * i + 1], 0 };

		keys->key[keys->count].bytes[i] = strtoul(digits, NULL, 16);
	}
	keys->count++;
}

static struct keys read_keys(const char *path, const char *source)
{
	struct keys keys = { .required = true };
	const char *line = read_text(path);

	for (int line_number = 1; *line; line_number++) {
		size_t size;

		line += strspn(line, " \t");
		size = strcspn(line, "#\r\n");
		while (size && isblank((unsigned char)line[size - 1]))
			size--;
		if (size)
			take_line(&keys, line, size, source, line_number);
		line += strcspn(line, "\r\n");
		line += *line == '\r';
		line += *line == '\n';
	}
	if (!keys.count)
		fail("%s holds no key", source);
	return keys;
}

struct keys keys_from_file(void)
{
	struct stat status;

	if (lstat(KEY_FILE, &status) && errno == ENOENT)
		return (struct keys){ 0 };
	return read_keys(KEY_FILE, KEY_FILE);
}

struct keys keys_from_input(void)
{
	return read_keys("-", "standard input");
}

/* A rename or a removal lasts through a power cut only once its folder is on the disk. */
static void sync_folder_of(const char *path)
{
	char name[PATH_MAX];
	int folder;

	snprintf(name, sizeof(name), "%.*s", (int)(strrchr(path, '/') - path), path);
	folder = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0)
		return;
	fsync(folder);
	close(folder);
}

static bool replace_file(const char *path, const char *content, mode_t mode)
{
	char draft[PATH_MAX];
	bool done;
	int file;

	snprintf(draft, sizeof(draft), "%s.XXXXXX", path);
	file = mkostemp(draft, O_CLOEXEC);
	done = file >= 0 && !fchmod(file, mode) && dprintf(file, "%s", content) >= 0 &&
	       !fsync(file) && !rename(draft, path);
	if (!done)
		warn("cannot write %s", path);
	if (file < 0)
		return false;
	close(file);
	if (!done)
		unlink(draft);
	sync_folder_of(path);
	return done;
}

static bool remove_file(const char *path)
{
	if (!access(path, F_OK) && unlink(path)) {
		warn("cannot remove %s", path);
		return false;
	}
	sync_folder_of(path);
	return true;
}

bool require_key_at_boot(bool required)
{
	if (!required)
		return remove_file(MODPROBE_FILE);
	if (!access(MODPROBE_FILE, F_OK))
		return true;
	mkdir(MODPROBE_FOLDER, 0755);
	return replace_file(MODPROBE_FILE, MODPROBE_TEXT, 0644);
}

void save_keys(const struct keys *keys)
{
	bool saved = keys->count ? replace_file(KEY_FILE, keys_as_text(keys).text, 0600) :
				   remove_file(KEY_FILE);

	if (!saved || !require_key_at_boot(keys->required))
		fail("the change will not outlast a reboot; cure that, and run this again");
}
