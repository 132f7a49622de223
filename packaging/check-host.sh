#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Names all that `make install` lacks for the given kernel, before it changes anything.
set -u
kernel=$1
status=0

lacks() {
	echo "make install needs $*" >&2
	status=1
}

[ "$(id -u)" = 0 ] || lacks "root: run it with sudo"
printf '6.12\n%s\n' "$kernel" | sort -CV || lacks "Linux 6.12 or later, not $kernel"
[ -e "/lib/modules/$kernel/build/Makefile" ] || lacks "the headers of Linux $kernel"
for program in cc dkms dos2unix ip openssl pkg-config; do
	command -v $program >/dev/null || lacks "the program $program"
done
for library in libibverbs librdmacm libmnl json-c; do
	pkg-config --exists $library 2>/dev/null || lacks "the development files of $library"
done
[ $status = 0 ] || echo "docs/install.md names each distribution's packages." >&2
exit $status
