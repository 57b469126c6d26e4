"""The options on a file and its machine, which ``diagnose`` and ``monitor`` share."""

import argparse
from typing import Any


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that describe a file and its machine to ``parser``."""
    parser.add_argument("--rate", type=float, metavar="HZ", help="where a file does not state it")
    parser.add_argument(
        "--channel",
        action="append",
        metavar="C",
        help="a signal, or several as x,y,z (default: all)",
    )
    parser.add_argument("--encoding", metavar="NAME", help="of text files, such as cp1250")
    parser.add_argument("--unit", metavar="U", help="of the vibration: g, m/s2 or mm/s")
    parser.add_argument("--rpm", type=float, metavar="N", help="the nominal speed, within 10%%")
    parser.add_argument(
        "--tachometer", metavar="C", help="the channel with pulses or the speed in rpm"
    )
    parser.add_argument(
        "--bearing",
        metavar="B",
        help=(
            "6205, or balls=8,ball=0.235,pitch=1.245,angle=0, or "
            "bpfo=3.585,bpfi=5.415,bsf=2.357,ftf=0.398"
        ),
    )


def convert_input_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return the parsed ``options`` that are set, with a single ``--channel`` as text to split."""
    if len(options["channel"] or ()) == 1:
        options = options | {"channel": options["channel"][0]}
    return {name: value for name, value in options.items() if value is not None}
