"""Usage: python -IS fork_client.py SERVER_FOLDER ARGS...

Has a server of `forking.py` run its program with this process's arguments, streams, folder and variables, and ends as
that did. Killing this process kills the program. It imports only what is built in or loads at once.
"""

import _socket
import marshal
import posix
import sys


def main(folder, *args):
    server = _socket.socket(_socket.AF_UNIX)
    opened = posix.open(folder, posix.O_PATH)
    server.connect(f"/proc/self/fd/{opened}/socket")  # its whole path may be too long for an address
    streams = b"".join(number.to_bytes(4, sys.byteorder) for number in (0, 1, 2))
    server.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
    env = {_text(name): _text(value) for name, value in posix.environ.items()}
    server.sendall(marshal.dumps({"args": args, "folder": posix.getcwd(), "env": env}))
    code = int(server.recv(16))
    if code < 0:
        posix.kill(posix.getpid(), -code)
    posix._exit(code)


def _text(data):
    return data.decode(errors="surrogateescape")


if __name__ == "__main__":
    main(*sys.argv[1:])
