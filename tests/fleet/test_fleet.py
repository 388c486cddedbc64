import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.project import STAND_IN, wait_until
from tests.support.receipts import frink, measured, model_rows, write_json
from tests.support.sshd import SSHD, Servers, new_key

COMMAND = ("fleet", "--hosts", "fleet.json", "--", "--max-load", "0", "--max-rounds", "3")


@pytest.fixture
def servers(tmp_path, program):
    program(str(SSHD))
    running = Servers(tmp_path / "ssh")
    yield running
    running.close()


@pytest.fixture
def enlist(project, servers):
    project.with_stand_ins(files=[str(STAND_IN)])

    def write(*hosts):
        hosts = [{"root": str(project.root)} | host for host in hosts]
        write_json(project.root / "fleet.json", {"hosts": hosts, "ssh_config": str(servers.config)})

    return write


def machines(project):
    return sorted(receipt["host"]["name"] for receipt in project.receipts())


def test_three_hosts_one_with_real_llama_cpp_and_one_with_awkward_paths(
    project, servers, enlist, llama, models, tmp_path
):
    awkward = tmp_path / 'it\'s a "folder" $(touch oops)'
    for folder in (awkward, tmp_path / "real"):
        folder.mkdir()
        (folder / "m1.gguf").symlink_to(models / "tiny-moe-q4_0.gguf")
    real = [str(llama / "llama-bench"), "-t", "1"]
    enlist(
        servers.add("one", subject=real, baseline=real, models=str(tmp_path / "real")),
        servers.add(
            "two", workdir=str(awkward / "work"), models=str(awkward), machine='two\'s "box"'
        ),
        servers.add("three"),
    )
    done = project.run(*COMMAND)
    assert done.stdout.splitlines() == [
        f"{name}: 1 new receipt" for name in ("one", "two", "three")
    ]
    assert all(
        f"[{name}] [1/1] m1 on cpu tg8 round 1" in done.stderr for name in ("one", "two", "three")
    )
    assert machines(project) == ['two\'s "box"', "unit-one", "unit-three"]
    assert len(model_rows(project.text())) == 3
    assert any(
        "libllama" in str(receipt["contenders"][0]["build"]["files"])
        for receipt in project.receipts()
    )
    assert not any("127.0.0.1" in path.read_text() for path in project.receipt_paths())
    assert not list(tmp_path.rglob("oops"))
    assert project.run(*COMMAND).stdout.count("0 new receipts") == 3


def test_a_dead_host_does_not_stop_the_others(project, servers, enlist):
    enlist(servers.add("dead"), servers.add("alive"))
    servers.stop("dead")
    assert "dead: 0 new receipts; FAILED: ssh: connect" in project.run(*COMMAND, status=1).stdout
    assert machines(project) == ["unit-alive"]
    assert len(model_rows(project.text())) == 1


def test_a_host_with_an_older_python_is_told_so(project, servers, enlist, program):
    old = str(program("/usr/bin/python3"))
    if subprocess.run([old, "-c", "lazy import os"], capture_output=True).returncode == 0:
        pytest.skip("the system's Python is new enough")
    enlist(servers.add("old", python=old))
    assert "Python 3.15 or later is needed" in project.run(*COMMAND, status=1).stdout


def test_a_cut_connection_loses_nothing_and_a_second_run_does_only_the_rest(
    project, servers, enlist
):
    enlist(servers.add("one"))
    project.with_stand_ins(
        {"by_model": {"m2.gguf": {"sleep": 1}}}, models=("m1", "m2"), files=[str(STAND_IN)]
    )

    def launches_of(model):
        return sum(f"{model}.gguf" in " ".join(launch["argv"]) for launch in project.launches())

    running = project.start(*COMMAND, stdout=subprocess.PIPE, text=True)
    wait_until(lambda: launches_of("m2"))
    servers.stop("one")
    assert "FAILED: the connection dropped" in running.communicate(timeout=60)[0]
    assert running.returncode == 1
    servers.start("one")
    project.run(*COMMAND)
    assert [receipt["model_id"] for receipt in project.receipts()] == ["m1", "m2"]
    assert launches_of("m1") == 6


def test_an_unknown_or_changed_host_key_is_refused(project, servers, enlist, tmp_path):
    host = servers.add("one")
    enlist(host)
    with servers.config.open("a") as file:
        file.write(" StrictHostKeyChecking no\n")
    servers.known_hosts.write_text(
        f"[127.0.0.1]:{servers.ports['one']} {new_key(tmp_path / 'other')}"
    )
    assert (
        "key has CHANGED"
        in project.run("fleet", "--accept-new-keys", *COMMAND[1:], status=1).stdout
    )
    servers.known_hosts.write_text("")
    assert "key is unknown" in project.run(*COMMAND, status=1).stdout
    assert not Path(host["workdir"]).exists()
    project.run("fleet", "--accept-new-keys", *COMMAND[1:])


def certify(servers, name):
    """From now on only a certificate vouches for the host."""
    authority = new_key(servers.folder / "authority")
    sign = [
        "ssh-keygen",
        "-q",
        "-s",
        servers.folder / "authority",
        "-I",
        name,
        "-h",
        "-n",
        "127.0.0.1",
    ]
    subprocess.run([*sign, servers.folder / f"{name}.pub"], check=True)
    servers.stop(name)
    servers.start(name, HostCertificate=servers.folder / f"{name}-cert.pub")
    servers.known_hosts.write_text(f"@cert-authority * {authority}")


