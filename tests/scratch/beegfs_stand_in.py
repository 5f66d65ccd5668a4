#!/usr/bin/python3 -S
"""Stands in for the BeeGFS program whose name it is linked under, and for mount and modprobe.

It notes each call in `calls`, and acts up as the files beside that say.
"""

import os
import socket
import sys
import time
from pathlib import Path

ROOM = Path(sys.argv[0]).parent.parent
NAME = Path(sys.argv[0]).name
HOST = socket.gethostname()
LINE = " ".join(sys.argv[1:])
PORTS = {"beegfs-mgmtd": 8008, "beegfs-storage": 8003, "beegfs-meta": 8005, "beegfs-helperd": 8006}


def serve() -> None:
    options = dict(word.split("=", 1) for word in sys.argv if "=" in word)
    if "--port-shift" in sys.argv:
        port = 8010 + int(sys.argv[sys.argv.index("--port-shift") + 1])
    else:
        port = PORTS[NAME] + int(options["connPortShift"])
        assert len(Path(options["connAuthFile"]).read_text()) == 64
    with socket.create_server(("", port)):
        time.sleep(600)


def list_targets() -> None:
    """A target is not good at the first look."""
    calls = (ROOM / "calls").read_text().splitlines()
    kind = "storage" if "storage" in LINE else "meta"
    is_good = calls.count(f"{HOST} {NAME} {LINE}") > 1 and not (ROOM / "offline").exists()
    print("TargetID Reachability Consistency\n======== ============ ===========")
    for _ in (call for call in calls if f" beegfs-{kind} " in call):
        if "space" in LINE:
            print("1024" if is_good else "-")
        else:
            print("Online Good" if is_good else "Probably-offline Good")


with open(ROOM / "calls", "a", encoding="utf-8") as log:
    log.write(f"{HOST} {NAME} {LINE}\n")
if (ROOM / f"fail-{HOST}-{NAME}").exists():
    sys.exit(f"{NAME} is broken")
if NAME == "mount":
    os.execv("/usr/bin/mount", ["mount", "-t", "tmpfs", "beegfs_ondemand", sys.argv[4]])
elif NAME in PORTS and "--init" not in sys.argv:
    serve()
elif "--listtargets" in LINE or "target list" in LINE:
    list_targets()
