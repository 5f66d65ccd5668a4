#!/usr/bin/python3
"""Prints each of the hub's events as a line of JSON, exactly once and in order.

Events are numbered without gaps. The publish socket sends each as a topic and a msgpack map, and a
heartbeat with the latest number about every second. It drops what a subscriber is too late or too
slow for. The replay socket answers {"since": SEQ} with a heartbeat and the next events. So it is
enough to remember the last number, and to ask for a replay whenever the hub is ahead of it.

The hub is found through MUSTER_URL and MUSTER_TOKEN, or MUSTER_DATA, or /var/lib/muster. In a
cluster MUSTER_URL lists the standbys too, with commas. The hub's certificate, if it has one, is
checked against MUSTER_CA_FILE or the system's authorities.
Needs python3-zmq and python3-msgpack.
"""

import argparse
import http.client
import json
import os
import re
import signal
import ssl
import sys
import time
from pathlib import Path
from typing import Any, Iterator
from urllib.parse import urlsplit

import msgpack
import zmq

Message = dict[str, Any]

SILENCE_SECONDS = 3
RETRY_SECONDS = 0.5


def find_stream() -> Message:
    """Asks the hub for its endpoints, its epoch and our CURVE keys."""
    urls, token = os.environ.get("MUSTER_URL", "").split(","), os.environ.get("MUSTER_TOKEN")
    if urls == [""]:
        folder = Path(os.environ.get("MUSTER_DATA") or "/var/lib/muster")
        kept = folder / "cluster" / "client.json"
        own = folder / "client.json"
        client = json.loads((kept if kept.exists() and not own.exists() else own).read_text())
        hubs = client.get("hubs", [])
        urls = [str(hub["url"]) for hub in (hubs if len(hubs) > 1 else [client])]
        token = token or client["token"]
    if not token:
        sys.exit("MUSTER_URL needs a token in MUSTER_TOKEN")
    for url in urls[:-1]:
        try:
            return ask_for_stream(url.strip(), token, must_lead=True)
        except (OSError, http.client.HTTPException):
            continue
    return ask_for_stream(urls[-1].strip(), token, must_lead=len(urls) > 1)


def ask_for_stream(url: str, token: str, must_lead: bool) -> Message:
    hub = urlsplit(url)
    link = http.client.HTTPConnection(hub.netloc, timeout=SILENCE_SECONDS)
    if hub.scheme == "https":
        trust = ssl.create_default_context(cafile=os.environ.get("MUSTER_CA_FILE") or None)
        link = http.client.HTTPSConnection(hub.netloc, timeout=SILENCE_SECONDS, context=trust)
    elif not re.fullmatch(r"localhost|::1|127(\.\d+){3}", hub.hostname or ""):
        sys.exit(f"the token would travel to {url} in the clear; use https")
    if must_lead:
        link.request("GET", "/readyz")
        readiness = link.getresponse()
        readiness.read()
        # A hub with a full disk still leads.
        if readiness.status not in (200, 507):
            raise http.client.HTTPException(f"{url} has no lease")
    link.request("GET", "/api/v1/events/stream", headers={"Authorization": f"Bearer {token}"})
    reply = link.getresponse()
    if reply.status != 200:
        sys.exit(f"the hub answered {reply.status}: {reply.read().decode(errors='replace')}")
    stream: Message = json.load(reply)
    # A hub that listens on all its addresses names none of them.
    host = re.sub(r":\d+$", "", hub.netloc)
    for name in ("publish", "replay"):
        stream[name] = re.sub(r"//(0\.0\.0\.0|\[::\]):", f"//{host}:", stream[name])
    return stream


def connect(stream: Message, name: str, kind: int) -> "zmq.Socket[bytes]":
    socket: "zmq.Socket[bytes]" = zmq.Context.instance().socket(kind)
    socket.curve_serverkey = stream["server_key"].encode()
    socket.curve_publickey = stream["public_key"].encode()
    socket.curve_secretkey = stream["secret_key"].encode()
    socket.rcvtimeo = socket.sndtimeo = SILENCE_SECONDS * 1000
    socket.linger = 0
    socket.ipv6 = "[" in stream[name]
    socket.connect(stream[name])
    return socket


def unpack(frame: bytes) -> Message:
    message: Message = msgpack.unpackb(frame, unicode_errors="replace")
    if "error" in message:
        sys.exit(f"the hub cannot replay: {message['error']}")
    return message


def event_at(seq: int, stream: Message) -> list[Message]:
    """The event with this number, if there is one."""
    with connect(stream, "replay", zmq.REQ) as replay:
        replay.send(msgpack.packb({"since": max(seq - 1, 0)}))
        return [unpack(frame) for frame in replay.recv_multipart()[2:3] if seq > 0]


def events_after(seen: int, stream: Message) -> Iterator[Message]:
    """Yields the events after number `seen`, until a new epoch. Raises zmq.Again at a silence."""
    with connect(stream, "publish", zmq.SUB) as live, connect(stream, "replay", zmq.REQ) as replay:
        live.subscribe(b"")
        behind = True
        while True:
            if behind:
                replay.send(msgpack.packb({"since": seen}))
                head, *events = (unpack(frame) for frame in replay.recv_multipart()[::2])
                if head["epoch"] != stream["epoch"]:
                    return
                if head["seq"] < seen:
                    sys.exit(f"the journal ends at event {head['seq']}, before {seen}")
                yield from events
                seen = events[-1]["seq"] if events else seen
                behind = seen < head["seq"]
                continue
            message = unpack(live.recv_multipart()[1])
            if message["epoch"] > stream["epoch"]:
                return
            if message["type"] != "heartbeat" and message["seq"] == seen + 1:
                yield message
                seen += 1
            behind = message["seq"] > seen


def follow(seen: int) -> None:
    """A hub that restarts may take other ports, so it is looked up again after each silence."""
    last: list[Message] | None = None
    reported = ""
    while True:
        try:
            stream = find_stream()
            # Numbers may be used again under a new epoch, but not if this very event is there.
            theirs = event_at(seen, stream)
            if last is not None and theirs != last:
                sys.exit(f"under epoch {stream['epoch']}, event {seen} is another one, or gone")
            last, reported = theirs, ""
            for event in events_after(seen, stream):
                print(json.dumps(event), flush=True)
                seen, last = event["seq"], [event]
        except ssl.SSLCertVerificationError as cause:
            sys.exit(f"the hub's certificate is not trusted: {cause.verify_message}")
        except (zmq.Again, OSError, http.client.HTTPException) as cause:
            reason = "it has fallen silent" if isinstance(cause, zmq.Again) else str(cause)
            if reason != reported:
                print(f"waiting for the hub: {reason}", file=sys.stderr)
            reported = reason
            time.sleep(RETRY_SECONDS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--since", type=int, default=0, metavar="SEQ",
                        help="begin after this event; the default is to print them all")
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    follow(parser.parse_args().since)
