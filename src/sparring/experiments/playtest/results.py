"""A playtest's result, and the files for programs that hold it."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import pydantic

from sparring.api.trials import FileCoverage, Function
from sparring.core.errors import InputError
from sparring.core.io.files import write_bytes, write_text
from sparring.core.settings import first_problem
from sparring.runs.checked_json import FORMAT, read_checked_json, write_checked_json

RESULT, JUNIT, FINDINGS = "playtest.json", "junit.xml", "findings.txt"
KINDS = ("error", "hang", "crash", "not-a-number", "stuck", "rule", "score-loop")


@dataclass
class Finding:
    kind: str
    message: str
    steps: int
    file: str
    """Its replay."""
    keys: str
    """The actions that lead to it, by name."""
    seed: int
    count: int
    """How many times it was met."""
    is_confirmed: bool
    """Whether it came again in a fresh game."""
    gif: str | None = None

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


@dataclass
class Playtest:
    game: str
    folder: Path
    steps: int
    seconds: float
    situations: int
    code_share: float | None
    """Of the characters of the game's scripts, those that ran."""
    findings: list[Finding]
    accepted: list[Finding]
    """Those that the user has listed. They are not among `findings`."""
    notes: list[str] = field(default_factory=list)

    def under(self, folder: Path) -> "Playtest":
        """Returns the result with its files named from outside its folder."""

        def moved(findings: Sequence[Finding]) -> list[Finding]:
            return [
                dataclasses.replace(
                    each, file=str(folder / each.file), gif=each.gif and str(folder / each.gif)
                )
                for each in findings
            ]

        return dataclasses.replace(
            self, folder=folder, findings=moved(self.findings), accepted=moved(self.accepted)
        )


class SavedPlaytest(pydantic.BaseModel):
    """Its paths are relative to its folder."""

    model_config = pydantic.ConfigDict(frozen=True, defer_build=True)

    format: int = pydantic.Field(default=FORMAT, ge=1, le=FORMAT)
    result: Playtest
    files: list[FileCoverage]
    never_run: list[Function]

    @classmethod
    def read(cls, folder: Path) -> "SavedPlaytest":
        if not (folder / RESULT).is_file():
            raise InputError(f"{folder} is not the folder of a playtest: it has no {RESULT}.")
        try:
            return cls.model_validate(read_checked_json(folder / RESULT, megabytes=64))
        except pydantic.ValidationError as error:
            raise InputError(f"{folder / RESULT} is damaged: {first_problem(error)}.") from None

    def write(self, folder: Path) -> None:
        result = self.result
        write_text(folder / FINDINGS, "".join(f"{each}\n" for each in (*result.findings, *result.accepted)))
        write_bytes(folder / JUNIT, _junit(result))
        write_checked_json(folder / RESULT, self.model_dump(mode="json"), indent=None)


def _junit(result: Playtest) -> bytes:
    """Each finding is a failed test, or a skipped one if it is accepted. Each kind without any has passed."""
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(suites, "testsuite", name=_printable(f"playtest {result.game}"))
    for outcome, findings in (("failure", result.findings), ("skipped", result.accepted)):
        for each in findings:
            case = ElementTree.SubElement(
                suite, "testcase", classname=f"playtest.{each.kind}", name=str(each)
            )
            details = ElementTree.SubElement(case, outcome, message=each.message)
            details.text = _printable(f"Seed {each.seed}: {each.keys}\nReplay: {each.file}")
    found = {each.kind for each in (*result.findings, *result.accepted)}
    for kind in KINDS:
        if kind not in found:
            ElementTree.SubElement(suite, "testcase", classname=f"playtest.{kind}", name=f"no {kind}")
    counts = {
        "tests": len(suite),
        "failures": len(result.findings),
        "errors": 0,
        "skipped": len(result.accepted),
    }
    suite.attrib |= {name: str(count) for name, count in counts.items()} | {"time": f"{result.seconds:.1f}"}
    ElementTree.indent(suites)
    return bytes(ElementTree.tostring(suites, "utf-8", xml_declaration=True))


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() or each == "\n" else "?" for each in text)


def one_line(message: str) -> str:
    """Returns a game's message as one short line that any file can hold, without this machine's paths."""
    relative = re.sub(r"(?<![\w/.])(?:[A-Za-z]:\\+|/)(?:[\w .~-]+[/\\]+)+", "", message)
    line = _printable(" ".join(relative.split()))
    return line if len(line) <= 400 else f"{line[:250]} ... {line[-140:]}"
