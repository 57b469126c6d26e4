"""Classes from outside the package, which a model file names but never imports."""

from collections.abc import Iterable, Mapping
from typing import Any

from faultshift.core.errors import FaultshiftError

type CustomObjects = Iterable[object]
"""Classes, or instances for those whose arguments the model file does not store."""


class ExternalClassError(FaultshiftError):
    """A model needs a class that the caller has not supplied."""


def build_custom_object(
    role: str, name: str, arguments: Mapping[str, Any] | None, custom_objects: CustomObjects
) -> Any:
    """Return the instance, or a new one of the class, in ``custom_objects`` that has ``name``.

    Args:
        role: What the object is to the model, for messages.
        name: The stored name: the class's own attribute ``name``, or its ``__name__``.
        arguments: The stored constructor arguments, or None if they are not known.
        custom_objects: What the caller supplied.
    """
    for candidate in custom_objects:
        candidate_class = candidate if isinstance(candidate, type) else type(candidate)
        if name not in (candidate_class.__name__, getattr(candidate_class, "name", None)):
            continue
        try:
            return candidate_class(**arguments or {}) if candidate is candidate_class else candidate
        except TypeError as error:
            raise ExternalClassError(
                f"its {role} {name} cannot be built from the stored arguments ({error}). Pass an "
                f"instance: custom_objects=[{name}(...)]."
            ) from error
    raise ExternalClassError(
        f"its {role} {name!r} is not part of faultshift, and a model file never imports code. "
        f"Load it in Python: faultshift.load(path, custom_objects=[{name}])."
    )
