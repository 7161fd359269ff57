"""`cee synth`: both engines' resources on the XCKU115, and routed clocks on an ECP5."""

import json
import sys
from argparse import Namespace
from pathlib import Path
from statistics import median
from typing import Any

from tabulate import tabulate

from cee_cli.benchmarks import paper
from cee_cli.synthesis import clock, slices
from cee_cli.synthesis.area import BUDGET, Area, within_budget
from cee_cli.synthesis.resources import XCKU115, Block, Resources, by_block, total
from cee_host import design
from cee_host.cnn.engine import Engine
from cee_model.config import MAX_CLASSES, Config
from cee_model.errors import InputError
from cee_model.folder import load_model


def run(args: Namespace) -> bool:
    network, rtl = _network(args), args.rtl or design.RTL
    lanes, engine = design.choose_lanes(network, args.lanes), Engine.sized(args.vec, args.cu)
    routed = [slices.two_pes(network), slices.largest(network), slices.cnn()]
    routed = routed[: {"none": 0, "pair": 1, "all": len(routed)}[args.route]]

    design.sources("accelerator", rtl)  # refuses a bad copy before any work is announced
    print("Synthesizing the accelerator", file=sys.stderr)
    area = Area.of(network, lanes, rtl)
    print("Synthesizing the CNN engine", file=sys.stderr)
    cnn = by_block("cnn_engine", engine.parameters, rtl)
    both_fit = within_budget(total([*area.blocks.values(), *cnn.values()]))
    clocks = (_clock(piece, rtl) for piece in routed)  # lazily, so that the tables come first

    if args.json:
        facts = {"lanes": lanes, "classes": network.classes, "dsp_per_lane_layer": area.dsp_per_lane_layer}
        facts |= {"fits": area.fits, "most_classes": area.most_classes, "both_fit": both_fit}
        print(json.dumps({**_counts(area.blocks), **facts, "cnn": _counts(cnn), "clocks": [*clocks]}))
        return True
    print(f"Accelerator, {lanes} lanes, {network.layers} layers, {network.classes} classes (synthesized)")
    print(_table(area.blocks))
    print(f"\n{area.dsp_per_lane_layer:.3g} DSPs for each lane and layer.")
    verdict = "It fits" if area.fits else "It does NOT fit"
    print(f"{verdict} in {BUDGET:.0%} of the device. The most classes that do: {area.most_classes} (derived).")
    print(f"\nCNN engine, {engine.vec_size}x{engine.cu_num} (synthesized)\n{_table(cnn)}")
    print(f"\nTogether they {'fit' if both_fit else 'do NOT fit'} in {BUDGET:.0%} of the device.", flush=True)
    for found in clocks:
        print(f"\n{_describe(found)}")
    return True


def _network(args: Namespace) -> Config:
    network = load_model(args.model).config if args.model else paper.NETWORK
    if args.classes is None:
        return network
    if not 1 <= args.classes <= MAX_CLASSES:
        raise InputError(f"--classes must be 1 to {MAX_CLASSES}, not {args.classes}")
    return network.model_copy(update={"classes": args.classes})


def _clock(piece: slices.Slice, rtl: Path) -> dict[str, Any]:
    routes = []
    for seed in piece.seeds:
        print(f"Routing the {piece.name}, seed {seed}", file=sys.stderr)
        routes.append(clock.route(piece.top, piece.parameters, seed, rtl, piece.placer)._asdict())
    return {"slice": piece.name, "mhz": median(route["mhz"] for route in routes), "routes": routes}


def _counts(blocks: dict[str, Block]) -> dict[str, Any]:
    rows = {name: {"copies": b.copies, **b.resources._asdict(), "ram_cells": b.ram_cells} for name, b in blocks.items()}
    return {**total(blocks.values())._asdict(), "blocks": rows}


def _table(blocks: dict[str, Block]) -> str:
    def row(name: str, copies: object, resources: Resources, ram_cells: object = "") -> list[object]:
        return [name, copies, *(f"{count:,.10g}" for count in resources), ram_cells]

    whole = total(blocks.values())
    rows = [row(name, block.copies, block.resources, block.ram_cells) for name, block in blocks.items()]
    rows += [row("total", "", whole)]
    rows += [["of the XCKU115", "", *(f"{used / limit:.1%}" for used, limit in zip(whole, XCKU115, strict=True)), ""]]
    headers = ["block", "copies", "DSP", "LUT", "FF", "BRAM36", "RAM cells"]
    return tabulate(rows, headers, colalign=["left", *["right"] * 6], disable_numparse=True)


def _describe(found: dict[str, Any]) -> str:
    middle = next(route for route in found["routes"] if route["mhz"] == found["mhz"])
    each = ", ".join(str(route["mhz"]) for route in found["routes"])
    return (
        f"{found['mhz']} MHz: {found['slice']} (routed on an ECP5-85k, grade 8; by seed: {each})\n"
        f"  uses  {', '.join(f'{count:,} {cell}' for cell, count in middle['used'].items())}\n"
        f"  critical path, {middle['logic_ns']} ns of logic and {middle['routing_ns']} ns of routing\n"
        f"  from  {middle['start']}\n  to    {middle['end']}"
    )
