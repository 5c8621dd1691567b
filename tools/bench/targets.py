"""A figure printed beside its target."""


def show(figure: str, target: str, met: object) -> None:
    print(f"  {figure}; target {target}: {'met' if met else 'MISSED'}", flush=True)
