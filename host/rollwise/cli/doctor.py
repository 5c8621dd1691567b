"""`rollwise doctor`."""

import typer

from rollwise.cli.options import Json, Port


def command(port: Port = None, json: Json = False) -> None:
    """Check the board and its sensors, and say what to try. Keep the roller still and its engine off.

    Example: rollwise doctor --port COM3
    """
    import json as json_format
    import platform
    from dataclasses import asdict

    from rollwise.cli.terminal import progress
    from rollwise.device.doctor import diagnose
    from rollwise_fw import __version__

    with progress("Listening to the board") as update:
        findings = diagnose(port, update)
    host = f"Rollwise {__version__}, Python {platform.python_version()}, {platform.platform()}"
    failed = [finding.check for finding in findings if finding.state == "fail"]
    if json:
        print(json_format.dumps({"host": host, "ok": not failed, "checks": list(map(asdict, findings))}))
    else:
        print(f"{host}\n")
        for finding in findings:
            state = "FAIL" if finding.state == "fail" else finding.state
            print(f"{state:<5}{finding.check:<18}{finding.saw}")
            if finding.advice:
                print(f"{'':<23}Try: {finding.advice}")
        print(f"\nFailed: {', '.join(failed)}." if failed else "\nNo faults found.")
    if failed:
        raise typer.Exit(1)
