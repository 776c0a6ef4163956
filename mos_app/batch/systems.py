"""The systems that can enhance audio: built-in methods, users' functions and programs."""

import inspect
import json
import os
import pickle
import re
import secrets
import shlex
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from mos_app.errors import UserError
from mos_app.io.files import sha256
from mos_app.io.terminal import say, split_command
from mos_enhancers import METHODS, load_model
from mos_enhancers.parameters import declared, resolve

from .cache import key_of
from .own_function import CallForm, Use

ENTRY_POINTS = "mos_app.enhancers"
FOLDER_NAME = re.compile(r"\w[\w.+&'() -]*(?<![. ])")  # safe on every platform
FUNCTION_PATH = re.compile(r"[\w.]+:[\w.]+")

_unpickled = cache(pickle.loads)


class PortableFunction:
    """A Python callable that can be sent to worker processes, even if a notebook defined it.

    It may carry a large model, so it is pickled only once, and unpickled once in each worker.
    """

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        from joblib import wrap_non_picklable_objects

        self._function = function
        try:
            self._pickled = pickle.dumps(wrap_non_picklable_objects([function], keep_wrapper=False))
        except Exception as error:
            raise UserError(
                f"{name} cannot be sent to the worker processes ({describe_error(error)}). Create "
                "that object inside the function, or move the function to a module."
            ) from error

    def __getstate__(self) -> dict[str, Any]:
        return {"_function": None, "_pickled": self._pickled}

    def load(self) -> Callable[..., Any]:
        """Return the callable itself in the calling process, and a copy of it in a worker."""
        return _unpickled(self._pickled)[0] if self._function is None else self._function


@dataclass(frozen=True)
class System:
    """A named enhancer with its parameters.

    `method` is the name of a built-in method or `module:function`. It is empty for a `command`.
    """

    name: str
    method: str = ""
    command: Sequence[str] = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)
    model: Path | None = None
    portable: PortableFunction | None = None  # set if the function was given as an object
    directory: Path = field(default_factory=Path.cwd)  # where a user's module or script is
    # Tells a worker that it has loaded this very system already.
    token: str = field(default_factory=secrets.token_hex, compare=False)

    def function(self) -> Callable[..., Any]:
        """Return the function that enhances, and import it if necessary."""
        if self.is_built_in:
            return METHODS[self.method].function
        if str(self.directory) not in sys.path:
            sys.path.append(str(self.directory))
        try:
            if self.portable:
                return self.portable.load()
            return EntryPoint(self.name, self.method, ENTRY_POINTS).load()
        except Exception as error:
            raise UserError(
                f"{self.method} could not be loaded ({describe_error(error)}). Check its name, and "
                "that it is installed or in this folder."
            ) from None

    @property
    def is_built_in(self) -> bool:
        """Whether this is one of our methods, whose output depends only on known inputs."""
        return self.method in METHODS

    @property
    def form(self) -> CallForm | None:
        """How a user's function or class is called. It is None for any other system."""
        return None if self.is_built_in or self.command else CallForm.of(self.name, self.function())

    @property
    def bone_use(self) -> Use:
        """Whether the system takes the bone channel: never, if there is one, or always."""
        if self.is_built_in:
            return "always" if METHODS[self.method].needs_bone else "if present"
        return form.bone_use if (form := self.form) else self._use_in_command("bone")

    @property
    def needs_bone(self) -> bool:
        return self.bone_use == "always"

    def _use_in_command(self, name: str) -> Use:
        return "always" if any(f"{{{name}}}" in part for part in self.command) else "never"

    def model_use(self, given: Mapping[str, Any]) -> Use:
        """Return whether the system takes a model, if the user has `given` these parameters."""
        if self.is_built_in:
            method = METHODS[self.method]
            return "always" if method.trained else "if present" if method.causal else "never"
        return form.model_use(given) if (form := self.form) else self._use_in_command("model")

    def provenance(self) -> dict[str, Any]:
        """Return the method, its parameters, and the digests of its model and code, as JSON values.

        Together with the audio, these determine a built-in method's output. External code may
        depend on other files too.
        """
        if self.command:
            code = [shutil.which(self.command[0]) or "", *self.command[1:]]
            code = [part for part in code if len(part) < 250]  # A longer name would raise OSError.
        else:
            module = None if self.is_built_in else inspect.getmodule(self.function())
            code = [getattr(module, "__file__", None) or ""]
        return {
            "method": self.method or shlex.join(self.command),
            "parameters": json.loads(json.dumps(self.parameters, default=str, skipkeys=True)),
            "model": self.model and _model_digest(self.model),
            "code": [sha256(path) for path in map(Path, code) if path.is_file()],
            **({"called as": form.describe()} if (form := self.form) else {}),
        }


