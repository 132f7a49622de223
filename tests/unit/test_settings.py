# SPDX-License-Identifier: GPL-2.0
"""The packages' edits of nsswitch.conf, and their settings for Open MPI."""

import subprocess

import pytest

from tbvlab import paths

PACKAGING = paths.CHECKOUT / "packaging"
AROUND = "# hosts: files\npasswd: files resolve [x]\n{}\nnetworks: files\n"


def run(script, root):
    command = ["/bin/sh", "-e", PACKAGING / script]
    return subprocess.run(command, env={"DPKG_ROOT": root}, capture_output=True, check=True)


@pytest.fixture
def switch(tmp_path):
    (tmp_path / "etc").mkdir()
    return tmp_path / "etc/nsswitch.conf"


@pytest.mark.parametrize(
    "line",
    [
        "hosts:          files dns tbverbs",
        "hosts: files mdns4_minimal [NOTFOUND=return] dns myhostname tbverbs",
        "hosts: mymachines tbverbs resolve [!UNAVAIL=return] files myhostname dns",
        "hosts: files resolve dns tbverbs",
        " hosts:\tfiles dns tbverbs  # not tbverbs, nor resolve [!UNAVAIL=return]",
        "hosts: files dns tbverbs\r",
    ],
)
def test_the_entry_is_added_once_and_removed_without_trace(tmp_path, switch, line):
    before = AROUND.format(line.replace(" tbverbs", "", 1)).encode()
    switch.write_bytes(before)
    for _ in range(2):
        assert run("add-nss.sh", tmp_path).stderr == b""
        assert switch.read_bytes() == AROUND.format(line).encode()
    for _ in range(2):
        run("remove-nss.sh", tmp_path)
        assert switch.read_bytes() == before


def test_removal_takes_the_entrys_action_too(tmp_path, switch):
    switch.write_text("hosts: files tbverbs [NOTFOUND=return] dns\n")
    run("remove-nss.sh", tmp_path)
    assert switch.read_text() == "hosts: files dns\n"


def test_a_generated_or_missing_file_is_left_to_the_administrator(tmp_path, switch):
    assert b"add tbverbs" in run("add-nss.sh", tmp_path).stderr
    run("remove-nss.sh", tmp_path)
    assert not switch.exists()

    (tmp_path / "generated").write_text("hosts: files dns\n")
    switch.symlink_to(tmp_path / "generated")
    assert b"add tbverbs" in run("add-nss.sh", tmp_path).stderr
    assert switch.is_symlink() and switch.read_text() == "hosts: files dns\n"


def test_a_users_own_choice_for_open_mpi_stands(tmp_path):
    def settings(**environment):
        command = ["/bin/sh", "-euc", '. "$0"; env', PACKAGING / "profile.sh"]
        lines = subprocess.check_output(command, env={"HOME": tmp_path, **environment}, text=True)
        return dict(line.split("=", 1) for line in lines.splitlines() if line.startswith("OMPI_"))

    assert settings()["OMPI_MCA_pml_ucx_devices"] == "any"
    assert settings(OMPI_MCA_pml="ob1")["OMPI_MCA_pml"] == "ob1"
    (tmp_path / ".openmpi").mkdir()
    (tmp_path / ".openmpi/mca-params.conf").write_text("# mine\npml = ob1\n")
    assert settings() == {}
