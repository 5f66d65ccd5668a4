"""A PBS hook for the events execjob_prologue, execjob_launch and execjob_end.

A job asks with `qsub -v MUSTER_SCRATCH_SPEC=SPEC`, in which '+' may stand for ','.
"""

import importlib
import os
import pwd
import re
import shutil
import subprocess
from typing import Any

AGENT = (os.environ.get("MUSTER_AGENT")
         or shutil.which("muster-agent", path="/usr/local/bin") or "/usr/bin/muster-agent")
STATE = os.environ.get("MUSTER_STATE", "/var/lib/muster-agent")
REFUSED = 3

pbs: Any = importlib.import_module("pbs")


def job_id(job: Any) -> str:
    """17[3].server becomes 17_3."""
    return re.sub(r"\[(\d*)\]", r"_\1", str(job.id).split(".")[0])


def spec_of(job: Any) -> Any:
    if "MUSTER_SCRATCH_SPEC" not in job.Variable_List:
        return None
    return str(job.Variable_List["MUSTER_SCRATCH_SPEC"]).replace("+", ",")


def run_agent(kind: str, job: Any) -> "subprocess.CompletedProcess[str]":
    user = pwd.getpwnam(str(job.euser))
    command = [AGENT, kind, "--state", STATE, "--job", job_id(job), "--uid", str(user.pw_uid),
               "--user", user.pw_name, "--refusal-status", str(REFUSED)]
    if spec_of(job) is not None:
        # As in cn1/0*8+cn2.example.org:15002/0*8.
        hosts = {re.split(r"[/:.]", chunk)[0] for chunk in str(job.exec_host).split("+")}
        command += ["--spec=" + (spec_of(job) or "default"), "--nodes", ",".join(sorted(hosts))]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=False)
    except OSError as fault:
        return subprocess.CompletedProcess(command, 1, "", f"cannot run {AGENT}: {fault.strerror}")


def set_variable(event: Any) -> None:
    try:
        with open(f"{STATE}/scratch-notes/{job_id(event.job)}", encoding="utf-8") as note:
            mount = note.readline().strip()
    except OSError:
        return
    if mount.startswith("/"):
        event.env["MUSTER_SCRATCH"] = mount


def handle(event: Any) -> None:
    if event.type == pbs.EXECJOB_LAUNCH:
        set_variable(event)
        return
    starts = event.type == pbs.EXECJOB_PROLOGUE
    ended = run_agent("prolog" if starts else "epilog", event.job)
    # A job that needs nothing of Muster runs even where that is not installed.
    if ended.returncode == 0 or spec_of(event.job) is None:
        return
    reason = ended.stderr.strip()
    if ended.returncode == REFUSED:
        event.job.delete()
    else:
        node = event.vnode_list[pbs.get_local_nodename()]
        node.state = pbs.ND_OFFLINE
        node.comment = reason
        if starts:
            event.job.rerun()
    event.reject(reason)


handle(pbs.event())
