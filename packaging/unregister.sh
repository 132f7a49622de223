# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# Takes every version of this name out of DKMS. Before an install that includes the hellas-ai
# driver's, which DKMS would go on building, and which its RPM leaves behind in an upgrade.
for tree in /var/lib/dkms/thunderbolt-ibverbs/[0-9]*; do
	if [ -d "$tree/source" ]; then
		dkms remove "thunderbolt-ibverbs/${tree##*/}" --all
	elif [ -d "$tree" ]; then
		# DKMS cannot remove a version whose source has gone.
		rm -rf "$tree"
		find "${tree%/*}" -maxdepth 1 -xtype l -delete
	fi
done
