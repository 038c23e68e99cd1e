"""The methods that give a table another shape."""

from ijby.data.state import State


class Reshaping(State):
    __slots__ = ()
