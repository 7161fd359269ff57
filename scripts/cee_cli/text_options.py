"""The options of the commands that train and use text models."""

from argparse import ArgumentParser
from collections.abc import Callable


def add_commands(command: Callable[[str, str], ArgumentParser]) -> None:
    pass
