"""The reports of `sanity` and `doctor` as strict JSON."""

import json
import math
from typing import TYPE_CHECKING, Any

from sce_cli.export.destination import Destination

if TYPE_CHECKING:
    from sce_cli.diagnose.doctor import Diagnosis
    from sce_cli.diagnose.sanity import Sanity


def _strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_strict(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def strict_json(fields: dict[str, Any]) -> str:
    return json.dumps(_strict(fields), allow_nan=False)


def write_sanity(sanity: "Sanity", to: Destination) -> None:
    fields: dict[str, Any] = {"classes": sanity.classes, "expected": sanity.expected}
    if sanity.verdict:
        fields |= {"loss": sanity.loss, "verdict": sanity.verdict}
    to.write(strict_json(fields) + "\n")


def write_diagnosis(diagnosis: "Diagnosis", command: str, to: Destination) -> None:
    findings = []
    for finding in diagnosis.findings:
        fix = finding.fix
        if finding.options:
            fix += f" `{finding.command(command)}` gives {finding.loss:.7g}."
        findings.append(
            {
                "code": finding.code,
                "severity": finding.severity,
                "message": finding.message,
                "fix": fix,
            }
        )
    fields: dict[str, Any] = {"findings": findings}
    if diagnosis.reported:
        fields["matches"] = [match._asdict() for match in diagnosis.matches]
    to.write(strict_json(fields) + "\n")
