"""Settings: declared as pydantic models, given by users as one flat table."""

import functools
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import NoneType
from typing import Any, Literal, Self, get_args, get_origin

import pydantic
from pydantic.fields import FieldInfo

from sparring.core.errors import InputError, unknown
from sparring.core.io.files import read_text

# What Stable-Baselines3 and CleanRL call our settings.
_PEER_NAMES = {
    **dict.fromkeys(("n_envs", "num_envs"), "envs"),
    **dict.fromkeys(("n_steps", "num_steps", "train_freq"), "horizon"),
    **dict.fromkeys(("batch_size", "minibatch_size"), "minibatch"),
    **dict.fromkeys(("n_epochs", "update_epochs"), "epochs"),
    **dict.fromkeys(("clip_range", "clip_coef"), "clip"),
    **dict.fromkeys(("normalize_advantage", "norm_adv"), "normalise"),
    "lr": "learning_rate",
    "ent_coef": "entropy",
    "vf_coef": "value_weight",
    "gae_lambda": "lambda",
    "max_grad_norm": "max_gradient",
    "net_arch": "hidden",
    "buffer_size": "replay",
    "learning_starts": "warm_up",
    "gradient_steps": "updates",
    "tau": "target_share",
    "target_update_interval": "target_period",
}


class Settings(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    @functools.cache
    def declared(cls) -> dict[str, FieldInfo]:
        return {field.alias or name: field for name, field in cls.model_fields.items()}

    @classmethod
    def takes(cls, key: str) -> bool:
        """Whether this model declares `key`. `env.size` belongs to the table `env`."""
        name, dot, _ = key.partition(".")
        field = cls.declared().get(name)
        return field is not None and (not dot or get_origin(field.annotation) is dict)

    @classmethod
    def read(cls, values: Mapping[str, Any]) -> Self:
        """Validates those of `values` that are ours. They may still be text from the command line."""
        fields: dict[str, Any] = {}
        for key, value in values.items():
            if cls.takes(key):
                name, dot, inner = key.partition(".")
                if NoneType in get_args(cls.declared()[name].annotation) and str(value).lower() == "none":
                    value = None
                fields[name] = {**fields.get(name, {}), inner: value} if dot else value
        try:
            return cls(**fields)
        except pydantic.ValidationError as error:
            problem = error.errors()[0]
        name = str(problem["loc"][0])
        annotation = cls.declared()[name].annotation
        if get_origin(annotation) is Literal:
            raise unknown(name, str(fields[name]), get_args(annotation))
        raise InputError(f"setting {name}={fields.get(name)}: {reason(problem)}.")

    @classmethod
    def read_all(cls, values: Mapping[str, Any]) -> Self:
        refuse_unknown(values, cls)
        return cls.read(values)

    def code(self) -> dict[str, str]:
        """Returns the settings that name Python code, which a stored run must not make us import."""
        return {}

    def folders(self) -> list[Path]:
        """Returns the local folders that the game reads as it plays."""
        return []

    def accept_moved(self, keys: Iterable[str]) -> dict[str, Any]:
        """Trusts and returns those of `keys` that are local paths, which `resume` may change."""
        return {}

    def without_code(self, named: Mapping[str, Any] = {}) -> dict[str, Any]:
        """Returns the settings without those that name code, such as a reward function, which play ignores.

        Code that play does depend on is refused, unless the user has `named` that setting too.
        """
        return {key: value for key, value in self.plain().items() if key not in self.code()}

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True)


def reason(problem: Mapping[str, Any]) -> str:
    """Words one of pydantic's errors as the end of a sentence."""
    return problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")


def first_problem(error: pydantic.ValidationError) -> str:
    """Returns the location and the reason of a validation's first error."""
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc'])) or 'the whole'}: {reason(problem)}"


def untrusted(key: str, code: str) -> InputError:
    return InputError(f"this run's {key} is Python code. If you trust it, pass --set {key}={code}")


def refuse_unknown(values: Iterable[str], *models: type[Settings]) -> None:
    for key in values:
        if not any(model.takes(key) for model in models):
            if (ours := _PEER_NAMES.get(key)) and any(model.takes(ours) for model in models):
                raise InputError(f"unknown setting {key!r}. In sparring it is called {ours!r}.")
            raise unknown("setting", key, sorted(name for model in models for name in model.declared()))


def read_config(path: str | Path) -> dict[str, Any]:
    """Returns the settings in a TOML file."""
    try:
        return {key.lower(): value for key, value in tomllib.loads(read_text(path, megabytes=1)).items()}
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be a file of settings.") from None
