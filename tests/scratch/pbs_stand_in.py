"""Runs a PBS hook for one event on cn1, and prints what the hook asks of PBS.

Usage: pbs_stand_in.py HOOK EVENT JOB [SPEC]
"""

import runpy
import sys
from types import ModuleType, SimpleNamespace


def main(hook: str, kind: str, job_id: str, *spec: str) -> None:
    node = SimpleNamespace(state="free")
    job = SimpleNamespace(id=job_id, euser="nobody",
                          exec_host="cn1/0*8+cn1/1*8+cn2.example.org:15002/0*8",
                          Variable_List={"MUSTER_SCRATCH_SPEC": text for text in spec},
                          delete=lambda: print("delete"), rerun=lambda: print("rerun"))
    event = SimpleNamespace(type=kind, job=job, env={}, vnode_list={"cn1": node},
                            reject=lambda reason: print(f"reject: {reason}"))
    sys.modules["pbs"] = ModuleType("pbs")
    vars(sys.modules["pbs"]).update(event=lambda: event, get_local_nodename=lambda: "cn1",
                                    EXECJOB_PROLOGUE="prologue", EXECJOB_LAUNCH="launch",
                                    ND_OFFLINE="offline")
    runpy.run_path(hook)
    print(node.state, *event.env.values())


main(*sys.argv[1:])