def _model_digest(path: Path) -> str:
    """Return the digest of a model, which may be a folder of files."""
    if not path.is_dir():
        return sha256(path)
    files = filter(Path.is_file, path.rglob("*"))
    return key_of({file.relative_to(path).as_posix(): sha256(file) for file in files})


def describe_error(error: Exception) -> str:
    """Return an exception's type and message. Its `repr` would omit an OSError's file name."""
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def build_systems(
    methods: Iterable[tuple[str, str | Callable[..., Any]]],
    commands: Sequence[str],
    parameters: Mapping[str, Any],
    models: Sequence[str],
) -> list[System]:
    """Check what the user asked for, and return the systems.

    `methods` are pairs of a name, which may be empty, and a method. The other arguments have the
    forms `NAME=COMMAND`, `{"[NAME.]key": value}` and `[NAME=]FILE`.
    """
    systems = [*(_method(name, method) for name, method in methods), *map(_command, commands)]
    names = [system.name for system in systems]
    if not systems:
        raise UserError(
            f"There is nothing to run. Give `methods` ({', '.join(METHODS)}) or `commands`."
        )
    for name in names:
        if not FOLDER_NAME.fullmatch(name):
            raise UserError(
                f"{name!r} cannot be the name of a system's folder. Give the system a name that "
                "starts with a letter or digit, and has only those, spaces and . + & ' ( ) - _."
            )
        if [other.casefold() for other in names].count(name.casefold()) > 1:
            raise UserError(
                f'Two systems are named {name}. Give one another name with `methods="NAME=METHOD"`.'
            )
    given = _parameters_by_system(systems, parameters)
    paths = _models_by_system(
        {each.name: each.model_use(given[each.name]) for each in systems}, models
    )
    for system in systems:
        if (form := system.form) and (remark := form.remark()):
            say(f"{system.name} {remark}.")
    return [
        _with_parameters(_with_model(each, paths[each.name], given[each.name]), given[each.name])
        for each in systems
    ]


def _method(name: str, method: str | Callable[..., Any]) -> System:
    if callable(method):
        named = method if hasattr(method, "__name__") else type(method)
        name = name or named.__name__
        path = f"{getattr(named, '__module__', '')}:{named.__name__}"
        return System(name, path, portable=PortableFunction(name, method))
    if not name:
        name, _, method = method.rpartition("=")
    plugins = {each.name: each.value for each in entry_points(group=ENTRY_POINTS)}
    if method not in METHODS and method in plugins:
        return System(name or method, plugins[method])
    if method not in METHODS and not FUNCTION_PATH.fullmatch(method):
        raise UserError(
            f"There is no method {method!r}. Use {', '.join([*METHODS, *plugins])}, or "
            "module:function."
        )
    return System(name or method.rpartition(":")[2], method)


def _command(text: str) -> System:
    name, _, line = text.partition("=")
    try:
        command = split_command(line)
    except ValueError:
        command = []
    if not command or "{air}" not in line or "{out}" not in line:
        raise UserError(
            f'The command {text!r} must have the form "NAME=program {{air}} {{out}}", with all '
            "quotes closed."
        )
    if not shutil.which(command[0]):
        raise UserError(
            f"The program {command[0]} of {name} was not found. Install it, or give its path."
        )
    return System(name, command=tuple(command))


