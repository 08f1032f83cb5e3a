"""Bound the time between Ctrl-C and the end of the process."""

import os
import signal
import socket
import threading
import time

CLEANUP_TIMEOUT_SECONDS = 1.5
INTERRUPT_EXIT_CODE = 130
SHOW_CURSOR_SEQUENCE = b"\x1b[?25h\n"


def start_interrupt_watchdog() -> None:
    """Terminate the process if it is still running `CLEANUP_TIMEOUT_SECONDS` after SIGINT.

    Python raises KeyboardInterrupt only when the main thread leaves native code, and joins worker
    threads at exit. Termination loses nothing, since galleries and output files are atomic.
    """
    receiver, sender = socket.socketpair()  # On Windows, the wakeup descriptor must be a socket.
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach(), warn_on_full_buffer=False)
    threading.Thread(target=_exit_after_interrupt, args=[receiver], daemon=True).start()


def _exit_after_interrupt(receiver: socket.socket) -> None:
    while signal.SIGINT not in (signal_numbers := receiver.recv(64)):
        if not signal_numbers:
            return
    time.sleep(CLEANUP_TIMEOUT_SECONDS)
    if os.isatty(2):  # A progress bar hides the cursor.
        os.write(2, SHOW_CURSOR_SEQUENCE)
    os._exit(INTERRUPT_EXIT_CODE)
