"""The network namespace that keeps an agent from reaching anything but the scripted model."""

import fcntl
import os
import socket
import struct
import sys

ENTERED = "MODRAIL_AGENTS_UNSHARED"
# The kernel puts these in every namespace once their modules are loaded. They lead nowhere without another interface.
TUNNEL_STUBS = {"tunl0", "sit0", "gre0", "gretap0", "erspan0", "ip_vti0", "ip6_vti0", "ip6tnl0", "ip6gre0"}
GET_FLAGS, SET_FLAGS, UP = 0x8913, 0x8914, 1
INTERFACE_REQUEST = struct.Struct("16sH22x")


def require():
    """Raises unless loopback is all that this process can reach."""
    others = {name for _, name in socket.if_nameindex()} - TUNNEL_STUBS - {"lo"}
    if others or ENTERED not in os.environ:
        raise RuntimeError(f"an agent starts only in the namespace that tests/agents/run makes; interfaces: {sorted(others)}")


def enter():
    """Starts this program again in a new namespace, and returns only in there."""
    if ENTERED not in os.environ:
        as_user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
        os.execvpe("unshare", ["unshare", "--net", *as_user, *sys.orig_argv], {**os.environ, ENTERED: "1"})
    require()
    with socket.socket(type=socket.SOCK_DGRAM) as handle:
        _, flags = INTERFACE_REQUEST.unpack(fcntl.ioctl(handle, GET_FLAGS, INTERFACE_REQUEST.pack(b"lo", 0)))
        fcntl.ioctl(handle, SET_FLAGS, INTERFACE_REQUEST.pack(b"lo", flags | UP))
