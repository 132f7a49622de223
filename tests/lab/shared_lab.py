# SPDX-License-Identifier: GPL-2.0
"""One boot that several tests use in turn, and what is checked and put right between them."""

import re

from tbvlab import Lab, LabError, console

KEY_FILE = "/etc/thunderbolt-ibverbs.key"
KEY_FILES = f"{KEY_FILE} /etc/modprobe.d/thunderbolt-ibverbs-key.conf"
# Ends stray processes, and prints all that a test may leave changed.
SURVEY = f"""
kill -KILL -1 2>/dev/null || true
cd /sys
echo module/thunderbolt* class/infiniband/* bus/pci/drivers/thunderbolt/0*
grep -rs '' module/thunderbolt_ibverbs/parameters /proc/sys/kernel/hostname \
    class/net/tbv0/flags class/net/tbv0/mtu class/net/tbv0/address || true
grep -sE '^key(s|_required):' kernel/debug/thunderbolt_ibverbs/peers || true
ls {KEY_FILES} 2>/dev/null || true
ip -oneline address show tbv0 scope global 2>/dev/null | cut -d: -f2-
"""
UNLOAD = """
for device in /sys/class/infiniband/*; do
    case ${device##*/} in tbv* | '*') ;; *) rdma link delete "${device##*/}" ;; esac
done
for module in thunderbolt_net thunderbolt_ibverbs; do
    [ ! -e /sys/module/$module ] || rmmod $module
done
"""
# kmemleak reports an object once it is 5 s old and two scans have found it unchanged.
SCAN_FOR_LEAKS = """
cd /sys/kernel/debug
echo scan >kmemleak; sleep 6; echo scan >kmemleak
cat kmemleak
"""
WARN_BLOCK = re.compile(
    r"-\[ cut here \]-.*?-\[ end trace |WARNING: possible circular locking.*?</TASK>", re.DOTALL
)


class SharedLab:
    def __init__(self, shape):
        self.lab = Lab.up(shape)
        self._consoles = [console.Reader(host) for host in self.lab.hosts]
        try:
            self._clean = self._survey()
        except LabError:
            self.lab.down()
            raise

    def _survey(self):
        return self.lab.on_all("sh", "-ec", SURVEY)

    def read_consoles(self):
        """What each kernel has printed since the last call."""
        return {reader.host: reader.new_text() for reader in self._consoles}

    def dma_faults(self):
        """A complaint for each controller that has reached outside its mappings in this boot."""
        return [
            f"guest {host}'s controller had a DMA fault, at {end['dma_fault_address']}"
            for cable in self.lab.shape.all_cables
            for host, end in self.lab.cable(cable.name, "--stats")["controllers"].items()
            if end["dma_faults"]
        ]

    def _restore_cables(self):
        sound = True
        for cable in self.lab.shape.all_cables:
            before = self.lab.cable(cable.name, "--stats")
            self.lab.cable(cable.name, "--clear", *([] if before["plugged"] else ["--plug"]))
            rings = [ring for end in before["controllers"].values() for ring in end["tx_rings"]]
            hung = any(ring["hung"] for ring in rings)
            sound = sound and not hung and before["speed"] == before["next_speed"] == "gen4"
        return sound

    def restore(self):
        """Put the lab back as it booted. False means that only a new boot can."""
        self.lab.stop_jobs()
        if not self._restore_cables():
            return False
        survey = self._survey()
        load = "modprobe thunderbolt_ibverbs" if self.lab.shape.driver else ""
        changed = [host for host in self.lab.hosts if survey[host] != self._clean[host]]
        if changed and self.lab.shape.mac:
            return False
        script = f"rm -f {KEY_FILES}\n{UNLOAD}{load}"
        for job in [self.lab.start(host, "sh", "-ec", script) for host in changed]:
            job.wait()
        if changed and self._survey() != self._clean:
            return False
        self.lab.wait_for_links()
        return True

    def unload(self):
        """Unload the module, and return the leaks that the debug kernel then finds."""
        self.lab.stop_jobs()
        self._survey()
        self.lab.on_all("sh", "-ec", UNLOAD)
        if self.lab.shape.kernel != "debug":
            return []
        scans = self.lab.on_all("sh", "-ec", SCAN_FOR_LEAKS).items()
        return [
            f"guest {host} leaked:\n{scan.stdout[:8000]}" for host, scan in scans if scan.stdout
        ]


def kernel_warnings(consoles, allowed=()):
    """The first warning on each console, apart from WARNINGs that match an allowed pattern."""

    def unless_allowed(block):
        return "" if any(re.search(pattern, block[0]) for pattern in allowed) else block[0]

    found = {
        host: console.first_warning(WARN_BLOCK.sub(unless_allowed, text))
        for host, text in consoles.items()
    }
    return [f"guest {host}'s kernel warned:\n{text}" for host, text in found.items() if text]