def _parameters_by_system(
    systems: list[System], parameters: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    """Give each `key` to all systems that have that parameter, and let `NAME.key` override it."""
    functions = {system.name: system for system in systems if system.method}
    given: dict[str, dict[str, Any]] = {system.name: {} for system in systems}
    for target in sorted(parameters, key=lambda target: "." in target):
        name, _, key = target.rpartition(".")
        if not functions or (name and name not in functions):
            raise UserError(
                f"{target!r} in `parameters` belongs to none of the methods. Write KEY, or "
                "NAME.KEY with the name of a method's system."
            )
        key = key.replace("-", "_")
        names = (
            [name]
            if name
            else [n for n, each in functions.items() if key in declared(_settable(each))]
        )
        # A key that no system has goes to all of them, so that `resolve` reports it.
        for each in names or functions:
            given[each][key] = parameters[target]
    return given


def _settable(system: System, without: str = "") -> Callable[..., Any]:
    """Return a function whose keyword-only arguments are the parameters of a system."""
    if (form := system.form) is None:
        return system.function()

    def stand_in() -> None: ...

    settings = (each for name, each in form.settings.items() if name != without)
    keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in settings]
    stand_in.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    return stand_in


def _with_parameters(system: System, given: dict[str, Any]) -> System:
    if system.command:
        return system
    for_model = form.model_argument(given) if system.model and (form := system.form) else None
    with_defaults = resolve(
        system.name, _settable(system, for_model.name if for_model else ""), given
    )
    return replace(system, parameters=with_defaults if system.is_built_in else given)


def _models_by_system(uses: Mapping[str, Use], models: Sequence[str]) -> dict[str, list[str]]:
    """Return the model files that are meant for each system, and refuse any that none takes.

    A file with no name goes to the systems that need a model and have none by name. If there are
    none, it goes to those that can take one.
    """
    files: dict[str, list[str]] = {name: [] for name in uses}
    shared = []
    for text in models:
        name, equals, path = text.partition("=")
        if equals and name in uses:
            files[name].append(path)
        elif not equals or os.path.exists(os.path.expanduser(text)):  # noqa: PTH110, PTH111
            shared.append(text)
        else:
            raise UserError(
                f"The model {text!r} is for {name}, but the systems are {', '.join(uses)}. Correct "
                "the name."
            )
    free = [name for name in uses if not files[name]]
    takers = [name for name in free if uses[name] == "always"]
    takers = takers or [name for name in free if uses[name] == "if present"]
    unused = [f"{n} takes no model" for n in uses if files[n] and uses[n] == "never"]
    if shared and not takers:
        unused.append(f"No system is left to take the model {shared[0]}")
    if unused:
        raise UserError(
            f"{unused[0]}. Leave it out of `models`, or give your function or class an argument "
            "named model, or your command {model}."
        )
    return files | dict.fromkeys(takers, shared)


def _with_model(system: System, files: Sequence[str], given: Mapping[str, Any]) -> System:
    if not files and system.model_use(given) != "always":
        return system
    if len(files) != 1:
        kind = "trained model, such as `mos train` writes" if system.is_built_in else "model"
        raise UserError(
            f'{system.name} needs one {kind}. Give it as `models="{system.name}=FILE"`.'
        )
    path = Path(os.path.expanduser(files[0]))  # noqa: PTH111 (it never raises)
    if system.is_built_in:
        if (trained_for := load_model(path).method) != system.method:
            raise UserError(f"{path} is a model for {trained_for}. Train one for {system.method}.")
    elif not (files[0] and path.exists()):
        raise UserError(f"The model {files[0]!r} of {system.name} was not found. Check its path.")
    return replace(system, model=path.absolute())
