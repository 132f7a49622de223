#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Removes every version of the module that `make install` gave to DKMS, with its sources.
set -eu
name=thunderbolt-ibverbs

for source in "/usr/src/$name"-*; do
	[ -e "$source/dkms.conf" ] || continue
	if dpkg-query --search "$source" >/dev/null 2>&1 || rpm -qf "$source" >/dev/null 2>&1; then
		echo "$source belongs to the package $name-dkms; remove that first." >&2
		exit 1
	fi
	version=${source#"/usr/src/$name"-}
	[ -z "$(dkms status "$name/$version")" ] || dkms remove "$name/$version" --all
	rm -rf "$source"
done