def rekey(servers, name):
    line = f"[127.0.0.1]:{servers.ports[name]} "
    others = [x for x in servers.known_hosts.read_text().splitlines() if not x.startswith(line)]
    servers.known_hosts.write_text(
        "\n".join([*others, line + new_key(servers.folder / "impostor")])
    )


def forget(servers, name):
    subprocess.run(
        ["ssh-keygen", "-f", servers.known_hosts, "-R", f"[127.0.0.1]:{servers.ports[name]}"],
        check=True,
    )


def authority_first(servers, name):
    line = f"@cert-authority *.example.invalid {new_key(servers.folder / 'authority')}"
    servers.known_hosts.write_text(line + servers.known_hosts.read_text())


def alias(servers, name):
    known = servers.known_hosts.read_text()
    servers.known_hosts.write_text(known.replace(f"[127.0.0.1]:{servers.ports[name]}", "nickname"))


@pytest.mark.parametrize(
    ("setting", "changes", "accepting", "connects"),
    [
        ("", [(authority_first, "one")], False, True),
        ("", [(authority_first, "one"), (rekey, "one")], True, False),
        ("", [(certify, "one")], False, True),
        ("ProxyJump jump", [], False, True),
        ("ProxyJump jump", [(forget, "jump")], False, False),
        ("ProxyJump jump", [(forget, "jump")], True, True),
        ("ProxyJump jump", [(rekey, "jump")], True, False),
        ("HostKeyAlias nickname", [(alias, "one")], False, True),
        ("ProxyCommand none", [], False, True),
    ],
)
def test_it_trusts_whom_ssh_trusts(project, servers, enlist, setting, changes, accepting, connects):
    servers.add("jump")
    enlist(servers.add("one"))
    for change, name in changes:
        change(servers, name)
    servers.config.write_text(f"{servers.config.read_text()} {setting}\n")
    known = servers.known_hosts.read_text()
    fleet = project.run(
        "fleet", *["--accept-new-keys"] * accepting, *COMMAND[1:], status=None, timeout=60
    )
    servers.known_hosts.write_text(known)
    policy = (
        f"Host *\n BatchMode yes\n StrictHostKeyChecking {'accept-new' if accepting else 'yes'}\n"
    )
    servers.config.write_text(servers.config.read_text() + policy)
    ssh = subprocess.run(
        ["ssh", "-F", servers.config, "one", "true"], capture_output=True, timeout=60
    )
    assert (fleet.returncode == 0, ssh.returncode == 0) == (connects, connects), fleet.stdout
    assert connects or "host key" in fleet.stdout


def test_only_valid_receipts_come_home_and_only_inside_the_ledger(project, servers, enlist):
    host = servers.add("one")
    enlist(host)
    project.run(*COMMAND)
    (outbox,) = Path(host["workdir"]).glob("*/benchmarks/receipts/engine")
    (outbox / "cut.json").write_text(json.dumps(measured())[:99])
    write_json(outbox / "frinks.json", frink())
    write_json(
        outbox / "escape.json", measured("../../../x", host={"label": "../..", "name": "/tmp"})
    )
    said = project.run(*COMMAND, status=1).stdout
    assert all(
        text in said for text in ("1 new receipt", "cut.json", "not valid JSON", "frinks.json")
    )
    assert sorted(path.parent.parent for path in project.receipt_paths()) == [project.engine] * 2
    project.run(*COMMAND)


def test_a_host_runs_its_own_backends_and_is_held_to_its_target(project, servers, enlist):
    project.with_stand_ins(entry={"backends": ["cpu", "vulkan"]})
    enlist(servers.add("one", backends=["cpu"]), servers.add("rented", target="runpod-rtx3090"))
    assert (
        "[rented] frinkbench: this machine is not the target"
        in project.run(*COMMAND, status=1).stderr
    )
    assert machines(project) == ["unit-one"]


def test_hosts_that_look_alike_are_pointed_out(project, servers, enlist):
    enlist(servers.add("one", machine=None), servers.add("two", machine=None))
    assert "one and two look like one machine" in project.run(*COMMAND).stderr


def test_paths_start_from_the_hosts_root_and_other_words_are_left_alone(project, servers, enlist):
    command = [*project.stand_in("subject"), "-ts", "1/1"]
    project.change_engine("subject", command=command, files=["subject.json"])
    enlist(servers.add("one", root="../project"))
    project.run(*COMMAND)
    (receipt,) = project.receipts()
    assert receipt["contenders"][0]["chosen"] == {"ts": "1/1"}
    assert "m1.gguf" in receipt["results"][0]["readings"][0]["argv"]


@pytest.mark.skipif(
    not os.environ.get("FRINKBENCH_TEST_ALL"),
    reason="this installs from the package index: set FRINKBENCH_TEST_ALL=1",
)
def test_a_host_installs_the_dependencies_once(project, servers, enlist):
    host = servers.add("one", install=True)
    to_reach_the_index = ("PIP_", "SSL_", "REQUESTS_", "HTTPS_PROXY")
    host["env"] |= {k: v for k, v in os.environ.items() if k.startswith(to_reach_the_index)}
    enlist(host)
    assert project.run(*COMMAND).stdout == "one: 1 new receipt\n"
    (ready,) = Path(host["workdir"]).glob("*/venv-*/ready")
    made = ready.stat().st_mtime_ns
    assert project.run(*COMMAND).stdout == "one: 0 new receipts\n"
    assert ready.stat().st_mtime_ns == made
