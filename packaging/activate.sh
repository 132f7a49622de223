# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# After an install: loads the module through udev's rule, if this system runs and has a controller.

# The first release did not note which address it gave, and a later change of ADDRESS must remove it.
if [ -e /sys/class/net/tbv0 ] && [ ! -e /run/tbv-identity.tbv0 ]; then
	given=$(tbv-identity --print-address) && echo "$given" >/run/tbv-identity.tbv0
fi
if [ -S /run/udev/control ]; then
	udevadm control --reload || true
	udevadm trigger --subsystem-match=thunderbolt --settle || true
fi
