#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Removes every version of the module that DKMS got from a checkout, with its sources.
set -eu
name=thunderbolt-ibverbs

packaged() {
	dpkg-query --search "$1" || rpm -qf "$1" || pacman -Qo "$1"
}

for source in "/usr/src/$name"-*; do
	if [ -e "$source/dkms.conf" ] && packaged "$source" >/dev/null 2>&1; then
		echo "$source belongs to the package $name-dkms; remove that first." >&2
		exit 1
	fi
done
sh -e "$(dirname "$0")/unregister.sh"
for source in "/usr/src/$name"-*; do
	[ ! -e "$source/dkms.conf" ] || rm -rf "$source"
done
